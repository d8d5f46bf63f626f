package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/flint-operator/flint-operator/internal/gateway/schema"
	"github.com/flint-operator/flint-operator/internal/host"
	"github.com/flint-operator/flint-operator/internal/host/mcphost"
)

// The causes of a NotRun that the Fleet decides. Arguments that fail the tool's
// schema have the cause host.ErrBadRequest.
var (
	ErrNotGranted = errors.New("the binding has no grant in force")
	ErrNoSuchTool = errors.New("the binding has no such tool")
	ErrBusy       = errors.New("every pod is busy")
	ErrNoPod      = errors.New("no pod is ready")
)

// Call is one call of a binding's tool.
type Call struct {
	// Name is the tool's name as callers know it.
	Name string
	// Args is a JSON object, which is not kept.
	Args []byte
	// Run groups calls for a Flow tool. It may be empty.
	Run string
	// Progress gets an MCP server's reports. It may be nil, and must not block.
	Progress func(mcphost.Progress)
}

// Call runs a tool on the least busy pod, within the binding's callTimeout. It
// moves a call to another pod only while no byte of it has been written. The
// Tool is nil if the call reached no pod.
func (b *Binding) Call(ctx context.Context, call Call) (*Tool, host.Outcome) {
	view := b.Current()
	if view.Object == nil {
		return nil, notRun(ErrNotGranted)
	}
	timeout := view.Object.Spec.Timeout()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var checked uint64
	check := func(tool *Tool) (err error) {
		if tool != nil && tool.signature != checked {
			checked, err = tool.signature, tool.arguments.Check(call.Args)
		}
		return err
	}
	// Bad arguments take no place in the queue.
	if err := check(view.Offer.named(call.Name)); err != nil {
		return nil, badArguments(err)
	}
	for {
		// A call sent at the last moment would turn a safe refusal into Unknown.
		slot := b.acquire(ctx, call.Name, min(timeout/2, maxWait))
		if slot.err != nil {
			return nil, notRun(slot.err)
		}
		if err := check(slot.tool); err != nil {
			b.release(slot)
			return nil, badArguments(err)
		}
		outcome := slot.process.call(ctx, slot.tool, call)
		b.release(slot)
		if outcome.Kind != host.NotRun || !errors.Is(outcome.Cause, host.ErrClosed) {
			return slot.tool, slot.tool.judge(outcome)
		}
		// A broken connection reads as open until its last replies are in.
		select {
		case <-slot.process.Done():
		case <-ctx.Done():
			return nil, outcome
		}
	}
}

// judge holds a value to the schema that the tool itself declared.
func (t *Tool) judge(outcome host.Outcome) host.Outcome {
	// The protocol has no codes, and this is how the Go toolkit words it.
	if outcome.Kind == host.NotRun && strings.HasPrefix(outcome.Reason, "invalid arguments") {
		return host.Refused(errors.New(outcome.Reason))
	}
	declared := t.values[outcome.Kind]
	if declared == nil {
		return outcome
	}
	// A value that cannot be checked is still the only record of a call that ran.
	if err := declared.Check(outcome.Value); err != nil && !errors.Is(err, schema.ErrLimit) && !errors.Is(err, schema.ErrUnusable) {
		return host.Unreadable(fmt.Errorf("it does not fit the tool's own schema: %w", err))
	}
	return outcome
}

func notRun(cause error) host.Outcome {
	return host.Outcome{Kind: host.NotRun, Reason: cause.Error(), Cause: cause}
}

func badArguments(err error) host.Outcome {
	if errors.Is(err, schema.ErrUnusable) {
		return notRun(fmt.Errorf("the tool's author must mend its parameters: %w", err))
	}
	return host.Refused(fmt.Errorf("the arguments do not fit the tool's parameters: %w", err))
}
