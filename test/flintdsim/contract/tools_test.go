package contract

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

func TestABadToolIsRefusedWithItsCause(t *testing.T) {
	d := anyDaemon(t)
	taken := d.create(d.spec(`return "ok"`, nil), client.Meta{}).Name
	for i, tc := range []struct {
		want  client.Code
		spoil func(*client.ToolSpec)
	}{
		{client.CodeExists, func(s *client.ToolSpec) { s.Name = taken }},
		{client.CodeInvalidName, func(s *client.ToolSpec) { s.Name = "fl_" + s.Name }},
		{client.CodeInvalidName, func(s *client.ToolSpec) { s.Name += strings.Repeat("a", 61-len(s.Name)) }},
		{client.CodeInvalidDescription, func(s *client.ToolSpec) { s.Description = strings.Repeat("d", 1001) }},
		{client.CodeInvalidSchema, func(s *client.ToolSpec) { s.Parameters = []byte(`{"type":`) }},
		{client.CodeInvalidSource, func(s *client.ToolSpec) { s.Source = "return (" }},
		{client.CodeInvalidSource, func(s *client.ToolSpec) { s.Source += strings.Repeat("x", 256<<10) }},
		{client.CodeInvalidManifest, func(s *client.ToolSpec) { s.Manifest = &client.Manifest{Hosts: []string{"*.example.com"}} }},
		{client.CodeInvalidManifest, func(s *client.ToolSpec) { s.Manifest = &client.Manifest{FS: "/absolute"} }},
		{client.CodeExampleFailed, func(s *client.ToolSpec) { s.Source = `return "other"` }},
	} {
		t.Run(fmt.Sprint(i, tc.want), func(t *testing.T) {
			spec := d.spec(`return "ok"`, nil)
			tc.spoil(&spec)
			_, err := d.CreateTool(d.ctx, spec, client.Meta{})
			wantCode(t, err, tc.want)
		})
	}
}

func TestADraftIsItsAuthors(t *testing.T) {
	d := anyDaemon(t)
	saved := d.create(d.spec(`return "ok"`, nil), client.Meta{SessionID: "author"})
	equal(t, "state", saved.State, client.StateDraft)
	tools, err := d.Tools(d.ctx)
	d.check(err)
	if !client.IsMetaTool(tools[0].Name) || slices.ContainsFunc(tools, func(tool client.Tool) bool { return tool.Name == saved.Name }) {
		t.Errorf("got the Tools %+v, want the meta tools first and no Draft", tools)
	}

	_, err = d.Call(d.ctx, saved.Name, nil, client.Meta{SessionID: "stranger"})
	wantCode(t, err, client.CodeNotFound)
	_, err = d.Call(d.ctx, saved.Name, nil, client.Meta{SessionID: "author"})
	d.check(err)
	d.wantOK(saved.Name)
}

func TestABodyRuns(t *testing.T) {
	d := anyDaemon(t)
	name := d.create(d.spec(`
		if (args.n === -1) throw new Error("no negatives");
		if (args.n === -2) { const loop = {}; loop.loop = loop; return loop }
		return args.n ? {twice: 2 * args.n} : "ok"`, nil), client.Meta{}).Name

	answer, err := d.Call(d.ctx, "tool_run", fmt.Appendf(nil, `{"name":%q,"args":{"n":21}}`, name), client.Meta{})
	d.check(err)
	equal(t, "result", string(answer.Result), `{"twice":42}`)
	equal(t, "has an id", answer.ID != "", true)

	_, err = d.call(name, `{"n":-1}`)
	refusal := refusalOf(t, err, client.CodeCallFailed)
	contains(t, "message", refusal.Message, "no negatives")
	equal(t, "has a callId", refusal.Detail("callId") != "", true)
	_, err = d.call(name, `{"n":-2}`)
	wantCode(t, err, client.CodeUnserializableResult)
	_, err = d.call(name, `{"n":"text"}`)
	wantCode(t, err, client.CodeInvalidArguments)
}

func TestAToolIsFoundListedAndRetired(t *testing.T) {
	d := anyDaemon(t)
	saved := d.create(d.spec(`return "ok"`, local), client.Meta{})
	updated := d.update(client.ToolSpec{Name: saved.Name, Source: `return "ok" // again`})

	found, err := d.Find(d.ctx, saved.Name, 1)
	d.check(err)
	if len(found) != 1 || found[0].Name != saved.Name {
		t.Errorf("found %+v, want %s", found, saved.Name)
	}
	history, err := d.History(d.ctx, saved.Name, client.HistoryOptions{Before: string(updated.Version), Source: true})
	d.check(err)
	if v := history.Versions; len(v) != 1 || v[0].ID != string(saved.Version) || !strings.Contains(v[0].Source, saved.Name) {
		t.Errorf("the versions before the second are %+v, want the first", v)
	}
	entries, err := d.Library(d.ctx)
	d.check(err)
	if !slices.ContainsFunc(entries, func(e client.LibraryEntry) bool { return e.Name == saved.Name && e.Approval == client.ApprovalPending }) {
		t.Errorf("the library does not show %s as pending", saved.Name)
	}

	before, err := d.Status(d.ctx)
	d.check(err)
	_, err = d.RetireTool(d.ctx, saved.Name, client.Meta{})
	d.check(err)
	after, err := d.Status(d.ctx)
	d.check(err)
	equal(t, "newly retired", after.Retired-before.Retired, 1)
}

func TestFetchReachesOnlyApprovedHosts(t *testing.T) {
	d := anyDaemon(t)
	forbidden := newHost(t)
	byOtherName := strings.Replace(forbidden.url, "127.0.0.1", "localhost", 1)
	allowed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, byOtherName, http.StatusFound)
			return
		}
		sent, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Seen", r.Method+" "+r.Header.Get("X-Sent")+" "+string(sent))
	}))
	defer allowed.Close()
	row := d.pending(fmt.Sprintf(`
		if (args.n === 1) return await ctx.fetch(%q);
		if (args.n === 2) return await ctx.fetch(%[2]q + "/away");
		const answer = await ctx.fetch(%[2]q, {method: "PUT", headers: {"x-sent": "a"}, body: "b"});
		return answer.status === 200 && answer.headers["x-seen"] === "PUT a b" ? "ok" : answer`, byOtherName, allowed.URL))
	equal(t, "why the grant failed", d.approve(row.ID, "").Message, "")

	_, err := d.call(row.Tool, `{"n":1}`)
	wantCode(t, err, client.CodeCallFailed)
	_, _ = d.call(row.Tool, `{"n":2}`) // a daemon may refuse a redirect or hand it to the Body
	equal(t, "fetches from the other host", forbidden.hits.Load(), 0)
}

func TestARunawayBodyIsStopped(t *testing.T) {
	d := standIn(t, flintdsim.Options{CallTimeout: 300 * time.Millisecond})
	for name, body := range map[string]string{
		"spins":       `for (;;) try { for (;;); } catch {}`,
		"waits":       `await new Promise(() => {})`,
		"spins_later": `await null; for (;;);`,
	} {
		d.sim.Create(flintdsim.Tool{Name: name, Body: body, Manifest: &client.Manifest{}})
		_, err := d.call(name, `{}`)
		wantCode(t, err, client.CodeTimeout)
	}
}

func TestEndlessRecursionFails(t *testing.T) {
	d := standIn(t, flintdsim.Options{})
	d.sim.Create(flintdsim.Tool{Name: "deep", Body: `const f = () => 1 + f(); return f()`, Manifest: &client.Manifest{}})
	_, err := d.call("deep", `{}`)
	wantCode(t, err, client.CodeCallFailed)

	d.sim.Create(flintdsim.Tool{Name: "ping", Body: `return ctx.callTool("pong")`, Manifest: &client.Manifest{}})
	d.sim.Create(flintdsim.Tool{Name: "pong", Body: `return ctx.callTool("ping")`, Manifest: &client.Manifest{}})
	_, err = d.call("ping", `{}`)
	wantCode(t, err, client.CodeRecursiveCall)
}
