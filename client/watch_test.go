package client_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestWatchPendingYieldsEachRequestOnce(t *testing.T) {
	t.Parallel()
	second, denied := row("a1", "a2"), row("pending", "denied")
	failedGrant := row(`"decidedBy":null`, `"decidedBy":"flintd"`)
	c := serve(t, inTurn(
		approvals(goodRow, row("a1", "old", "pending", "approved")),
		"",
		approvals(goodRow),
		approvals(failedGrant, second, "1"),
		approvals(failedGrant, second, "1"),
		approvals(denied, second),
		approvals(goodRow, second, row("a1", "last")),
	))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	for row, err := range c.WatchPending(ctx, time.Millisecond) {
		if err != nil {
			row.ID = "error"
		}
		if got = append(got, row.ID); row.ID == "last" {
			cancel()
		}
	}
	if diff := cmp.Diff([]string{"a1", "error", "error", "a2", "a1", "last"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWatchToolsYieldsEachChange(t *testing.T) {
	t.Parallel()
	const a, b = `{"name":"a","parameters":{}}`, `{"name":"b","parameters":{}}`
	c := serve(t, inTurn(
		`{"tools":[]}`,
		`{"tools":[]}`,
		`{"tools":[`+a+`,`+b+`]}`,
		"",
		`{"tools":[`+b+`,`+a+`]}`,
		`{"tools":[{"name":"b","parameters":{"type":"object"}},{"name":"last"}]}`,
	))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	for change, err := range c.WatchTools(ctx, time.Millisecond) {
		got = append(got, fmt.Sprint(len(change.Tools), change.Added, change.Changed, change.Removed, err != nil))
		if len(change.Removed) > 0 {
			break
		}
	}
	want := []string{"0 [] [] [] false", "2 [a b] [] [] false", "0 [] [] [] true", "2 [last] [b] [a] false"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
