package daemon

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/approval"
)

// Once its row and its request are gone, a name is never reconciled with this Link again.
func TestANameThatGoesWhileItWaitsHoldsUpNoGrant(t *testing.T) {
	l := idleLink()
	l.lanes = map[string]*lane{}
	pending, name := listed("1", client.ApprovalPending)
	l.apply([]client.Approval{pending}, nil, 0)
	begin := func(name string) bool {
		l.entry(name).library = pending.Library
		return l.Begin(name, l.View(name, nil), approval.Approve)
	}
	if !begin("first") || begin(name) {
		t.Fatal("the second grant does not wait for the first")
	}
	l.apply(nil, nil, 0)
	l.Done(name, l.View(name, nil))
	l.Done("first", l.View("first", nil))
	if !begin("later") {
		t.Errorf("a later grant waits behind %v", l.lanes[pending.Library].turns)
	}
}

func TestADenialDoesNotWaitOutAGrantsBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := idleLink()
		l.ctx, l.lanes = t.Context(), map[string]*lane{}
		pending, name := listed("1", client.ApprovalPending)
		l.apply([]client.Approval{pending}, nil, 0)
		fail := func(action approval.Action) {
			l.mu.Lock()
			l.start(name, l.entry(name), action, time.Minute, func(context.Context) func() error {
				return func() error { return errors.New("no") }
			})
			l.mu.Unlock()
			synctest.Wait()
		}
		begin := func(action approval.Action) bool { return l.Begin(name, l.View(name, nil), action) }

		if fail(approval.Settle); begin(approval.Settle) {
			t.Error("a failed step is tried again at once")
		}
		if !begin(approval.Revoke) {
			t.Error("the revocation waits")
		}
		if fail(approval.Revoke); begin(approval.Revoke) {
			t.Error("a failed revocation is tried again at once")
		}
	})
}
