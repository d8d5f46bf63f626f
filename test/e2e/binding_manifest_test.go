//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
)

func TestBindingSeesARotatedSecretAfterOneRollout(test *testing.T) {
	t := newToolTeam(test)
	secret := func(token, note string) {
		harness.Apply(t, t.namespace, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: github, annotations: {note: %s}}, stringData: {TOKEN: %s}}", note, token))
	}
	t.decide(t.apply("box", `image: %s, command: [/sandbox, "$(TOKEN)", "$$"], env: [{name: COPY, value: "$(TOKEN)"}], manifest: {connections: [github]}`,
		harness.Image(t, sandboxPackage)), v1alpha1.Approved)
	t.await("box", v1alpha1.ReasonNotFound, `Secret "github"`)
	secret("old-value", "a")
	before := t.ready("box")
	t.expect("box_env", named("TOKEN"), "old-value")
	t.expect("box_env", named("COPY"), "$(TOKEN)")
	t.expect("box_echo", named(""), "[$(TOKEN) $$]")

	secret("old-value", "b")
	secret("new-value", "c")
	harness.Eventually(t, "a pod made with the new value to be ready", func() error {
		if t.ready("box").Status.ToolsSource == before.Status.ToolsSource {
			return fmt.Errorf("the status is still that of %s", before.Status.ToolsSource)
		}
		return nil
	})
	t.expect("box_env", named("TOKEN"), "new-value")
	if revision := harness.Kubectl(t, "get", "deployments", "--namespace", t.namespace,
		`--output=jsonpath={.items[*].metadata.annotations.deployment\.kubernetes\.io/revision}`); revision != "2" {
		t.Errorf("the Deployment is at revision %s, want 2", revision)
	}
}

func TestBindingGetsExactlyItsManifest(test *testing.T) {
	t := newToolTeam(test)
	image := harness.Image(t, sandboxPackage)
	harness.Apply(t, t.namespace, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: db, labels: {app: db}}
spec:
  terminationGracePeriodSeconds: 0
  securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: db
      image: %s
      command: [/sandbox, --serve]
      ports: [{name: sql, containerPort: 8080}]
      readinessProbe: {tcpSocket: {port: 8081}, periodSeconds: 1}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  selector: {app: db}
  ports: [{name: sql, port: 5432, targetPort: sql}, {name: admin, port: 9000, targetPort: 8081}]
`, image))
	t.apply("bare", "image: %s, command: [/sandbox]", image)
	t.decide(t.apply("given", "image: %s, command: [/sandbox], manifest: {services: [{name: db, port: 5432}], serviceAccount: default}", image), v1alpha1.Approved)
	t.ready("bare")
	t.ready("given")
	harness.Eventually(t, "the Service to answer", func() error {
		if got, err := t.try("given_dial", named("db:5432")); got != "connected" {
			return fmt.Errorf("%s: %w", got, err)
		}
		return nil
	})

	const token, refused = "/var/run/secrets/kubernetes.io/serviceaccount/token", "error: "
	t.expect("given_dial", named("db."+t.namespace+".svc.cluster.local:5432"), "connected")
	t.expect("given_dial", named("db:9000"), refused)
	t.expect("given_dial", named("kubernetes.default.svc:443"), "connected")
	t.expect("given_dial", named(net.JoinHostPort(t.pods("bare")[0].Status.PodIP, "9750")), refused)
	t.expect("given_read", named(token), "eyJ")

	t.expect("bare_dial", named(net.JoinHostPort(clusterIP(test, t.namespace, "db"), "5432")), refused)
	t.expect("bare_dial", named(net.JoinHostPort(clusterIP(test, "default", "kubernetes"), "443")), refused)
	t.expect("bare_dial", named("db:5432"), "lookup db")
	t.expect("bare_read", named(token), "no such file")
	t.expect("bare_write", named("/workspace/file"), refused)
	t.expect("bare_write", named("/flint/bin/relay"), refused)
	t.expect("bare_write", named("/tmp/file"), "written")
	home, _ := t.try("bare_env", named("HOME"))
	t.expect("bare_write", named(home+"/file"), "written")
	if environment, err := t.try("bare_read", named("/proc/self/environ")); err != nil || !strings.Contains(environment, "HOME=") || strings.Contains(environment, "DB_") {
		t.Errorf("the environment is %q, %v; want no service links", environment, err)
	}

	// An author cannot keep pods, and so their grant, beyond the binding.
	harness.Kubectl(t, "delete", "toolbinding", "given", "--cascade=orphan", "--namespace", t.namespace, "--as=alice", "--wait=false")
	t.awaitPods("given", 0)
}
