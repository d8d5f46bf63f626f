package contract

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

func TestAToolIsRefusedUntilApprovedAndOnceDenied(t *testing.T) {
	d := anyDaemon(t)
	host := newHost(t)
	row := d.pending(host.body())
	_, err := d.call(row.Tool, `{}`)
	refusal := refusalOf(t, err, client.CodeAwaitingApproval)
	equal(t, "details", []string{refusal.Detail("name"), refusal.Detail("approval"), refusal.Detail("status")}, []string{row.Tool, row.ID, "pending"})
	equal(t, "fetches before the grant", host.hits.Load(), 0)

	equal(t, "status", d.approve(row.ID, "").Status, client.ApprovalApproved)
	equal(t, "fetches by the Examples", host.hits.Load(), 1)
	d.wantOK(row.Tool)

	d.deny(row.ID, "use the cache instead")
	_, err = d.call(row.Tool, `{}`)
	contains(t, "the refusal", refusalOf(t, err, client.CodeAwaitingApproval).Message, "use the cache instead")

	equal(t, "status after approving a denied row", d.approve(row.ID, "").Status, client.ApprovalApproved)
	equal(t, "fetches by two grants and a call", host.hits.Load(), 3)
}

func TestASlowGrantOutlivesItsCallerAndHoldsTheQueueButNotTheList(t *testing.T) {
	d := anyDaemon(t)
	host := newHost(t)
	row, other := d.pending(host.body()), d.pending(`return "ok"`)
	release := host.hold(t)

	ctx, hangUp := context.WithCancel(d.ctx)
	defer hangUp()
	gone := make(chan error, 1)
	go func() {
		_, err := d.Approve(ctx, row.ID, "slow")
		gone <- err
	}()
	eventually(t, "the Examples run", func() bool { return host.hits.Load() == 1 })
	hangUp()
	wantCode(t, <-gone, client.CodeTransportFailed)
	equal(t, "status meanwhile", d.row(row.Tool).Status, client.ApprovalPending)

	for what, ask := range map[string]func(context.Context) error{
		"a read": func(ctx context.Context) error {
			_, err := d.ReadTool(ctx, other.Tool, client.ReadOptions{})
			return err
		},
		"a denial": func(ctx context.Context) error {
			_, err := d.Deny(ctx, other.ID, "")
			return err
		},
	} {
		brief, cancel := context.WithTimeout(d.ctx, 200*time.Millisecond)
		if err := ask(brief); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s did not wait behind the grant: %v", what, err)
		}
		cancel()
	}

	release()
	tool, err := d.ReadTool(d.ctx, row.Tool, client.ReadOptions{})
	d.check(err)
	equal(t, "status that a read sees after the grant", tool.Approval.Status, client.ApprovalApproved)
}

func TestAFailedGrantIsAnAnswerAndLeavesTheRowPending(t *testing.T) {
	d := anyDaemon(t)
	host := newHost(t)
	host.reply.Store("out of order")
	row := d.pending(host.body())
	d.deny(row.ID, "no")

	decision := d.approve(row.ID, "yes")
	equal(t, "status", decision.Status, client.ApprovalPending)
	equal(t, "decidedBy", decision.DecidedBy, "flintd")
	if decision.Note == "" || decision.Note == "yes" || decision.Message == "" {
		t.Errorf("the note is %q and the message %q; want the reason in both", decision.Note, decision.Message)
	}
	equal(t, "the listed row", d.row(row.Tool), decision.Approval)
}

func TestTheReasonForAFailedGrantIsNotCut(t *testing.T) {
	d := standIn(t, flintdsim.Options{})
	host := newHost(t)
	long := strings.Repeat("x", 10_000)
	host.reply.Store(long)
	contains(t, "note", string(d.approve(d.pending(host.body()).ID, "").Note), long)
}

func TestApprovingAnOvertakenRowIsNotFoundUnlessItIsApproved(t *testing.T) {
	d := anyDaemon(t)
	approved := d.pending(`return "ok"`)
	d.approve(approved.ID, "")
	overtaken := d.edit(approved.Tool)
	live := d.edit(approved.Tool)

	_, err := d.Approve(d.ctx, overtaken.ID, "")
	wantCode(t, err, client.CodeNotFound)
	equal(t, "the old grant", d.approve(approved.ID, "").Status, client.ApprovalApproved)
	equal(t, "the live row", d.row(live.Tool), live)
}

func TestApprovingAgainRunsNothingAndRewritesTheNoteAndTime(t *testing.T) {
	d := anyDaemon(t)
	host := newHost(t)
	row := d.pending(host.body())
	first := d.approve(row.ID, "first")
	eventually(t, "the time is rewritten", func() bool { return d.approve(row.ID, "second").DecidedAt != first.DecidedAt })
	equal(t, "note", d.row(row.Tool).Note, "second")
	equal(t, "fetches", host.hits.Load(), 1)
}

func TestAGrantPromotesAVerifiedToolIfThereIsRoom(t *testing.T) {
	d := standIn(t, flintdsim.Options{})
	row := d.pending(`return "ok"`)
	offered := func() bool {
		tools, err := d.Tools(d.ctx)
		d.check(err)
		return slices.ContainsFunc(tools, func(tool client.Tool) bool { return tool.Name == row.Tool })
	}
	d.sim.Verify(row.Tool)
	d.sim.FillActiveCap(true)
	equal(t, "promotion at the cap", d.approve(row.ID, "").Promotion, client.PromotionBlocked)
	equal(t, "offered", offered(), false)
	d.wantOK(row.Tool)

	d.sim.FillActiveCap(false)
	equal(t, "promotion on a repeat", d.approve(row.ID, "").Promotion, client.PromotionPromoted)
	equal(t, "offered", offered(), true)
	equal(t, "promotion of an Active Tool", d.approve(row.ID, "").Promotion, client.PromotionUnchanged)
}

func TestOnlyTheNoteSaysWhoDecided(t *testing.T) {
	d := anyDaemon(t)
	row := d.pending(`return "ok"`)
	decision := d.deny(row.ID, strings.Repeat("n", 2000))
	equal(t, "decidedBy", decision.DecidedBy, "operator")
	equal(t, "bytes of the note", len(decision.Note), 1024)
	equal(t, "a note left out", d.deny(row.ID, "").Note, "")
}

func TestAnyToolMayCallAnApprovedOne(t *testing.T) {
	d := anyDaemon(t)
	row := d.pending(newHost(t).body())
	d.approve(row.ID, "")
	caller := d.create(d.spec(fmt.Sprintf("return await ctx.callTool(%q, {})", row.Tool), nil), client.Meta{})
	d.wantOK(caller.Name)

	d.deny(row.ID, "")
	if result, err := d.call(caller.Name, `{}`); err == nil {
		t.Errorf("a denied Tool answered %s through another", result)
	}
}
