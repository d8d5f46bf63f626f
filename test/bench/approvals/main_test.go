//go:build bench

// Package approvals measures the manager, as a process of its own, beside the API
// server that it writes to. The daemons are stand-ins.
package approvals

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

var must = testenv.Must

// backupUser may create a request that has votes.
const backupUser = "backup"

// bed is an API server and a manager for one benchmark.
type bed struct {
	*testenv.Env
	t  *testing.T
	ns string
}

func newBed(t *testing.T) *bed {
	binary := filepath.Join(t.TempDir(), "manager")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/manager")
	build.Dir, build.Stderr = testenv.Root(), os.Stderr
	must(t, build.Run())
	flags := append(strings.Fields(os.Getenv("MANAGER_FLAGS")), "--backup-users="+backupUser)
	env, err := testenv.Start(testenv.Options{ManagerBinary: binary, ManagerFlags: flags})
	must(t, err)
	t.Cleanup(func() { must(t, env.Stop()) })
	return &bed{Env: env, t: t, ns: env.Namespace(t)}
}

// daemon connects a new stand-in at the default interval.
func (b *bed) daemon(name string) *flintdsim.Server {
	sim := flintdsim.Serve(b.t, flintdsim.Options{})
	fd := b.NewDaemon(b.t, b.ns, name, sim)
	fd.Spec.Interval = nil
	b.Connect(b.t, fd)
	return sim
}

// body returns a Body of about size bytes.
func body(size int) string {
	const line = "// a line of an agent's code, with \"quotes\" and <tags>\n"
	return strings.Repeat(line, size/len(line)) + `return "ok"`
}

// decide votes on a tool, and returns the time from that write's return to the daemon receiving the decision.
func (b *bed) decide(daemon string, sim *flintdsim.Server, tool string, decision v1alpha1.Decision) time.Duration {
	request := &v1alpha1.ApprovalRequest{ObjectMeta: metav1.ObjectMeta{Namespace: b.ns, Name: testenv.NameOf(daemon, sim.Row(tool))}}
	before := len(sim.Decisions(tool))
	must(b.t, b.Client.Patch(b.t.Context(), request, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"decision":%q}}`, decision))))
	returned := time.Now()
	testenv.Until(b.t, "the daemon has the decision", func() bool { return len(sim.Decisions(tool)) > before })
	return max(0, sim.Decisions(tool)[before].Time.Sub(returned))
}

var writeCount = regexp.MustCompile(`(?m)^apiserver_request_total\{code="(\d+)".*dry_run="",group="(flint-operator.dev|events.k8s.io|)",resource="(\w+)".*verb="(?:POST|PUT|PATCH|DELETE|APPLY)".*\} (\d+)$`)

// writes returns how many writes the API server has had, by its own count: all of
// those that the manager could make, and those that changed a request.
func (b *bed) writes() (all, requests int) {
	metrics, err := kubernetes.NewForConfigOrDie(b.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(context.Background())
	must(b.t, err)
	for _, match := range writeCount.FindAllStringSubmatch(string(metrics), -1) {
		n, _ := strconv.Atoi(match[4])
		if match[3] != "endpoints" { // the API server's own
			all += n
		}
		if match[3] == "approvalrequests" && match[1] < "300" {
			requests += n
		}
	}
	if all == 0 {
		b.t.Fatal("the API server's metrics show no write at all")
	}
	return all, requests
}

// quiet waits until a whole poll interval passes with no write, and returns the counts then.
func (b *bed) quiet() (all, requests int) {
	for last := -1; ; last = all {
		if all, requests = b.writes(); all == last {
			return all, requests
		}
		time.Sleep(1200 * time.Millisecond)
	}
}

// writesOver returns how many writes there are in a period.
func (b *bed) writesOver(period time.Duration) float64 {
	before, _ := b.quiet()
	time.Sleep(period)
	after, _ := b.writes()
	return float64(after - before)
}

// memory returns a figure of the manager's /proc status, such as VmRSS, in MB.
func (b *bed) memory(field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.ManagerPID()))
	must(b.t, err)
	kib, err := strconv.ParseFloat(regexp.MustCompile(field + `:\s+(\d+)`).FindStringSubmatch(string(status))[1], 64)
	must(b.t, err)
	return kib * 1024 / 1e6
}

// awaitRequestWrites waits until requests have had n writes in all. Counting is far cheaper than a watch.
func (b *bed) awaitRequestWrites(n int) {
	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		if _, got := b.writes(); got >= n {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("requests had %d writes, want %d", got, n)
		}
	}
}

// count returns how many requests match.
func (b *bed) count(fields client.MatchingFields) int {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ApprovalRequestList"))
	must(b.t, b.Client.List(b.t.Context(), &list, client.InNamespace(b.ns), fields))
	return len(list.Items)
}

func (b *bed) awaitCount(n int, fields client.MatchingFields) {
	testenv.Until(b.t, fmt.Sprint(n, " requests match ", fields), func() bool { return b.count(fields) == n })
}

var pending = client.MatchingFields{"status.phase": "Pending"}
