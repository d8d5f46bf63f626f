package mcp

import (
	"bytes"
	"net/http"

	"github.com/flint-operator/flint-operator/internal/gateway/front"
)

// eventStream is an answer in server-sent events, which begins with the first.
type eventStream struct {
	*front.Request
	open bool
}

// send writes the parts of a JSON message, or for none a comment.
func (s *eventStream) send(message ...[]byte) error {
	if !s.open {
		s.open = true
		s.Response.Header().Set("Content-Type", "text/event-stream")
		s.Response.Header().Set("Cache-Control", "no-cache")
		s.Response.Header().Set("X-Accel-Buffering", "no")
		s.WriteHeader(http.StatusOK)
	}
	s.ExtendWriteDeadline()
	// A failed write shows in Flush.
	if message == nil {
		_, _ = s.Response.Write([]byte(":\n\n"))
		return s.Flush()
	}
	_, _ = s.Response.Write([]byte("event: message\ndata: "))
	// In JSON a line break is only ever white space. Here it would end the event.
	for _, part := range message {
		for line := range bytes.SplitSeq(part, []byte("\n")) {
			for piece := range bytes.SplitSeq(line, []byte("\r")) {
				_, _ = s.Response.Write(piece)
			}
		}
	}
	_, _ = s.Response.Write([]byte("\n\n"))
	return s.Flush()
}
