//go:build bench

// Package plugin measures the kubectl plugin against kubectl itself.
package plugin

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/testenv"
)

const (
	many = 10_000
	few  = 10
)

func TestList(t *testing.T) {
	bin := t.TempDir()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", bin, "./cmd/kubectl-flint")
	build.Dir, build.Stderr = testenv.Root(), os.Stderr
	testenv.Must(t, build.Run())

	env, err := testenv.Start(testenv.Options{})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, env.Stop()) })
	testenv.Must(t, env.StopManager())
	large, small := env.Namespace(t), env.Namespace(t)
	fill(t, env, map[string]int{large: many, small: few})

	environment := append(os.Environ(), "PATH="+bin, "HOME="+t.TempDir(), "KUBECONFIG="+env.Kubeconfig(t, large, ""))
	timed := func(args string, rows int) time.Duration {
		cmd := exec.Command(filepath.Join(env.Assets, "kubectl"), strings.Fields(args)...)
		cmd.Env, cmd.Stderr = environment, os.Stderr
		start := time.Now()
		out, err := cmd.Output()
		took := time.Since(start)
		if got := bytes.Count(out, []byte("\n")) - 1; err != nil || got != rows {
			t.Fatalf("kubectl %s printed %d rows, want %d: %v", args, got, rows, err)
		}
		return took
	}
	timed("get approvalrequests -n "+small, few) // fills kubectl's discovery cache

	for _, c := range []struct {
		what, flags string
		rows, runs  int
	}{
		{"kubectl flint list, 10,000 requests", "", many, 3},
		{"kubectl flint list -A, 10,010 requests", " -A", many + few, 3},
		{"kubectl flint list, 10 requests", " -n " + small, few, 11},
	} {
		var ours, theirs []time.Duration
		for range c.runs {
			ours = append(ours, timed("flint list"+c.flags, c.rows))
			theirs = append(theirs, timed("get approvalrequests"+c.flags, c.rows))
		}
		if c.rows == few {
			// kubectl starts, and then starts the plugin, so it can only be slower here.
			report.Beside(c.what, "ms", report.Millis(ours, 0.5), "kubectl get", report.Millis(theirs, 0.5))
		} else {
			report.AtMost(c.what, "ms", report.Millis(ours, 0.5), "kubectl get", report.Millis(theirs, 0.5), 1)
		}
	}
}

// fill creates requests as the manager would leave them, each with 1 KiB of code.
func fill(t *testing.T, env *testenv.Env, counts map[string]int) {
	// Without the status subresource one write makes a whole request, which halves the set-up.
	crd := &unstructured.Unstructured{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	crd.SetName("approvalrequests." + v1alpha1.Group)
	testenv.Must(t, env.Client.Patch(t.Context(), crd, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"/spec/versions/0/subresources"}]`))))

	// The webhook lets the manager's writes pass.
	manager := env.As(t, "system:serviceaccount:"+testenv.System+":flint-manager")
	testenv.Until(t, "a new request keeps its status", func() bool {
		probe := request(testenv.System, 0)
		return manager.Create(t.Context(), probe, client.DryRunAll) == nil && probe.Status.Phase != ""
	})
	var group errgroup.Group
	group.SetLimit(16)
	for namespace, count := range counts {
		for i := range count {
			group.Go(func() error { return manager.Create(t.Context(), request(namespace, i)) })
		}
	}
	testenv.Must(t, group.Wait())
}

func request(namespace string, i int) *v1alpha1.ApprovalRequest {
	code := fmt.Sprintf("\n%sreturn %d;\n", strings.Repeat("const reply = await ctx.fetch(args.url, {});\n", 22), i)
	r := approval.NewRequest(namespace, v1alpha1.Subject{
		Daemon: "main", Library: "user", Tool: fmt.Sprint("tool_", i), Code: code, BodyDigest: approval.Digest(code),
		Manifest: v1alpha1.Manifest{Hosts: []string{fmt.Sprintf("api%d.example.com", i%50)}},
	})
	var verdict approval.Verdict
	r.Status = approval.Status(r, verdict, approval.Standing{Asked: true, Requester: "session"}, time.Now())
	r.Status.Phase = []v1alpha1.Phase{v1alpha1.PhaseApproved, v1alpha1.PhasePending, v1alpha1.PhaseDenied}[i%3]
	for i := range r.Status.Conditions {
		r.Status.Conditions[i].Reason = v1alpha1.ReasonAwaitingDecision
	}
	return r
}
