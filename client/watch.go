package client

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"time"
)

// WatchPending yields each Approval that is pending now, and then each that
// becomes so, once. It polls every interval, or every second if that is not positive.
//
// A failed poll yields its error and the watch goes on, so the loop decides
// whether to break. The watch ends without an error when ctx does.
func (c *Client) WatchPending(ctx context.Context, interval time.Duration) iter.Seq2[Approval, error] {
	return func(yield func(Approval, error) bool) {
		poller, seen := c.ApprovalPoller(), map[string]bool{}
		for range ticks(ctx, interval) {
			rows, changed, err := poller.Poll(ctx)
			if ctx.Err() != nil {
				return
			}
			// The same malformed rows are reported once, and a failure every time.
			if err != nil && (changed || rows == nil) && !yield(Approval{}, err) {
				return
			}
			if !changed {
				continue
			}
			pending := make(map[string]bool, len(seen))
			for _, row := range rows {
				if row.Status != ApprovalPending {
					continue
				}
				pending[row.ID] = true
				if !seen[row.ID] && (ctx.Err() != nil || !yield(row, nil)) {
					return
				}
			}
			seen = pending
		}
	}
}

// ToolChange is how the tool list differs from the last one.
type ToolChange struct {
	// Tools is the whole list.
	Tools []Tool
	// Added, Changed and Removed hold names. A Tool has changed when its
	// description or a schema has.
	Added, Changed, Removed []string
}

// WatchTools yields the tool list, all of it as added, and then each change to
// it. A new order is no change. It polls, fails and ends like [Client.WatchPending].
func (c *Client) WatchTools(ctx context.Context, interval time.Duration) iter.Seq2[ToolChange, error] {
	return func(yield func(ToolChange, error) bool) {
		var last []Tool
		for range ticks(ctx, interval) {
			tools, err := c.Tools(ctx)
			if ctx.Err() != nil || err != nil && !yield(ToolChange{}, err) {
				return
			}
			if err != nil {
				continue
			}
			change := compareTools(last, tools)
			first := last == nil
			last = slices.Clone(tools)
			if (first || len(change.Added)+len(change.Changed)+len(change.Removed) > 0) && !yield(change, nil) {
				return
			}
		}
	}
}

func compareTools(before, after []Tool) ToolChange {
	change := ToolChange{Tools: after}
	left := make(map[string]Tool, len(before))
	for _, tool := range before {
		left[tool.Name] = tool
	}
	for _, tool := range after {
		switch old, known := left[tool.Name]; {
		case !known:
			change.Added = append(change.Added, tool.Name)
		case old.Description != tool.Description || !bytes.Equal(old.Parameters, tool.Parameters) || !bytes.Equal(old.Result, tool.Result):
			change.Changed = append(change.Changed, tool.Name)
		}
		delete(left, tool.Name)
	}
	for _, tool := range before {
		if _, gone := left[tool.Name]; gone {
			change.Removed = append(change.Removed, tool.Name)
		}
	}
	return change
}

// ticks yields at once, and then every interval until ctx ends.
func ticks(ctx context.Context, interval time.Duration) func(yield func() bool) {
	if interval <= 0 {
		interval = time.Second
	}
	return func(yield func() bool) {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for yield() {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
		}
	}
}
