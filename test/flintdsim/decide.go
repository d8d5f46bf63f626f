package flintdsim

import (
	"fmt"
	"strings"
	"time"

	"github.com/flint-operator/flint-operator/client"
)

const maxNote = 1024

func (d *Daemon) serveDecision(verb Verb) func(request) (any, error) {
	return func(r request) (any, error) {
		var body struct{ Note string }
		if err := decode(r.body, &body); err != nil {
			return nil, err
		}
		entry := &Decision{Time: r.received, Verb: verb, RowID: r.PathValue("id"), Note: body.Note}
		decision, err := d.decide(entry)

		d.mu.Lock()
		defer d.mu.Unlock()
		entry.Done, entry.Status = time.Now(), decision.Status
		if d.faults.answersToLose > 0 {
			d.faults.answersToLose--
			entry.Lost = true
			dropConnection()
		}
		return decision, err
	}
}

// decide enters a decision in the record, waits for its turn and carries it out.
func (d *Daemon) decide(entry *Decision) (client.Decision, error) {
	notFound := client.Errorf(client.CodeNotFound, "there is no Approval %q, or its Tool has changed since", entry.RowID)
	d.mu.Lock()
	d.record.decisions = append(d.record.decisions, entry)
	r := d.index.byID[entry.RowID]
	if r != nil {
		entry.Key = KeyOf(r.Approval)
	}
	d.mu.Unlock()
	if r == nil {
		return client.Decision{}, notFound
	}

	defer d.takeTurn(r.tool.library)()
	d.mu.Lock()
	defer d.mu.Unlock()
	note := strings.ToValidUTF8(entry.Note[:min(len(entry.Note), maxNote)], "")
	switch {
	case d.index.byID[r.ID] != r:
		return client.Decision{}, notFound
	case entry.Verb == Deny:
		d.index.decide(r, client.ApprovalDenied, "operator", note)
		return client.Decision{Approval: r.Approval, Promotion: client.PromotionUnchanged}, nil
	case r.Status == client.ApprovalApproved:
		return d.grant(r, note), nil
	case !r.isLive():
		return client.Decision{}, notFound
	}

	failure := d.tryGrant(r, entry.Note)
	if d.index.byID[r.ID] != r {
		// Only a restart drops a row in mid-grant, and it takes the connection with it.
		entry.Done, entry.Lost = time.Now(), true
		dropConnection()
	}
	if failure != "" {
		d.index.decide(r, client.ApprovalPending, "flintd", failure)
		return client.Decision{Approval: r.Approval, Promotion: client.PromotionUnchanged, Message: r.Note}, nil
	}
	return d.grant(r, note), nil
}

func (d *Daemon) grant(r *row, note string) client.Decision {
	d.index.decide(r, client.ApprovalApproved, "operator", note)
	decision := client.Decision{Approval: r.Approval, Promotion: client.PromotionUnchanged}
	if r.isLive() {
		decision.Promotion = d.promote(r.tool)
	}
	if decision.Promotion == client.PromotionBlocked {
		decision.Message = "the Tool is granted, and stays Verified because the Active cap is full"
	}
	return decision
}

// tryGrant runs a live row's Examples with its Manifest in force, and returns
// why they failed, if they did. d.mu is held, and is released meanwhile.
func (d *Daemon) tryGrant(r *row, note string) (failure string) {
	run := &Run{Time: time.Now(), RowID: r.ID, Key: KeyOf(r.Approval), Note: note}
	d.record.runs = append(d.record.runs, run)
	c, delay := r.tool.current().content, d.faults.examplesTake

	var err error
	func() {
		d.mu.Unlock()
		defer d.mu.Lock()
		d.await(&d.examples, nil)
		d.pause(delay)
		err = d.runExamples(r.Tool, c, client.Meta{})
	}()

	if reason, ok := d.faults.failing[r.Tool]; ok {
		err = client.Errorf(client.CodeExampleFailed, "Example 1 failed: %s", reason)
	}
	if err != nil {
		failure = fmt.Sprintf("the Examples failed with the Manifest in force: %s", asRefusal(err).Message)
	}
	run.Done, run.Failure = time.Now(), failure
	return failure
}
