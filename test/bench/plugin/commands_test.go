//go:build bench

package plugin

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// A quick command is noisy, so it gets more runs than a slow one.
const quick, slow = 9, 3

func TestCommands(t *testing.T) {
	b := newBed(t)
	b.reading()
	b.voting()
	b.files()
	compare("doctor, 200 bindings", slow,
		b.kubectl("flint doctor -n bindings", "\nwarn  ToolBinding ", bindings),
		"kubectl get of them", b.kubectl("get toolbindings -n bindings", "\nbinding-", bindings))
}

func (b *bed) reading() {
	compare("list, 10 requests", quick,
		b.kubectl("flint list -n few", "\ntool-", few),
		"kubectl get", b.kubectl("get approvals -n few", "\ntool-", few))
	ours, theirs := medians(slow, b.kubectl("flint list -n many", "\ntool-", many), b.kubectl("get approvals -n many", "\ntool-", many))
	report.AtMost("list, 10,000 requests", "ms", ours, "kubectl get", theirs, 1)
	// kubectl takes seconds over this, so once must do.
	compare("completion of a name, 10,000 requests", 1,
		b.kubectl("__complete flint show -n many tool-999", "tool-999", 11),
		"kubectl's own", b.kubectl("__complete get approvals -n many tool-999", "tool-999", 11))

	compare("show TOOL, small code, 10,000 requests", quick,
		b.kubectl("flint show -n many tool_7", "Where it stands", 1),
		"kubectl get -o yaml", b.kubectl("get approval -o yaml -n many "+b.name(7), "kind: ApprovalRequest", 1))
	for _, c := range []struct{ what, flags string }{{"", ""}, {", in colour", " --color=always"}} {
		compare("show TOOL, 255 KiB with 200 edits, 20 versions"+c.what, quick,
			b.kubectl("flint show -n large large"+c.flags, "Changes since "+b.largeNames[1], 1),
			"kubectl get -o yaml of two", b.kubectl("get approval -o yaml -n large "+b.largeNames[0]+" "+b.largeNames[1], "kind: ApprovalRequest", 2))
	}
}

func (b *bed) voting() {
	// Each run takes a pending request of its own.
	next := 0
	fresh := func(on func(i int) run) run {
		return func() time.Duration { next += pendingEvery; return on(next)() }
	}
	patch := func(namespace, name string, decision v1alpha1.Decision) run {
		return b.kubectl(fmt.Sprintf(`patch approval -n %s %s --type merge -p {"spec":{"decision":%q}}`, namespace, name, decision), "patched", 1)
	}
	compare("approve TOOL --wait=false, at a terminal, 10,000 requests", quick,
		fresh(func(i int) run {
			return b.kubectl(fmt.Sprint("approve --wait=false -n many tool_", i), "vote recorded", 1, b.answer("y"))
		}),
		"kubectl patch", fresh(func(i int) run { return patch("many", b.name(i), v1alpha1.Approved) }))
	compare("deny NAME --wait=false, 10,000 requests", quick,
		fresh(func(i int) run { return b.kubectl("deny --wait=false -n many "+b.name(i), "vote recorded", 1) }),
		"kubectl patch", fresh(func(i int) run { return patch("many", b.name(i), v1alpha1.Denied) }))

	// In the served namespace, a vote is timed until the stand-in has it.
	sim := flintdsim.Serve(b.t, flintdsim.Options{})
	b.Connect(b.t, b.NewDaemon(b.t, served, "main", sim))
	names := make([]string, few)
	for i := range names {
		names[i] = testenv.NameOf("main", sim.Create(flintdsim.Tool{Name: fmt.Sprint("tool_", i), Body: fmt.Sprint("return ", i)}))
		b.AwaitPhase(b.t, served, names[i], v1alpha1.PhasePending)
	}
	for _, c := range []struct {
		what     string
		decision v1alpha1.Decision
		ours     func(i int) run
	}{
		{"approve NAME until in force, 10 requests", v1alpha1.Approved, func(i int) run { return b.kubectl("approve -n "+served+" "+names[i], "is in force", 1) }},
		{"deny TOOL until revoked, 10 requests", v1alpha1.Denied, func(i int) run { return b.kubectl(fmt.Sprint("deny -n ", served, " tool_", i), " denied", 1) }},
	} {
		i := -1
		compare(c.what, few/2,
			func() time.Duration { i++; return c.ours(i)() },
			"kubectl patch, wait", func() time.Duration {
				i++
				return patch(served, names[i], c.decision)() +
					b.kubectl(fmt.Sprintf("wait approval -n %s %s --for jsonpath={.status.phase}=%s", served, names[i], c.decision), "condition met", 1)()
			})
	}
}

func (b *bed) files() {
	const pending = many / pendingEvery
	// The votes above changed no phase, since the manager does not serve this namespace.
	getPending := b.kubectl("get approvals -n many -o yaml --field-selector status.phase=Pending", "kind: ApprovalRequest", pending)
	compare("export NAME", quick,
		b.kubectl("flint export --approve -n many "+b.name(7), "decision: Approved", 1),
		"kubectl get -o yaml", b.kubectl("get approval -o yaml -n many "+b.name(7), "kind: ApprovalRequest", 1))
	const export = "flint export -n many --pending --approve --dir approvals"
	compare("export --pending --dir, 1,000 of 10,000", slow,
		func() time.Duration {
			must(b.t, os.RemoveAll(filepath.Join(b.dir, "approvals")))
			return b.kubectl(export, " created\n", pending)()
		}, "kubectl get -o yaml", getPending)
	compare("the same again, with no change", slow, b.kubectl(export, " unchanged\n", pending), "kubectl get -o yaml", getPending)

	b.kubectl("flint export -n large large --dir large", " created\n", 1)()
	for _, c := range []struct {
		what, path     string
		requests, runs int
	}{
		{"1 file", "approvals/many.main.user.tool_0.yaml", 1, quick},
		{"1 file of 255 KiB", "large", 1, quick},
		{"1,000 files", "approvals", pending, slow},
	} {
		// This is the least that has kubectl read files with no cluster.
		compare("verify, "+c.what, c.runs,
			b.kubectl("flint verify "+c.path, fmt.Sprint("Verified ", c.requests, " "), 1),
			"kubectl label --local", b.kubectl("label --local a=b -o name -f "+c.path, "\n", c.requests))
	}
	compare("request -f, 200 bindings", quick,
		b.kubectl("flint request --approve -f bindings.yaml", "kind: ApprovalRequest", bindings),
		"kubectl label --local -o yaml", b.kubectl("label --local a=b -o yaml -f bindings.yaml", "kind: ToolBinding", bindings))
}

func (b *bed) name(i int) string { return approval.Name(b.subject(i)) }
