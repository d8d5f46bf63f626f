//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/internal/relay/wire"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/e2e/toolpod"
)

func TestNoToolStartsWithoutPolicyEnforcement(t *testing.T) {
	namespace, program := harness.Namespace(t), toolpod.Reach(t)
	harness.Exclusive(t)
	t.Cleanup(func() { harness.Cluster(t, "netpol", "on") })
	harness.Cluster(t, "netpol", "off")

	binding := toolpod.Create(t, namespace, "tool", program)
	ready := toolpod.Await(t, binding, wire.NetworkPolicyNotEnforced)
	if ready.Status != metav1.ConditionFalse || !strings.Contains(ready.Message, "use a network plugin that enforces NetworkPolicy") {
		t.Errorf("the binding says %v", ready)
	}
	var pods corev1.PodList
	harness.Must(t, harness.Client().List(t.Context(), &pods, client.InNamespace(namespace)))
	if tool := pods.Items[0].Status.ContainerStatuses[0]; tool.ContainerID != "" {
		t.Errorf("the tool's container was started: %+v", tool)
	}

	harness.Cluster(t, "netpol", "on")
	toolpod.Pod(t, binding)
}

func TestEgressEndsWithTheManagerDown(t *testing.T) {
	o := newOutside(t)
	deleted, expiring := toolpod.Create(t, o.namespace, "deleted", toolpod.Reach(t), o.ours), toolpod.Create(t, o.namespace, "expiring", toolpod.Reach(t), o.ours)
	deletedTool, expiringTool := toolpod.Open(t, toolpod.Pod(t, deleted)), toolpod.Open(t, toolpod.Pod(t, expiring))

	harness.Exclusive(t)
	awaitNoManager := stopManager(t)
	awaitNoManager()
	// The cut shows that one replica has heard, and a new connection may reach the other.
	awaitRefusal := func(what string, tool toolpod.Process) {
		harness.Eventually(t, "a refusal "+what, func() error {
			if got := tool.Call("get", toolpod.To("http://"+o.ours)); !strings.Contains(got, "no longer approved") {
				return errors.New(got)
			}
			return nil
		})
	}

	awaitDeletion, awaitExpiry := o.hold(t, deletedTool, "/hold/deleted"), o.hold(t, expiringTool, "/hold/expiring")
	harness.Must(t, harness.Client().Delete(t.Context(), toolpod.Request(deleted)))
	awaitDeletion()
	awaitRefusal("after the deletion", deletedTool)
	expectReach(t, "the other binding", expiringTool.Call("get", toolpod.To("http://"+o.ours)), "hello")

	// The manager would have recorded this with the grant. Written now, it cannot pass before the download starts.
	harness.Kubectl(t, "patch", "toolbinding", expiring.Name, "--namespace", o.namespace, "--subresource=status", "--type=merge",
		"--patch", fmt.Sprintf(`{"status":{"granted":{"expiresAt":%q}}}`, time.Now().Add(3*time.Second).UTC().Format(time.RFC3339)))
	awaitExpiry()
	awaitRefusal("after the expiry", expiringTool)
}
