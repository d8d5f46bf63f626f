//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	flintd "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// The stand-in for flintd serves its API on loopback, and only its test controls to the network.
const loopbackDaemon = `
apiVersion: v1
kind: Secret
metadata: {name: flintd}
stringData: {token: "a-token-for-this-test\n"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: flintd}
spec:
  selector: {matchLabels: {app: flintd}}
  template:
    metadata: {labels: {app: flintd}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: token, secret: {secretName: flintd}}]
      containers:
        - name: flintd
          image: %s
          command: [/flintdsim, --token-file=/secret/token, --control=:3547]
          volumeMounts: [{name: token, mountPath: /secret}]
          readinessProbe: {tcpSocket: {port: 3547}, periodSeconds: 1}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: flint-operator.dev/v1alpha1
kind: FlintDaemon
metadata: {name: main}
spec:
  podSelector: {matchLabels: {app: flintd}}
  tokenSecretRef: {name: flintd}
`

func TestPodSelectorReachesLoopbackAcrossARestart(t *testing.T) {
	t.Parallel()
	harness.NeedNode(t)
	namespace, admin := harness.Namespace(t), harness.Client()
	harness.Apply(t, namespace, fmt.Sprintf(loopbackDaemon, harness.Image(t, "./test/flintdsim/cmd/flintdsim")))

	// ask has an agent write the same tool in whichever pod runs now.
	ask := func() (pod *corev1.Pod, controls flintdsim.Remote) {
		harness.Eventually(t, "the daemon's pod", func() error {
			var pods corev1.PodList
			harness.Must(t, admin.List(t.Context(), &pods, client.InNamespace(namespace)))
			if len(pods.Items) != 1 || pods.Items[0].DeletionTimestamp != nil || pods.Items[0].Status.PodIP == "" {
				return fmt.Errorf("none of %d pods is running", len(pods.Items))
			}
			pod = &pods.Items[0]
			controls = flintdsim.Remote{URL: "http://" + net.JoinHostPort(pod.Status.PodIP, "3547")}
			_, err := controls.Create(t.Context(), flintdsim.Tool{Name: "weather"})
			return err
		})
		return pod, controls
	}
	awaitGrant := func(controls flintdsim.Remote) {
		harness.Eventually(t, "the daemon to grant the tool", func() error {
			if row, err := controls.Row(t.Context(), "weather"); err != nil || row.Status != flintd.ApprovalApproved {
				return fmt.Errorf("it is %q: %w", row.Status, err)
			}
			return nil
		})
	}

	pod, controls := ask()
	if conn, err := net.DialTimeout("tcp", net.JoinHostPort(pod.Status.PodIP, "3546"), 5*time.Second); err == nil {
		conn.Close()
		t.Fatal("the daemon's API answers on the pod's address, so this test would show nothing")
	}
	harness.Eventually(t, "the request to be approved", func() error {
		var requests v1alpha1.ApprovalRequestList
		harness.Must(t, admin.List(t.Context(), &requests, client.InNamespace(namespace)))
		if len(requests.Items) != 1 {
			return fmt.Errorf("there are %d requests", len(requests.Items))
		}
		_, err := harness.TryKubectl(t, "patch", "approvalrequest", requests.Items[0].Name, "--namespace", namespace,
			"--type=merge", `--patch={"spec":{"decision":"Approved"}}`)
		return err
	})
	awaitGrant(controls)

	// The new pod remembers nothing, so its grant shows that the manager found it.
	harness.Must(t, admin.Delete(t.Context(), pod))
	_, controls = ask()
	awaitGrant(controls)
	harness.Kubectl(t, "wait", "flintdaemon/main", "--for=condition=Ready", "--namespace", namespace, "--timeout", harness.Patience.String())
}
