package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/envelope"
	"github.com/flint-operator/flint-operator/internal/gateway/upstream"
	"github.com/flint-operator/flint-operator/internal/host/mcphost"
)

// maxUnsentProgress is how many reports wait for a slow client before some are dropped.
const maxUnsentProgress = 32

// callMCP answers with plain JSON, unless progress comes before the result.
func (q *request) callMCP(m *mcpMessage) {
	if m.Params.Name == "" {
		q.write(http.StatusOK, envelope.AppendError(nil, m.ID, codeInvalidParams, "tools/call needs the name of a tool"))
		return
	}
	ctx, done := q.cancellable(m.ID)
	defer done()
	c := call{via: "mcp", name: client.ImportName(m.Params.Name), args: m.Params.Arguments, session: q.r.Header.Get(sessionHeader)}
	events := eventStream{request: q}

	var r result
	if token := m.Params.Meta.ProgressToken; isID(token) && q.takesEvents() {
		r = q.callWithProgress(ctx, c, token, &events)
	} else {
		r = q.call(ctx, c)
	}
	if errors.Is(context.Cause(ctx), errCancelled) && q.takesEvents() {
		// A cancelled request gets no response, which only a stream can give.
		_ = events.send(nil)
		return
	}
	out := envelope.NewLine()
	defer out.Release()
	out.B = append(append(append(out.B, `{"jsonrpc":"2.0","id":`...), m.ID...), `,"result":`...)
	out.B = append(appendMCPResult(out.B, r), '}')
	if events.open {
		_ = events.send(out.B)
	} else {
		q.write(http.StatusOK, out.B)
	}
}

func (q *request) takesEvents() bool {
	return strings.Contains(q.r.Header.Get("Accept"), "text/event-stream")
}

func (q *request) callWithProgress(ctx context.Context, c call, token jsontext.Value, events *eventStream) (r result) {
	reports, sent := make(chan mcphost.Progress, maxUnsentProgress), make(chan struct{})
	c.progress = func(p mcphost.Progress) {
		select {
		case reports <- p:
		default:
		}
	}
	go func() {
		defer close(sent)
		for p := range reports {
			// A client that has gone ends the call through ctx.
			_ = events.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,%s}`, token, marshal(p)[1:]))
		}
	}()
	defer func() {
		close(reports)
		<-sent
	}()
	return q.call(ctx, c)
}

// appendMCPResult appends a CallToolResult in flintd's MCP format. A value is
// written by hand, since client.MCPResult would be copied and checked twice more.
func appendMCPResult(dst []byte, r result) []byte {
	if r.native {
		return append(dst, r.value...)
	}
	if r.refusal == nil && r.relayed.Body != nil {
		var answer struct {
			Call struct {
				Result span `json:"result"`
			} `json:"call"`
		}
		if json.Unmarshal(r.relayed.Body, &answer, upstream.Lenient) != nil || answer.Call.Result == nil {
			r.refusal = unanswered(errors.New("the daemon's answer has no result"))
		}
		r.value = jsontext.Value(answer.Call.Result)
	}
	if r.refusal != nil {
		return append(dst, marshal(client.NewMCPResult(nil, r.refusal))...)
	}
	dst = append(envelope.AppendQuote(append(dst, `{"content":[{"type":"text","text":`...), []byte(r.value)), "}]"...)
	if r.value.Kind() == '{' {
		dst = append(append(dst, `,"structuredContent":`...), r.value...)
	}
	return append(dst, '}')
}

// eventStream is an answer in server-sent events, which begins with the first.
type eventStream struct {
	*request
	open bool
}

// send writes a JSON message, or for nil a comment.
func (s *eventStream) send(message []byte) error {
	if !s.open {
		s.open = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-cache")
		s.w.Header().Set("X-Accel-Buffering", "no")
		s.begin(http.StatusOK)
	}
	_ = s.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	// A failed write shows in Flush.
	if message == nil {
		_, _ = s.w.Write([]byte(":\n\n"))
		return s.control.Flush()
	}
	_, _ = s.w.Write([]byte("event: message\ndata: "))
	// In JSON a line break is only ever white space. Here it would end the event.
	for part := range bytes.FieldsFuncSeq(message, func(r rune) bool { return r == '\n' || r == '\r' }) {
		_, _ = s.w.Write(part)
	}
	_, _ = s.w.Write([]byte("\n\n"))
	return s.control.Flush()
}
