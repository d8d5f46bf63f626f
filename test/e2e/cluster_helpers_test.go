//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/test/e2e/harness"
)

func clusterIP(t *testing.T, namespace, name string) string {
	var service corev1.Service
	harness.Must(t, harness.Client().Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &service))
	return service.Spec.ClusterIP
}

// inSystem runs kubectl in the operator's namespace.
func inSystem(t *testing.T, args ...string) string {
	t.Helper()
	return harness.Kubectl(t, append(args, "--namespace", harness.System)...)
}

// addressesOf returns the named port of each pod of one of the operator's components.
func addressesOf(t *testing.T, component, port string) []string {
	t.Helper()
	return strings.Fields(inSystem(t, "get", "pods", "--selector", "app.kubernetes.io/component="+component,
		"--output", `jsonpath={range .items[*]}{.status.podIP}:{.spec.containers[0].ports[?(@.name=="`+port+`")].containerPort} {end}`))
}

// stopManager scales the manager to zero until the test ends, and returns a function that waits for
// its pods to go. The test must hold harness.Exclusive.
func stopManager(t *testing.T) (awaitGone func()) {
	t.Helper()
	const manager = "deployment/flint-manager"
	replicas := inSystem(t, "get", manager, "--output=jsonpath={.spec.replicas}")
	t.Cleanup(func() {
		inSystem(t, "scale", manager, "--replicas", replicas)
		inSystem(t, "rollout", "status", manager, "--timeout", harness.Patience.String())
	})
	inSystem(t, "scale", manager, "--replicas=0")
	return func() {
		t.Helper()
		harness.Eventually(t, "the manager to stop", func() error {
			var pods corev1.PodList
			err := harness.Client().List(t.Context(), &pods, client.InNamespace(harness.System), client.MatchingLabels{"app.kubernetes.io/component": "manager"})
			if len(pods.Items) > 0 {
				err = errors.New("it still has pods")
			}
			return err
		})
	}
}
