//go:build bench && linux

// Package scale measures the manager with many bindings, on an API server alone.
package scale

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// TestFiveHundredBindings adds bindings to one namespace in batches. If time and
// memory are linear, the last batch costs what the first did.
func TestFiveHundredBindings(t *testing.T) {
	const batches, size = 5, 100
	manager := filepath.Join(t.TempDir(), "manager")
	if out, err := exec.Command("go", "build", "-C", testenv.Root(), "-o", manager, "./cmd/manager").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	env, err := testenv.Start(testenv.Options{ManagerBinary: manager})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, env.Stop()) })
	namespace := env.Namespace(t)
	env.Policy(t, namespace, v1alpha1.ApprovalPolicySpec{Rules: []v1alpha1.Rule{{Name: "all", Match: "true", Action: v1alpha1.ActionApprove}}})
	testenv.Must(t, env.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "github"}}))

	grant(t, env, namespace, "warm", 10)
	var took, worked [batches]float64
	memory := []float64{residentMB(t, env.ManagerPID())}
	for batch := range batches {
		start, before := time.Now(), cpuMillis(t, env.ManagerPID())
		grant(t, env, namespace, fmt.Sprint("batch", batch), size)
		took[batch] = time.Since(start).Seconds() * 1000 / size
		worked[batch] = (cpuMillis(t, env.ManagerPID()) - before) / size
		memory = append(memory, residentMB(t, env.ManagerPID()))
	}
	report.AtMost("500 bindings: created to granted, each of the last 100", "ms", took[batches-1], "the first 100", took[0], 1.5)
	report.AtMost("500 bindings: manager's CPU, each of the last 100", "ms", worked[batches-1], "the first 100", worked[0], 1.5)
	report.AtMost("500 bindings: manager's growth, each", "KB", (memory[batches]-memory[0])*1000/(batches*size), "at 200", (memory[2]-memory[0])*1000/(2*size), 1.5)
	report.Figure("500 bindings: manager's memory", "MB", memory[batches])
}

// grant creates bindings, and returns once each has a request, a grant and a Deployment.
func grant(t *testing.T, env *testenv.Env, namespace, batch string, count int) {
	labels := client.MatchingLabels{"batch": batch}
	events, err := env.Client.Watch(t.Context(), &v1alpha1.ToolBindingList{}, client.InNamespace(namespace), labels,
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0", TimeoutSeconds: new(int64(300))}})
	testenv.Must(t, err)
	defer events.Stop()

	var creators errgroup.Group
	creators.SetLimit(8)
	for i := range count {
		creators.Go(func() error {
			return env.Client.Create(t.Context(), &v1alpha1.ToolBinding{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint(batch, "-", i), Labels: labels},
				Spec: v1alpha1.ToolBindingSpec{
					Program:  v1alpha1.Program{Image: "example.com/search@sha256:" + strings.Repeat("a", 64), Command: []string{"/search"}},
					Manifest: v1alpha1.Manifest{Connections: []string{"github"}},
				},
			})
		})
	}
	testenv.Must(t, creators.Wait())

	starting := map[string]bool{}
	for event := range events.ResultChan() {
		if binding, ok := event.Object.(*v1alpha1.ToolBinding); ok {
			if ready := meta.FindStatusCondition(binding.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Reason == v1alpha1.ReasonStarting {
				starting[binding.Name] = true
			}
		}
		if len(starting) == count {
			return
		}
	}
	t.Fatalf("the watch ended with %d of %d bindings granted", len(starting), count)
}

func residentMB(t *testing.T, pid int) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	testenv.Must(t, err)
	var virtual, resident int
	_, err = fmt.Sscan(string(text), &virtual, &resident)
	testenv.Must(t, err)
	return float64(resident*os.Getpagesize()) / 1e6
}

// cpuMillis adds up a process's user and system time, which Linux counts in hundredths of a second.
func cpuMillis(t *testing.T, pid int) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	testenv.Must(t, err)
	fields := strings.Fields(string(text))
	var user, system float64
	_, err = fmt.Sscan(fields[13]+" "+fields[14], &user, &system)
	testenv.Must(t, err)
	return (user + system) * 10
}
