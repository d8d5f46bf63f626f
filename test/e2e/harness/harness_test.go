//go:build e2e

package harness

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

// TestNode holds the node to what the other tests take for granted. If it did not enforce
// policies, or a pod could reach nothing at all, their results would mean little.
func TestNode(t *testing.T) {
	Exclusive(t)
	namespace := Namespace(t)
	host := namespace + ".example"
	listener, err := net.Listen("tcp", AddHost(t, host).String()+":80")
	Must(t, err)
	defer listener.Close()
	go func() { _ = http.Serve(listener, http.NotFoundHandler()) }()

	Claim(t, namespace, "data")
	Apply(t, namespace, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: probe}
spec:
  terminationGracePeriodSeconds: 1
  securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers:
    - name: node
      image: %s
      args: [-e, "fs.writeFileSync('/data/file', ''); setInterval(() => {}, 1e6)"]
      volumeMounts: [{name: data, mountPath: /data}]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`, NodeImage(t)))
	node := func(script string) (string, error) {
		return TryKubectl(t, "exec", "--namespace", namespace, "probe", "--", "node", "-e", script)
	}
	Eventually(t, "the pod to write to its volume and resolve a Service", func() error {
		_, err := node(`fs.statSync('/data/file'); dns.promises.lookup('kubernetes.default')`)
		return err
	})
	fetch := func(want string) {
		t.Helper()
		Eventually(t, "the pod's request to be "+want, func() error {
			got, err := node(`setTimeout(() => { console.log('blocked'); process.exit() }, 2000)
				fetch('http://` + host + `').then(() => 'answered', () => 'blocked').then(r => { console.log(r); process.exit() })`)
			if err == nil && got != want {
				return fmt.Errorf("it was %s", got)
			}
			return err
		})
	}
	fetch("answered")
	Apply(t, namespace, `
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny}
spec: {podSelector: {}, policyTypes: [Egress]}
`)
	fetch("blocked")
	t.Cleanup(func() { Cluster(t, "netpol", "on") })
	Cluster(t, "netpol", "off")
	fetch("answered")
	Cluster(t, "netpol", "on")
	fetch("blocked")

	if routes := Run(t, exec.Command("ip", "route")); strings.Contains(routes, "default") {
		t.Errorf("the node has a route out:\n%s", routes)
	}
}
