package fleet

import (
	"context"
	"time"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/host"
	"github.com/flint-operator/flint-operator/internal/host/mcphost"
	"github.com/flint-operator/flint-operator/internal/relay/wire"
)

const (
	// MaxMessage bounds a call or a reply as it travels to or from a pod.
	MaxMessage = 64 << 20

	dialTimeout = 5 * time.Second
	// startTimeout is what the relay's own check allows a process by default.
	startTimeout  = 2 * time.Minute
	settleTimeout = 5 * time.Second

	minRedial, maxRedial = 20 * time.Millisecond, 2 * time.Second
)

// pod keeps a process running in one Pod. The Binding's lock guards its fields.
type pod struct {
	Pod
	stop context.CancelFunc
	// leaving is set once the Pod takes no new calls.
	leaving bool
	// tried is set once the first attempt to connect has ended.
	tried bool
	// fault is why the last attempt or connection failed.
	fault error
	busy  int

	// These are nil while there is no connection.
	process *process
	offer   *Offer
}

func (p *pod) open() bool { return !p.leaving && p.process != nil && p.process.Err() == nil }

// process is a connection to a tool process, of either protocol.
type process struct {
	*host.Link
	call  func(context.Context, *Tool, Call) host.Outcome
	tools func() []*Tool
	// relisted has a value when tools would give a new list.
	relisted chan struct{}
}

func (b *Binding) connect(ready Pod, version *v1alpha1.GrantedVersion) *pod {
	ctx, stop := context.WithCancel(context.Background())
	p := &pod{Pod: ready, stop: stop}
	b.fleet.running.Go(func() {
		for pause := minRedial; ; pause = min(2*pause, maxRedial) {
			began := time.Now()
			err := b.hold(ctx, p, version)
			if ctx.Err() != nil {
				return
			}
			b.change(func() { p.process, p.offer, p.tried, p.fault = nil, nil, true, err })
			if time.Since(began) > maxRedial {
				pause = minRedial
			}
			// A pod that stays broken is logged while the pause grows, and no longer.
			if pause < maxRedial {
				b.fleet.log.Info("No connection to a tool pod", "namespace", b.key.Namespace, "pod", p.Name, "cause", err)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
	})
	return p
}

// hold starts a process and offers it for calls until it or ctx ends.
func (b *Binding) hold(ctx context.Context, p *pod, version *v1alpha1.GrantedVersion) error {
	stream, err := b.dial(ctx, p.Pod)
	if err != nil {
		return err
	}
	process, err := start(ctx, stream, version.Protocol)
	if err != nil {
		return err
	}
	defer process.Close()
	for {
		offer := newOffer(b, version, process.tools())
		b.change(func() { p.process, p.offer, p.tried, p.fault = process, offer, true, nil })
		select {
		case <-process.relisted:
		case <-process.Done():
			return process.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *Binding) dial(ctx context.Context, to Pod) (*wire.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return wire.Dial(ctx, to.Address, b.fleet.identity.RelayClient(b.key.Namespace, b.key.Name))
}

func start(ctx context.Context, stream *wire.Conn, protocol v1alpha1.Protocol) (*process, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if protocol != v1alpha1.ProtocolMCP {
		conn, err := host.Open(ctx, stream, host.Options{MaxLine: MaxMessage})
		if err != nil {
			return nil, err
		}
		return &process{
			Link:  conn.Link,
			tools: func() []*Tool { return flowTools(conn.Tools()) },
			call: func(ctx context.Context, tool *Tool, call Call) host.Outcome {
				return conn.Call(ctx, host.Request{Tool: tool.Identity, Args: call.Args, Run: call.Run})
			},
		}, nil
	}
	relisted := make(chan struct{}, 1)
	conn, err := mcphost.Open(ctx, stream, mcphost.Options{MaxLine: MaxMessage, ToolsChanged: func() {
		select {
		case relisted <- struct{}{}:
		default:
		}
	}})
	if err != nil {
		return nil, err
	}
	return &process{
		Link:     conn.Link,
		relisted: relisted,
		tools:    func() []*Tool { return mcpTools(conn.Tools()) },
		call: func(ctx context.Context, tool *Tool, call Call) host.Outcome {
			return conn.Call(ctx, mcphost.Request{Tool: tool.Identity, Args: call.Args, Progress: call.Progress})
		},
	}, nil
}
