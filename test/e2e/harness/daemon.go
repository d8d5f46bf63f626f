package harness

import (
	"fmt"
	"net"
	"net/http"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// Daemon starts the stand-in for flintd where pods can reach it, and returns once the namespace's
// FlintDaemon "main" has synced with it.
func Daemon(t testing.TB, namespace string) *flintdsim.Daemon {
	t.Helper()
	host := "flintd." + namespace + ".example"
	listener, err := net.Listen("tcp", AddHost(t, host).String()+":80")
	Must(t, err)
	daemon := flintdsim.New(flintdsim.Options{})
	server := &http.Server{Handler: daemon}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		daemon.Close()
		server.Close()
	})

	Apply(t, namespace, fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: flintd}
stringData: {token: %q}
---
apiVersion: flint-operator.dev/v1alpha1
kind: FlintDaemon
metadata: {name: main}
spec:
  url: http://%s
  insecure: true
  tokenSecretRef: {name: flintd}
`, daemon.Token(), host))
	Kubectl(t, "wait", "--namespace", namespace, "flintdaemon/main", "--for", "condition=Ready", "--timeout", Patience.String())
	return daemon
}

// Request waits for an ApprovalRequest of a daemon's tool, or of a binding, with that name.
func Request(t testing.TB, namespace, name string) *v1alpha1.ApprovalRequest {
	t.Helper()
	var found v1alpha1.ApprovalRequest
	Eventually(t, "the request of "+name, func() error {
		var list v1alpha1.ApprovalRequestList
		if err := admin.List(t.Context(), &list, client.InNamespace(namespace)); err != nil {
			return err
		}
		for _, found = range list.Items {
			if found.Spec.Subject.Tool == name || found.Spec.Subject.ToolBinding == name {
				return nil
			}
		}
		return fmt.Errorf("it is not among the %d in %s", len(list.Items), namespace)
	})
	return &found
}
