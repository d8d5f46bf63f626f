//go:build bench

package approvals

import (
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// approvalP99 approves n new tools one by one.
func (b *bed) approvalP99(sim *flintdsim.Server, prefix string, n int) float64 {
	_, before := b.quiet()
	sim.CreateMany(flintdsim.Tool{Name: prefix, Body: body(2 << 10)}, n)
	b.awaitRequestWrites(before + 2*n)
	b.quiet()
	var delays []time.Duration
	for i := range n {
		delays = append(delays, b.decide("main", sim, fmt.Sprint(prefix, "_", i), v1alpha1.Approved))
		time.Sleep(15 * time.Millisecond)
	}
	return report.Millis(delays, 0.99)
}

func TestScale(t *testing.T) {
	const daemons, rows, hanging = 100, 100, 5
	b := newBed(t)
	main := b.daemon("main")
	idle := b.approvalP99(main, "idle", 300)

	_, before := b.quiet()
	sims := []*flintdsim.Server{main}
	for i := range daemons {
		sim := b.daemon(fmt.Sprint("daemon-", i))
		sims = append(sims, sim)
	}
	for _, sim := range sims[1:] {
		sim.CreateMany(flintdsim.Tool{Name: "tool", Body: body(2 << 10)}, rows)
	}
	b.awaitRequestWrites(before + 2*daemons*rows)
	b.awaitCount(daemons*rows, pending)
	for _, sim := range sims[1 : 1+hanging] {
		sim.Hang(true)
	}
	report.AtMost("Approval to the daemon, p99, 10,000 requests over 100 daemons, 5 hanging", "ms", b.approvalP99(main, "loaded", 300), "idle", idle, 2)
	time.Sleep(10 * time.Second) // until the hanging polls have timed out
	report.Limit("Writes in 5 s at rest, at that size", "writes", b.writesOver(5*time.Second), 0)
	report.Limit("The manager's peak memory, at that size", "MB", b.memory("VmHWM"), 250)
	for _, sim := range sims[1 : 1+hanging] {
		sim.Hang(false)
	}

	b.restart(sims)
	b.rejudge(daemons)
}

func (b *bed) restart(sims []*flintdsim.Server) {
	sent := func() (n int) {
		for _, sim := range sims {
			n += len(sim.Decisions(""))
		}
		return n
	}
	time.Sleep(time.Second)
	writes, _ := b.quiet()
	decisions := sent()
	must(b.t, b.StopManager())
	must(b.t, b.StartManager())
	last := sims[len(sims)-1]
	polls := last.Requests("GET /approvals")
	testenv.Until(b.t, "it polls again", func() bool { return last.Requests("GET /approvals") > polls+5 })
	after, _ := b.quiet()
	report.Limit("Writes by a restart, at that size", "writes", float64(after-writes), 0)
	report.Limit("Decisions sent by that restart", "decisions", float64(sent()-decisions), 0)
	report.Limit("The manager's peak memory after it", "MB", b.memory("VmHWM"), 250)
}

// rejudge adds a policy that changes one verdict on each daemon.
func (b *bed) rejudge(changed int) {
	versions := func() map[string]string {
		var list v1alpha1.ApprovalRequestList
		must(b.t, b.Client.List(b.t.Context(), &list, client.InNamespace(b.ns)))
		out := map[string]string{}
		for _, request := range list.Items {
			if request.Spec.Subject.Tool != "tool_7" {
				out[request.Name] = request.ResourceVersion
			}
		}
		return out
	}
	before, start := versions(), time.Now()
	b.Policy(b.t, b.ns, v1alpha1.ApprovalPolicySpec{Rules: []v1alpha1.Rule{{Name: "ban", Match: `subject.tool == "tool_7"`, Action: v1alpha1.ActionDeny}}})
	b.awaitCount(changed, client.MatchingFields{"status.phase": "Denied"})
	report.Figure("A new policy judges 10,000 requests and denies 100", "ms", float64(time.Since(start).Milliseconds()))
	b.quiet()
	var others float64
	for name, version := range versions() {
		if before[name] != version {
			others++
		}
	}
	report.Limit("Requests that it wrote with no change of verdict", "requests", others, 0)
}

func TestSlowDaemon(t *testing.T) {
	const queued, grant = 1000, 200 * time.Millisecond
	b := newBed(t)
	sim := b.daemon("main")
	sim.SlowExamples(grant)
	b.Policy(t, b.ns, v1alpha1.ApprovalPolicySpec{Rules: []v1alpha1.Rule{{Name: "queued", Match: `subject.tool.startsWith("queued")`, Action: v1alpha1.ActionApprove}}})
	sim.CreateMany(flintdsim.Tool{Name: "refused"}, 20)
	sim.CreateMany(flintdsim.Tool{Name: "queued"}, queued)
	testenv.Until(t, "the approvals are queued", func() bool { return b.count(nil) == queued+20 })

	var most float64
	for i := range 20 {
		tool := fmt.Sprint("refused_", i)
		delay := b.decide("main", sim, tool, v1alpha1.Denied)
		testenv.Until(t, "the denial lands", func() bool { return !sim.Decisions(tool)[0].Done.IsZero() })
		denial, ahead := sim.Decisions(tool)[0], 0.0
		for _, run := range sim.Runs("") {
			if run.Done.After(denial.Time.Add(-delay)) && !run.Done.After(denial.Done) {
				ahead++
			}
		}
		most = max(most, ahead)
		time.Sleep(time.Duration(i) * grant / 20)
	}
	report.Limit("Most grants that a denial waited for, 1,000 approvals queued", "grants", most, 1)
}

func TestLargeCode(t *testing.T) {
	b := newBed(t)
	load := func(daemon string, size, rows int) float64 {
		sim := b.daemon(daemon)
		_, before := b.quiet()
		sim.CreateMany(flintdsim.Tool{Name: "tool", Body: body(size)}, rows)
		b.awaitRequestWrites(before + 2*rows)
		b.quiet()
		return b.memory("VmHWM")
	}
	first := load("first", 255<<10, 250)
	report.Beside("The manager's peak memory, 1,000 requests of 256 KiB", "MB", load("rest", 255<<10, 750), "after the first 250", first)
	must(t, b.StopManager())
	must(t, b.StartManager())
	time.Sleep(10 * time.Second)
	report.Figure("Its peak memory after a restart that reads them all", "MB", b.memory("VmHWM"))
}
