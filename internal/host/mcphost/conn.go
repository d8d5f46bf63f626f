// Package mcphost calls the tools of an MCP server over any byte stream, with
// the outcomes of package host. Results stay the bytes that the server wrote.
package mcphost

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/flint-operator/flint-operator/internal/envelope"
	"github.com/flint-operator/flint-operator/internal/host"
	"github.com/flint-operator/flint-operator/internal/version"
)

// handshakeVersion is the last revision of MCP that has a handshake. Whichever
// one a server picks in return will do, since all of them call tools alike.
const handshakeVersion = "2025-11-25"

// Options adjust Open.
type Options struct {
	// MaxLine limits a message in either direction; 0 means envelope.MaxLine.
	MaxLine int
	// ToolsChanged is called when Tools has a new list, at any time from Open on.
	ToolsChanged func()
}

// Request is one call.
type Request struct {
	// Tool is the server's name for the tool.
	Tool string
	// Args is a JSON object in any layout; empty means {}. Call does not keep it.
	Args []byte
	// Progress gets the server's reports until Call returns. It must not block.
	Progress func(Progress)
}

// Progress is how far a call has come.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitzero"`
	Message  string  `json:"message,omitzero"`
}

// Conn is an initialized MCP server. It is safe for concurrent use.
type Conn struct {
	*host.Link
	tools   atomic.Pointer[[]Tool]
	stale   chan struct{}
	answers *rate.Limiter

	mu       sync.Mutex
	watchers map[uint64]func(Progress)
}

// Open takes over stream, makes the handshake and lists the tools. ctx bounds
// only that. On an error the stream has been closed.
func Open(ctx context.Context, stream io.ReadWriteCloser, opts Options) (*Conn, error) {
	c := &Conn{
		Link:     host.NewLink(stream, opts.MaxLine),
		stale:    make(chan struct{}, 1),
		answers:  rate.NewLimiter(maxAnswersPerSecond, maxAnswersPerSecond),
		watchers: map[uint64]func(Progress){},
	}
	c.Listen(c.receive)
	if err := c.initialize(ctx); err != nil {
		_ = c.Close()
		return nil, err
	}
	go c.followChanges(opts.ToolsChanged)
	return c, nil
}

// Call runs a tool. The Value of Ok and of Failed (the server set isError) is
// the whole CallToolResult. When ctx ends it returns at once and tells the
// server to cancel.
func (c *Conn) Call(ctx context.Context, req Request) host.Outcome {
	id := c.NextID()
	line := beginRequest(id, "tools/call")
	line.B = envelope.AppendQuote(append(line.B, `{"name":`...), req.Tool)
	if len(req.Args) == 0 {
		req.Args = []byte("{}")
	}
	var err error
	if line.B, err = envelope.AppendValue(append(line.B, `,"arguments":`...), req.Args); err != nil {
		line.Release()
		return host.Refused(fmt.Errorf("the arguments are not valid JSON: %w", err))
	}
	if req.Progress != nil {
		line.B = append(strconv.AppendUint(append(line.B, `,"_meta":{"progressToken":`...), id, 10), '}')
		c.watch(id, req.Progress)
		defer c.watch(id, nil)
	}
	line.B = append(line.B, "}}"...)

	outcome := c.Exchange(ctx, id, line)
	if outcome.Kind == host.Unknown && outcome.Cause != nil {
		c.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id))
	}
	return judge(outcome)
}

func (c *Conn) initialize(ctx context.Context) error {
	params := fmt.Appendf(nil, `{"protocolVersion":%q,"capabilities":{},"clientInfo":{"name":"flint-operator","version":%q}}`,
		handshakeVersion, version.String())
	var server struct {
		ProtocolVersion string `json:"protocolVersion"`
		Capabilities    struct {
			Tools *struct{} `json:"tools"`
		} `json:"capabilities"`
	}
	if _, err := c.request(ctx, "initialize", params, &server); err != nil {
		return fmt.Errorf("%w; check that the command is an MCP server on standard input and output", err)
	}
	c.send([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	if server.Capabilities.Tools == nil {
		c.tools.Store(new([]Tool))
		return nil
	}
	return c.list(ctx)
}

// request decodes the answer into result, and returns its size.
func (c *Conn) request(ctx context.Context, method string, params []byte, result any) (int, error) {
	id := c.NextID()
	line := beginRequest(id, method)
	line.B = append(append(line.B, params...), '}')
	outcome := c.Exchange(ctx, id, line)
	switch {
	case outcome.Cause != nil:
		return 0, fmt.Errorf("the process did not answer %s: %w", method, outcome.Cause)
	case outcome.Kind != host.Ok:
		return 0, fmt.Errorf("%s failed: %.300q", method, outcome.Reason)
	}
	if err := json.Unmarshal(outcome.Value, result); err != nil {
		return 0, fmt.Errorf("the answer to %s is unreadable: %w", method, err)
	}
	return len(outcome.Value), nil
}

func (c *Conn) send(message []byte) {
	line := envelope.NewLine()
	line.B = append(line.B, message...)
	c.Send(line)
}

// watch sets or, with nil, removes the receiver of a call's progress.
func (c *Conn) watch(id uint64, watcher func(Progress)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if watcher == nil {
		delete(c.watchers, id)
	} else {
		c.watchers[id] = watcher
	}
}

// beginRequest writes a request up to its params.
func beginRequest(id uint64, method string) *envelope.Line {
	line := envelope.NewLine()
	line.B = strconv.AppendUint(append(line.B, `{"jsonrpc":"2.0","id":`...), id, 10)
	line.B = append(append(append(line.B, `,"method":"`...), method...), `","params":`...)
	return line
}
