package harness

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// Namespace creates a namespace that enforces the restricted Pod Security level. When the test
// ends it is deleted, after a failed test has logged what it held.
func Namespace(t testing.TB) string {
	t.Helper()
	started := time.Now()
	name := notInNames.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: fmt.Sprintf("e2e-%.30s-", name),
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	Must(t, admin.Create(t.Context(), namespace))
	t.Cleanup(func() {
		if t.Failed() {
			Dump(t, namespace.Name, started)
		}
		if err := admin.Delete(context.Background(), namespace); client.IgnoreNotFound(err) != nil {
			t.Errorf("deleting the namespace: %v", err)
		}
	})
	// Pods are refused until it exists.
	Eventually(t, "the default service account", func() error {
		return admin.Get(t.Context(), client.ObjectKey{Namespace: namespace.Name, Name: "default"}, &corev1.ServiceAccount{})
	})
	return namespace.Name
}

// Dump logs a namespace's objects, events and pod logs, and what the operator has said about it.
func Dump(t testing.TB, namespace string, since time.Time) {
	t.Helper()
	show := func(args ...string) {
		out, err := TryKubectl(t, append(args, "--namespace", namespace)...)
		if err != nil {
			out += "\n" + err.Error()
		}
		t.Logf("kubectl %s\n%s", strings.Join(args, " "), out)
	}
	show("get", "pods,flintdaemons,approvalrequests,toolbindings", "--output", "wide")
	show("get", "flintdaemons,toolbindings", "--output",
		`jsonpath={range .items[*].status.conditions[*]}{.type}={.status} {.reason}: {.message}{"\n"}{end}`)
	show("events")
	pods, _ := TryKubectl(t, "get", "pods", "--namespace", namespace, "--output", "name")
	for pod := range strings.FieldsSeq(pods) {
		show("logs", pod, "--all-containers", "--ignore-errors", "--tail", "30", "--limit-bytes", "8192")
	}

	logs, _ := TryKubectl(t, "logs", "--namespace", System, "--selector", "app.kubernetes.io/name=flint-operator",
		"--prefix", "--tail", "-1", "--since-time", since.Format(time.RFC3339))
	var about []string
	for line := range strings.Lines(logs) {
		if strings.Contains(line, namespace) {
			about = append(about, line)
		}
	}
	t.Logf("the operator's last lines about %s\n%s", namespace, strings.Join(about[max(0, len(about)-40):], ""))
}
