package client_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flint-operator/flint-operator/client"
)

// TestRoutes pins each request, and checks that its payload decodes and marshals
// back to the same bytes, which is what a server that reuses the types needs.
func TestRoutes(t *testing.T) {
	const (
		detail = `{"name":"a","description":"d","parameters":{"type":"object"},"result":null,"manifest":{"exec":true},"tier":"container",` +
			`"approval":{"id":"1","status":"denied","summary":"s","decided_by":"operator","decided_at":"2027-01-02T03:04:05.678Z","note":null},` +
			`"state":"draft","library":"user","source":"\nreturn 1\n","examples":[{"args":{},"expected":1}]}`
		saved      = `{"name":"a","state":"draft","version":"v1","tier":"quickjs","examples":1,"library":"user","approval":null}`
		connection = `{"name":"github","hosts":["api.github.com"]}`
		observed   = `{"id":"o1","harness":"h","tool":"grep","status":"ok","session":"s","argumentKeys":["q"],"at":"2027-01-02T03:04:05.678Z"}`
		proposal   = `{"name":"a","library":"user","state":"active","reason":"idle","calls":3,"errors":1,"contribution":0.5,"lastCallAt":null,"idleDays":40}`
	)
	decision := strings.TrimSuffix(goodRow, "}") + `,"promotion":"blocked","message":null}`
	meta := client.Meta{SessionID: "s", Tokens: client.Tokens{Input: 3}}
	ctx := t.Context()
	tests := []struct {
		do                    func(*client.Client) (any, error)
		request, key, payload string
	}{
		{func(c *client.Client) (any, error) { return c.Status(ctx) }, "GET /status", "status",
			`{"running":true,"dir":"/d","tools":3,"retired":1,"active":2,"activeCap":30,"invalid":[{"name":"x","code":"invalid_source","message":"m","library":"user"}],"review":[],` +
				`"model":{"configured":false},"tiers":{"container":{"available":false,"engine":"none","version":null}},` +
				`"libraries":[{"library":"user","dir":"/d","tools":3,"retired":1,"remote":null,"error":null}],` +
				`"observer":{"running":false,"lastRunAt":null,"candidates":0,"drafts":0,"refusals":0,"retirements":0},"exports":[]}`},
		{func(c *client.Client) (any, error) { return c.Tools(ctx) }, "GET /tools", "tools",
			`[{"name":"a","description":"d","parameters":{"z":1,"a":2}},{"name":"b","description":"","parameters":{},"result":{}}]`},
		{func(c *client.Client) (any, error) { return c.Library(ctx) }, "GET /library", "library",
			`[{"name":"a","description":"d","state":"verified","downgraded":"why","calls":2,"errors":1,"lastCallAt":null,"contribution":-0.5,` +
				`"library":"user","needs_review":true,"tier":"node","manifest":{},"approval":null}]`},
		{func(c *client.Client) (any, error) { return c.Find(ctx, "a b&c", 5) }, "GET /find?limit=5&q=a+b%26c", "find",
			`[{"name":"a","description":"d","state":"active","contribution":1,"library":"user","score":0.25,"siblings":[{"name":"b","state":"draft","library":"project"}]}]`},
		{func(c *client.Client) (any, error) { return c.Call(ctx, "a", nil, client.Meta{}) }, `POST /call {"name":"a"}`, "call", `{"id":null,"result":null}`},
		{func(c *client.Client) (any, error) { return c.Call(ctx, "a", map[string]string{"q": "<&>"}, meta) },
			`POST /call {"name":"a","meta":{"sessionId":"s","tokens":{"input":3}},"args":{"q":"<&>"}}`, "call", `{"id":"c1","result":[1]}`},
		{func(c *client.Client) (any, error) { return c.Report(ctx, "c1", client.OutcomeNegative, "wrong") },
			`POST /calls/c1/report {"outcome":"negative","note":"wrong"}`, "report", `{"id":"c1","tool":"a","library":"user","outcome":"negative","contribution":-1}`},
		{func(c *client.Client) (any, error) { return c.Approvals(ctx) }, "GET /approvals", "approvals", "[" + goodRow + "]"},
		{func(c *client.Client) (any, error) { return c.Approve(ctx, "a1", "") }, "POST /approvals/a1/approve {}", "approval", decision},
		{func(c *client.Client) (any, error) { return c.Deny(ctx, "../a?b", "no") }, `POST /approvals/..%2Fa%3Fb/deny {"note":"no"}`, "approval", decision},
		{func(c *client.Client) (any, error) { return c.Connections(ctx) }, "GET /connections", "connections", "[" + connection + "]"},
		{func(c *client.Client) (any, error) {
			return c.AddConnection(ctx, client.Connection{Name: "github", Hosts: []string{"api.github.com"}}, client.Header{Name: "X-Key", Value: "v"})
		}, `POST /connections {"name":"github","hosts":["api.github.com"],"header":{"name":"X-Key","value":"v"}}`, "connection", connection},
		{func(c *client.Client) (any, error) { return c.RemoveConnection(ctx, "github") }, "DELETE /connections/github", "connection", connection},
		{func(c *client.Client) (any, error) {
			return c.ReadTool(ctx, "a", client.ReadOptions{Source: true, Examples: true})
		}, "GET /tools/a?examples=true&source=true", "tool", detail},
		{func(c *client.Client) (any, error) {
			got, err := c.ReadTool(ctx, "a", client.ReadOptions{Library: client.LibraryUser, Source: true})
			return map[string]any{"result": got}, err
		}, `POST /call {"name":"tool_read","meta":{"library":"user"},"args":{"name":"a","include_source":true,"include_examples":false}}`, "call", `{"result":` + detail + `}`},
		{func(c *client.Client) (any, error) {
			got, err := c.CreateTool(ctx, client.ToolSpec{
				Name: "a", Description: "d", Parameters: json.RawMessage(`{"type":"object"}`), Source: "return 1", Manifest: &client.Manifest{Exec: true},
				Examples: []client.ToolExample{{Args: json.RawMessage("{}"), Expected: json.RawMessage("1")}},
			}, client.Meta{})
			return map[string]any{"result": got}, err
		}, `POST /call {"name":"tool_create","args":{"name":"a","description":"d","execute_source":"return 1","examples":[{"args":{},"expected":1}],` +
			`"parameters_json":"{\"type\":\"object\"}","manifest_json":"{\"exec\":true}"}}`, "call", `{"result":` + saved + `}`},
		{func(c *client.Client) (any, error) {
			got, err := c.UpdateTool(ctx, client.ToolSpec{Name: "a", Manifest: &client.Manifest{}}, client.Meta{})
			return map[string]any{"result": got}, err
		}, `POST /call {"name":"tool_update","args":{"name":"a","manifest_json":"{}"}}`, "call", `{"result":` + saved + `}`},
		{func(c *client.Client) (any, error) {
			return c.History(ctx, "a", client.HistoryOptions{Before: "v2", Limit: 1, Source: true})
		}, "GET /tools/a/history?before=v2&limit=1&source=true", "history",
			`{"name":"a","versions":[{"id":"v1","operation":"create","channel":"agent","timestamp":"2027-01-02T03:04:05.678Z","description":"d","message":"m","source":"s"}]}`},
		{func(c *client.Client) (any, error) { return c.RestoreTool(ctx, "a", "v1", client.Meta{}) }, `POST /tools/a/restore {"version":"v1"}`, "result", saved},
		{func(c *client.Client) (any, error) { return c.RetireTool(ctx, "a", client.Meta{Library: "user"}) },
			`POST /tools/a/retire {"meta":{"library":"user"}}`, "result", `{"name":"a","state":"retired"}`},
		{func(c *client.Client) (any, error) {
			return c.Observations(ctx, client.ObservationFilter{Since: time.Unix(0, 0), Harness: "h", Limit: 2})
		}, "GET /observations?harness=h&limit=2&since=1970-01-01T00%3A00%3A00.000Z", "observations", "[" + observed + "]"},
		{func(c *client.Client) (any, error) {
			return c.Observe(ctx, client.Observation{Harness: "h", Tool: "grep", Status: client.ObservationOK})
		}, `POST /observations {"harness":"h","tool":"grep","status":"ok"}`, "observation", observed},
		{func(c *client.Client) (any, error) { return c.Proposals(ctx) }, "GET /observe", "proposals", "[" + proposal + "]"},
		{func(c *client.Client) (any, error) { return c.RunObserver(ctx, true) }, `POST /observe {"dry_run":true}`, "run",
			`{"at":"2027-01-02T03:04:05.678Z","dryRun":true,"modelConfigured":false,"windowFrom":null,"candidates":[],"drafts":[],"refusals":[],` +
				`"retirements":[` + proposal + `],"transcripts":{"read":0,"skipped":1}}`},
	}
	for _, tt := range tests {
		t.Run(tt.request[:min(len(tt.request), 40)], func(t *testing.T) {
			// A newer daemon may add members anywhere.
			newer := strings.Replace(tt.payload, "{", `{"new":{"a":[1]},`, 1)
			answers := []string{tt.payload, newer}
			if strings.Contains(tt.request, "/retire") {
				answers = answers[:1] // its answer is handed on raw
			}
			for _, payload := range answers {
				handler, requests := record(`{"` + tt.key + `":` + payload + "}\n")
				got, err := tt.do(serve(t, handler))
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(strings.Replace(tt.request, " /", " /api/v1/", 1), <-requests); diff != "" {
					t.Errorf("request: %s", diff)
				}
				encoded, err := json.Marshal(got)
				if diff := cmp.Diff(tt.payload, string(encoded)); diff != "" || err != nil {
					t.Errorf("payload: %v %s", err, diff)
				}
			}
			for _, keyless := range []string{`{}`, `{"` + tt.key + `":null}`} {
				_, err := tt.do(serve(t, reply(200, keyless)))
				wantError(t, err, client.CodeInternalError, `"`+tt.key+`" key is missing or null`)
			}
		})
	}
}

func TestArgumentsAndResultsPassExactly(t *testing.T) {
	t.Parallel()
	const value = "{\"n\": 123456789012345678901234567890, \"d\":1.10, \"t\":\"<\u00a0\u2028👩\u200d👧\\ud800\"}"
	handler, requests := record(`{"call":{"id":"c1","result":` + value + `}}`)
	got, err := serve(t, handler).Call(t.Context(), "a", json.RawMessage(value), client.Meta{})
	if err != nil || string(got.Result) != value {
		t.Errorf("result = %s, %v", got.Result, err)
	}
	if sent := <-requests; sent != `POST /api/v1/call {"name":"a","args":`+value+`}` {
		t.Errorf("sent %s", sent)
	}
}

func TestBadRequestsAreNotSent(t *testing.T) {
	t.Parallel()
	handler, requests := record("{}")
	c := serve(t, handler)
	var errs []error
	for _, args := range []any{json.RawMessage(`{},"name":"tool_retire"`), []byte("{"), func() {}} {
		_, err := c.Call(t.Context(), "a", args, client.Meta{})
		errs = append(errs, err)
	}
	for _, id := range []string{"", ".", ".."} {
		_, err := c.Deny(t.Context(), id, "")
		errs = append(errs, err)
	}
	for _, err := range errs {
		if wantError(t, err, client.CodeInvalidArguments); client.MayHaveRun(err) {
			t.Errorf("%v: may have run", err)
		}
	}
	if len(requests) > 0 {
		t.Errorf("sent %s", <-requests)
	}
}
