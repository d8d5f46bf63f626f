package mcp

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/flint-operator/flint-operator/internal/gateway/front"
)

func recordedStream() (*eventStream, *httptest.ResponseRecorder) {
	recorder := httptest.NewRecorder()
	request := front.NewRequest(front.NewReplica(), recorder, httptest.NewRequest(http.MethodPost, "/mcp", nil))
	return &eventStream{Request: request}, recorder
}

func TestLineBreaksInAMessageDoNotEndItsEvent(t *testing.T) {
	stream, recorder := recordedStream()
	if err := stream.send([]byte("\n{\"a\":\r\n\r\n\"é\\n\",\r"), nil, []byte("\"b\":\r1\n\n}\n")); err != nil {
		t.Fatal(err)
	}
	if got, want := recorder.Body.String(), "event: message\ndata: {\"a\":\"é\\n\",\"b\":1}\n\n"; got != want {
		t.Errorf("the stream has %q, not %q", got, want)
	}
}

func BenchmarkEvent(b *testing.B) {
	stream, recorder := recordedStream()
	message := bytes.Repeat([]byte("a"), 1<<20)
	b.SetBytes(int64(len(message)))
	for b.Loop() {
		recorder.Body.Reset()
		if err := stream.send(message); err != nil {
			b.Fatal(err)
		}
	}
}
