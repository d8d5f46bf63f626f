//go:build linux

package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/flint-operator/flint-operator/internal/host"
	"github.com/flint-operator/flint-operator/internal/host/mcphost"
	"github.com/flint-operator/flint-operator/internal/relay/wire"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// stderrTail leaves room in a wire.Fault for the words around it.
const stderrTail = 2 << 10

// Check starts one process and has it say what it offers, so that a broken or stale
// image never turns ready. What is wrong with the tool comes as a *wire.Fault.
func (r *Relay) Check(ctx context.Context) error {
	var describe func(context.Context, *process) ([]wire.Tool, error)
	switch program := r.opts.Command[0]; r.opts.Protocol {
	case "Flow":
		describe = r.describeFlow
	case "MCP":
		describe = describeMCP
	case "Raw":
		if _, err := exec.LookPath(program); err != nil {
			return startFault(program, err)
		}
		return nil
	default:
		return fmt.Errorf("the protocol %q is none of Flow, MCP and Raw", r.opts.Protocol)
	}
	var stderr tail
	p, fault := r.children.start(r.opts.Command, io.MultiWriter(&stderr, r.opts.Stderr))
	if fault != nil {
		return fault
	}
	defer p.Close()
	ctx, cancel := context.WithTimeout(ctx, r.opts.StartTimeout)
	defer cancel()
	var err error
	if r.tools, err = describe(ctx, p); err == nil {
		return nil
	}
	timedOut := ctx.Err() != nil
	p.Close()
	<-p.exited
	switch {
	case errors.As(err, new(*host.StaleError)):
		return wire.Faultf(wire.StaleDeclarations, "%v", err)
	case timedOut:
		return wire.Faultf(wire.NoAnswer, "the tool did not answer as a %s process within %s; check spec.protocol, "+
			"and that the command serves on standard input and output%s", r.opts.Protocol, r.opts.StartTimeout, stderr.quote())
	case errors.Is(err, host.ErrClosed):
		return wire.Faultf(wire.Crashed, "the tool ended (%s) before it listed its tools%s", p.cmd.ProcessState, stderr.quote())
	default:
		return wire.Faultf(wire.NoAnswer, "the tool did not answer as a %s process; check spec.protocol: %s%s",
			r.opts.Protocol, visible.Clip(err.Error(), 512), stderr.quote())
	}
}

func (r *Relay) describeFlow(ctx context.Context, p *process) (tools []wire.Tool, err error) {
	conn, err := host.Open(ctx, p, host.Options{Declarations: r.opts.Declarations})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	for _, tool := range conn.Tools() {
		tools = append(tools, wire.Tool{Name: tool.Identity})
	}
	return tools, nil
}

func describeMCP(ctx context.Context, p *process) (tools []wire.Tool, err error) {
	conn, err := mcphost.Open(ctx, p, mcphost.Options{})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	for _, tool := range conn.Tools() {
		tools = append(tools, wire.Tool{Name: tool.Name})
	}
	return tools, nil
}

// tail keeps the end of what is written to it.
type tail struct{ end []byte }

func (t *tail) Write(data []byte) (int, error) {
	t.end = append(t.end, data[max(0, len(data)-stderrTail):]...)
	t.end = t.end[max(0, len(t.end)-stderrTail):]
	return len(data), nil
}

// quote cuts again after escaping, which lengthens the text, so that the last line survives.
func (t *tail) quote() string {
	text := visible.Block(strings.TrimSpace(strings.ReplaceAll(string(t.end), "\r\n", "\n")))
	if text == "" {
		return "; it wrote nothing to stderr"
	}
	return "; its stderr ends:\n" + strings.ToValidUTF8(text[max(0, len(text)-stderrTail):], "")
}
