package flintdsim_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// remote starts a daemon. These tests go through its Remote, which covers the Daemon's controls too.
func remote(t *testing.T) (context.Context, *flintdsim.Server, flintdsim.Remote) {
	t.Parallel()
	sim := flintdsim.Serve(t, flintdsim.Options{})
	controls := httptest.NewServer(sim.ControlHandler())
	t.Cleanup(controls.Close)
	return t.Context(), sim, flintdsim.Remote{URL: controls.URL}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func want[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func waitFor(t *testing.T, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("gave up waiting")
		}
	}
}

func TestPlayingTheAgent(t *testing.T) {
	ctx, sim, r := remote(t)
	first := must(r.Create(ctx, flintdsim.Tool{Name: "weather", Session: "agent"}))
	want(t, must(sim.Client.Approvals(ctx)), []client.Approval{first.Approval})
	must(sim.Client.Approve(ctx, first.ID, ""))
	second := must(r.Edit(ctx, flintdsim.Tool{Name: "weather", Body: "return 2"}))
	want(t, must(r.Row(ctx, "weather")), second)

	var rows []string
	for _, row := range must(r.Rows(ctx, "weather")) {
		rows = append(rows, fmt.Sprint(row.Status, " ", row.Live))
	}
	want(t, rows, []string{"approved false", "pending true"})
	want(t, must(r.Restore(ctx, "weather", 1)).ID, first.ID)

	must(r.Verify(ctx, "weather"))
	want(t, must(sim.Client.Status(ctx)).Active, 1)
	must(r.Retire(ctx, "weather"))
	want(t, must(sim.Client.Status(ctx)).Retired, 1)

	if _, err := r.Restore(ctx, "weather", 9); err == nil || !strings.Contains(err.Error(), "versions 1 to 3") {
		t.Errorf("restoring a version that does not exist: %v", err)
	}
}

func TestCreateMany(t *testing.T) {
	ctx, sim, r := remote(t)
	check(r.CreateMany(ctx, flintdsim.Tool{Name: "bulk"}, 2000))
	digests := map[string]bool{}
	for i, row := range must(sim.Client.Approvals(ctx)) {
		want(t, row.Tool, fmt.Sprint("bulk_", i))
		digests[row.BodyDigest] = true
	}
	want(t, len(digests), 2000)
	want(t, must(r.Requests(ctx, "GET /approvals")), 1)
}

func TestTheRecordShowsLostAnswersAndFailedGrants(t *testing.T) {
	ctx, sim, r := remote(t)
	row := sim.Create(flintdsim.Tool{Name: "weather"})
	check(r.FailExamples(ctx, "weather", "the host is down"))
	must(sim.Client.Approve(ctx, row.ID, "one"))
	check(r.FailExamples(ctx, "weather", ""))
	check(r.LoseAnswers(ctx, 1))
	_, err := sim.Client.Approve(ctx, row.ID, "two")
	want(t, errors.Is(err, client.CodeTransportFailed), true)
	must(sim.Client.Approve(ctx, row.ID, "three"))
	_, err = sim.Client.Deny(ctx, "unknown", "four")
	want(t, errors.Is(err, client.CodeNotFound), true)

	var got []string
	for _, d := range must(r.Decisions(ctx, "")) {
		got = append(got, fmt.Sprintf("%s %s %s: %s lost=%t", d.Verb, d.Tool, d.Note, d.Status, d.Lost))
	}
	for _, run := range must(r.Runs(ctx, "weather")) {
		want(t, run.Key, flintdsim.KeyOf(row.Approval))
		got = append(got, fmt.Sprintf("run %s: down=%t", run.Note, strings.Contains(run.Failure, "the host is down")))
	}
	want(t, got, []string{
		"approve weather one: pending lost=false",
		"approve weather two: approved lost=true",
		"approve weather three: approved lost=false",
		"deny  four:  lost=false",
		"run one: down=true",
		"run two: down=false",
	})
}

func TestARebuildInMidGrantLosesIt(t *testing.T) {
	ctx, sim, r := remote(t)
	row := sim.Create(flintdsim.Tool{Name: "weather"})
	check(r.HoldExamples(ctx, true))
	answered := make(chan error)
	go func() {
		_, err := sim.Client.Approve(ctx, row.ID, "")
		answered <- err
	}()
	waitFor(t, func() bool { return len(sim.Runs("weather")) == 1 })
	check(r.RebuildIndex(ctx, flintdsim.Corrupt))
	check(r.HoldExamples(ctx, false))
	want(t, errors.Is(<-answered, client.CodeTransportFailed), true)
	want(t, sim.Row("weather").Status, client.ApprovalPending)
}

func TestASlowGrantAtAFullCap(t *testing.T) {
	ctx, sim, r := remote(t)
	sim.Create(flintdsim.Tool{Name: "weather"})
	check(r.SlowExamples(ctx, 50*time.Millisecond))
	check(r.FillActiveCap(ctx, true))
	want(t, must(sim.Client.Approve(ctx, sim.Verify("weather").ID, "")).Promotion, client.PromotionBlocked)
	run := sim.Runs("")[0]
	want(t, run.Done.Sub(run.Time) >= 50*time.Millisecond, true)
}

func TestAHungDaemonActsLaterOnWhatWasSent(t *testing.T) {
	ctx, sim, r := remote(t)
	row := sim.Create(flintdsim.Tool{Name: "weather"})
	check(r.Hang(ctx, true))
	sending, hangUp := context.WithCancel(ctx)
	defer hangUp()
	sim.Intercept(func(w http.ResponseWriter, r *http.Request) {
		time.AfterFunc(100*time.Millisecond, hangUp)
		sim.ServeHTTP(w, r)
	})
	_, err := sim.Client.Deny(sending, row.ID, "")
	want(t, errors.Is(err, context.Canceled), true)
	want(t, sim.Row("weather").Status, client.ApprovalPending)

	check(r.Hang(ctx, false))
	waitFor(t, func() bool { return sim.Row("weather").Status == client.ApprovalDenied })
}

func TestANewTokenEndsTheOld(t *testing.T) {
	ctx, sim, r := remote(t)
	stale := must(client.New(sim.URL, sim.Token()))
	check(r.SetToken(ctx, "rotated"))
	_, err := stale.Status(ctx)
	want(t, errors.Is(err, client.CodeUnauthorized), true)
	want(t, must(sim.Client.Status(ctx)).Running, true)
}

func BenchmarkListing20000RowsAfterAChange(b *testing.B) {
	sim := flintdsim.Serve(b, flintdsim.Options{})
	sim.CreateMany(flintdsim.Tool{Name: "bulk"}, 20_000)
	req := httptest.NewRequest(http.MethodGet, "/api/v1/approvals", nil)
	req.Header.Set("Authorization", "Bearer "+sim.Token())
	for b.Loop() {
		sim.Restore("bulk_0", 1)
		sim.ServeHTTP(&httptest.ResponseRecorder{}, req)
	}
}
