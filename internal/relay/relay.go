//go:build linux

// Package relay is the first process of a tool pod. It checks the tool once, then
// gives each connection a fresh tool process and copies bytes between the two.
//
// It knows no protocol once it is ready, so whatever a tool writes arrives unchanged.
package relay

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/flint-operator/flint-operator/internal/listing"
	"github.com/flint-operator/flint-operator/internal/pki"
	"github.com/flint-operator/flint-operator/internal/relay/wire"
)

// The defaults of Options.
const (
	DefaultMaxProcesses = 64
	DefaultStartTimeout = 2 * time.Minute
	DefaultDrainTimeout = 35 * time.Second
)

const handshakeTimeout = 10 * time.Second

// Options describe the tool and its limits.
type Options struct {
	// Command is the program and its arguments.
	Command []string
	// Protocol is Flow, MCP or Raw, and decides how the tool is checked.
	Protocol string
	// Declarations must all be served by a Flow tool.
	Declarations []listing.Declaration
	// Identity holds the binding's certificate.
	Identity *pki.Identity

	// MaxProcesses bounds the tool processes that run at once.
	MaxProcesses int
	// StartTimeout bounds the check.
	StartTimeout time.Duration
	// DrainTimeout is how long open connections may last once Serve is told to stop.
	DrainTimeout time.Duration

	// Stderr gets the processes' standard error. The default is this process's.
	Stderr io.Writer
	// Log defaults to slog.Default.
	Log *slog.Logger
}

// Relay runs one tool's processes.
type Relay struct {
	opts     Options
	children children
	slots    chan struct{}
	tools    []wire.Tool
}

// New returns a Relay that has started nothing. Call Check, then Serve.
func New(opts Options) *Relay {
	opts.MaxProcesses = cmp.Or(opts.MaxProcesses, DefaultMaxProcesses)
	opts.StartTimeout = cmp.Or(opts.StartTimeout, DefaultStartTimeout)
	opts.DrainTimeout = cmp.Or(opts.DrainTimeout, DefaultDrainTimeout)
	opts.Stderr = cmp.Or[io.Writer](opts.Stderr, os.Stderr)
	opts.Log = cmp.Or(opts.Log, slog.Default())
	return &Relay{opts: opts, slots: make(chan struct{}, opts.MaxProcesses)}
}

// Serve accepts connections until ctx ends, and then drains. It ends no open
// connection before DrainTimeout, so a client that has yet to learn of the
// shutdown loses no call. It returns when every process is gone.
func (r *Relay) Serve(ctx context.Context, listener net.Listener) {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	grace, endGrace := context.WithCancel(context.WithoutCancel(ctx))
	defer endGrace()
	var sessions sync.WaitGroup
	wire.Accept(listener, func(conn net.Conn) {
		sessions.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(grace, func() { conn.Close() })()
			r.handle(conn)
		})
	})
	r.opts.Log.Info("Draining", "processes", len(r.slots), "timeout", r.opts.DrainTimeout)
	defer time.AfterFunc(r.opts.DrainTimeout, endGrace).Stop()
	sessions.Wait()
	r.children.wait()
}

func (r *Relay) handle(raw net.Conn) {
	config := r.opts.Identity.RelayServer()
	config.NextProtos = []string{wire.Stream, wire.Report}
	conn := tls.Server(wire.NewSocket(raw), config)
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	if err := conn.Handshake(); err != nil {
		// The kubelet's probe connects and hangs up every second.
		if !errors.Is(err, io.EOF) && !isReset(err) {
			r.opts.Log.Warn("Refused a connection", "from", raw.RemoteAddr(), "cause", err)
		}
		return
	}
	switch conn.ConnectionState().NegotiatedProtocol {
	case wire.Report:
		greet(conn, wire.Greeting{Tools: r.tools})
	case wire.Stream:
		r.stream(conn)
	}
}

func (r *Relay) stream(conn *tls.Conn) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	default:
		greet(conn, wire.Greeting{Fault: wire.Faultf(wire.Busy,
			"this pod already runs %d tool processes; close some streams, or raise spec.replicas", cap(r.slots))})
		return
	}
	p, fault := r.children.start(r.opts.Command, r.opts.Stderr)
	greet(conn, wire.Greeting{Fault: fault})
	if fault != nil {
		r.opts.Log.Error("Cannot start the tool", "cause", fault.Message)
		return
	}
	_ = conn.SetDeadline(time.Time{})
	pump(conn, p)
	if !p.cmd.ProcessState.Success() {
		r.opts.Log.Warn("A tool process ended", "pid", p.cmd.Process.Pid, "status", p.cmd.ProcessState.String())
	}
}

// greet ignores a failed write: the next read finds the client gone.
func greet(conn io.Writer, greeting wire.Greeting) { _ = json.NewEncoder(conn).Encode(greeting) }
