// Package scripted stands in for a model provider on loopback, so that an
// official SDK can run a whole turn with no key and no network.
package scripted

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/examples/agents/internal/cli"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// Provider answers each request with its next reply, and keeps the requests.
type Provider struct {
	*httptest.Server
	t        *testing.T
	mu       sync.Mutex
	requests []string
}

// Serve starts a provider that expects one request to path for each reply.
func Serve(t *testing.T, path string, replies ...string) *Provider {
	p := &Provider{t: t}
	p.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		defer p.mu.Unlock()
		if r.URL.Path != path || len(p.requests) == len(replies) {
			http.Error(w, "the script has no reply for "+r.URL.Path, http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, replies[len(p.requests)])
		p.requests = append(p.requests, string(body))
	}))
	t.Cleanup(p.Close)
	return p
}

// Expect checks the JSON at a gjson path in the nth request, counted from 0.
func (p *Provider) Expect(n int, path, wantJSON string) {
	p.t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	var want any
	if err := json.Unmarshal([]byte(wantJSON), &want); err != nil {
		p.t.Fatal(err)
	}
	if diff := cmp.Diff(want, gjson.Get(p.requests[n], path).Value()); diff != "" {
		p.t.Errorf("request %d at %s (-want +got):\n%s", n, path, diff)
	}
}

// Parameters is the schema of the Tool word_count.
const Parameters = `{"type":"object","properties":{"text":{"type":"string","maxLength":80},` +
	`"least":{"type":"integer","enum":[1,2]}},"required":["text"],"additionalProperties":false}`

// Task returns a task on a stand-in flintd with two Tools: word_count is Active,
// and weather awaits its approval.
func Task(t *testing.T) cli.Task {
	sim := flintdsim.Serve(t, flintdsim.Options{})
	sim.Create(flintdsim.Tool{Name: "weather"})
	_, err := sim.Client.CreateTool(t.Context(), client.ToolSpec{
		Name:        "word_count",
		Description: "Counts words.",
		Parameters:  json.RawMessage(Parameters),
		Source:      `return {words: args.text.split(" ").length}`,
		Examples:    []client.ToolExample{{Args: json.RawMessage(`{"text":"a"}`), Expected: json.RawMessage(`{"words":1}`)}},
	}, client.Meta{})
	if err != nil {
		t.Fatal(err)
	}
	sim.Verify("word_count")
	return cli.Task{Flint: sim.Client, Model: "scripted", Prompt: "Count the words, and get the weather."}
}
