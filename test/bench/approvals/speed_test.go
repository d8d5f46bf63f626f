//go:build bench

package approvals

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

func TestSpeed(t *testing.T) {
	b := newBed(t)
	b.installFloor()
	b.admission()
	sim := b.daemon("main")
	b.newRows(sim)
	b.decisions(sim, "small", 2<<10, 100)
	b.decisions(sim, "large", 255<<10, 20)
	b.mirror(sim)
	report.Limit("Writes in 5 s at rest, 5,000 requests", "writes", b.writesOver(5*time.Second), 0)
}

// newRows adds rows at all points of the poll interval.
func (b *bed) newRows(sim *flintdsim.Server) {
	const rows = 200
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ApprovalRequestList"))
	events, err := b.Client.Watch(b.t.Context(), &list, client.InNamespace(b.ns))
	must(b.t, err)
	defer events.Stop()
	seen, done := map[string]time.Time{}, make(chan struct{})
	go func() {
		defer close(done)
		for event := range events.ResultChan() {
			if event.Type == watch.Added {
				if seen[event.Object.(client.Object).GetName()] = time.Now(); len(seen) == rows {
					return
				}
			}
		}
	}()
	made := map[string]time.Time{}
	for i := range rows {
		made[testenv.NameOf("main", sim.Create(flintdsim.Tool{Name: fmt.Sprint("new_", i), Body: body(2 << 10)}))] = time.Now()
		time.Sleep(47 * time.Millisecond)
	}
	<-done
	var delays []time.Duration
	for name, at := range made {
		delays = append(delays, seen[name].Sub(at))
	}
	report.Limit("New row to its object, p99, polling each second", "ms", report.Millis(delays, 0.99), 1100)
}

// decisions interleaves votes with plain writes of an object of the same size.
func (b *bed) decisions(sim *flintdsim.Server, prefix string, size, n int) {
	b.quiet()
	waiting := b.count(pending)
	sim.CreateMany(flintdsim.Tool{Name: prefix, Body: body(size)}, 2*n)
	b.awaitCount(waiting+2*n, pending)
	floor := b.floorOf(b.request(prefix, size))
	must(b.t, b.Client.Create(b.t.Context(), floor))
	b.quiet()

	var writes, approvals, denials, revocations []time.Duration
	rest := func() { time.Sleep(time.Duration(15+size>>12) * time.Millisecond) } // for the status and the Event that follow
	for i := range n {
		start := time.Now()
		must(b.t, b.Client.Patch(b.t.Context(), floor, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"note":"%d"}}`, i))))
		writes = append(writes, time.Since(start))
		tool := fmt.Sprint(prefix, "_", i)
		approvals = append(approvals, b.decide("main", sim, tool, v1alpha1.Approved))
		rest()
		revocations = append(revocations, b.decide("main", sim, tool, v1alpha1.Denied))
		rest()
		denials = append(denials, b.decide("main", sim, fmt.Sprint(prefix, "_", n+i), v1alpha1.Denied))
		rest()
	}
	for i, samples := range [][]time.Duration{approvals, denials, revocations} {
		what := fmt.Sprintf("%s to the daemon, p50, %d KiB Body", []string{"Approval", "Denial", "Revocation"}[i], size>>10)
		report.AtMost(what, "ms", report.Millis(samples, 0.5), "one write", report.Millis(writes, 0.5), 3)
	}
}

func (b *bed) mirror(sim *flintdsim.Server) {
	const rows, size = 5000, 2 << 10
	raw := func(from int) time.Duration {
		var objects []*unstructured.Unstructured
		for i := range rows / 2 {
			objects = append(objects, b.floorOf(b.request(fmt.Sprint("raw_", from+i), size)))
		}
		var group errgroup.Group
		group.SetLimit(16)
		start := time.Now()
		for _, object := range objects {
			group.Go(func() error { return b.Client.Create(b.t.Context(), object) })
		}
		must(b.t, group.Wait())
		return time.Since(start)
	}
	floor := raw(0)

	_, before := b.quiet()
	waiting := b.count(pending)
	sim.Hang(true)
	sim.CreateMany(flintdsim.Tool{Name: "bulk", Body: body(size)}, rows)
	time.Sleep(time.Second) // so that a poll is waiting
	start := time.Now()
	sim.Hang(false)
	// Reading the API server's metrics is costly, so it waits for the last row's status.
	b.AwaitPhase(b.t, b.ns, testenv.NameOf("main", sim.Row(fmt.Sprint("bulk_", rows-1))), v1alpha1.PhasePending)
	b.awaitRequestWrites(before + 2*rows)
	ours := time.Since(start)
	b.awaitCount(waiting+rows, pending)

	floor += raw(rows)
	report.AtLeast("5,000 rows mirrored, with code and status", "rows/s", rows/ours.Seconds(), "raw creates", rows/floor.Seconds(), 1.0/3)
}
