package harness

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ServiceAddress returns the host and port at which the test can reach a Service: its own address
// on the node, and a forwarded port on another cluster.
func ServiceAddress(t testing.TB, namespace, name string, port int) string {
	t.Helper()
	if nodeDir == "" {
		return forward(t, namespace, name, port)
	}
	var service corev1.Service
	Must(t, admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &service))
	return net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(port))
}

func forward(t testing.TB, namespace, name string, port int) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "kubectl", "port-forward", "--address", "127.0.0.1",
		"--namespace", namespace, "service/"+name, ":"+strconv.Itoa(port))
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	Must(t, err)
	Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	var address string
	lines := bufio.NewReader(stdout)
	if _, err := fmt.Fscanf(lines, "Forwarding from %s", &address); err != nil {
		t.Fatalf("kubectl port-forward to %s/%s named no address: %v", namespace, name, err)
	}
	go func() { _, _ = io.Copy(io.Discard, lines) }() // It prints a line for each connection.
	return address
}
