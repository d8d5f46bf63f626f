package flintdsim

import (
	"net/http"

	"github.com/flint-operator/flint-operator/client"
)

const apiPrefix = "/api/v1"

func (d *Daemon) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	route := func(method, path, key string, handle func(request) (any, error)) {
		mux.Handle(apiPrefix+path, d.serve(method, key, handle))
	}
	route(http.MethodGet, "/status", "status", func(request) (any, error) { return d.status(), nil })
	route(http.MethodGet, "/tools", "tools", func(request) (any, error) { return d.offered(), nil })
	route(http.MethodGet, "/library", "library", func(request) (any, error) { return d.entries(), nil })
	route(http.MethodGet, "/find", "find", d.serveFind)
	route(http.MethodPost, "/call", "call", d.serveCall)
	route(http.MethodPost, "/calls/{id}/report", "report", d.serveReport)
	route(http.MethodGet, "/approvals", "approvals", func(request) (any, error) { return d.listRows(), nil })
	route(http.MethodPost, "/approvals/{id}/approve", "approval", d.serveDecision(Approve))
	route(http.MethodPost, "/approvals/{id}/deny", "approval", d.serveDecision(Deny))
	route(http.MethodGet, "/tools/{name}", "tool", d.serveRead)
	route(http.MethodGet, "/tools/{name}/history", "history", d.serveHistory)
	route(http.MethodPost, "/tools/{name}/restore", "result", d.serveRestore)
	route(http.MethodPost, "/tools/{name}/retire", "result", d.serveRetire)
	for _, path := range []string{"/connections", "/connections/{name}", "/observations", "/observe"} {
		route("", path, "", func(request) (any, error) {
			return nil, client.Errorf(client.CodeNotImplemented, "the stand-in for flintd has no %s; use flintd itself", path)
		})
	}
	mux.Handle("/", d.serve("", "", func(r request) (any, error) {
		return nil, client.Errorf(client.CodeNotFound, "there is no route %s", r.RequestURI)
	}))
	return mux
}

func (d *Daemon) serveFind(r request) (any, error) {
	limit, err := r.limit()
	if err != nil {
		return nil, err
	}
	found, err := d.find(findArgs{Query: r.URL.Query().Get("q"), Limit: limit}, client.Meta{})
	return found.Tools, err
}

func (d *Daemon) serveCall(r request) (any, error) {
	var call client.CallRequest
	if err := decode(r.body, &call); err != nil {
		return nil, err
	}
	return d.dispatch(call)
}

func (d *Daemon) serveReport(r request) (any, error) {
	var body struct{ Outcome string }
	if err := decode(r.body, &body); err != nil {
		return nil, err
	}
	return d.report(r.PathValue("id"), body.Outcome)
}

func (d *Daemon) serveRead(r request) (any, error) {
	return d.read(readArgs{Name: r.PathValue("name"), Source: r.flag("source"), Examples: r.flag("examples")}, client.Meta{})
}

func (d *Daemon) serveHistory(r request) (any, error) {
	limit, err := r.limit()
	if err != nil {
		return nil, err
	}
	args := historyArgs{Name: r.PathValue("name"), Before: r.URL.Query().Get("before"), Limit: limit, Source: r.flag("source")}
	return d.history(args, client.Meta{})
}

func (d *Daemon) serveRestore(r request) (any, error) {
	var body struct {
		Version string
		Meta    client.Meta
	}
	if err := decode(r.body, &body); err != nil {
		return nil, err
	}
	if body.Version == "" {
		return nil, invalidArguments("version is missing; take one from the Tool's history")
	}
	return d.update(saveArgs{Name: r.PathValue("name"), RestoreVersion: body.Version}, body.Meta)
}

func (d *Daemon) serveRetire(r request) (any, error) {
	var body struct{ Meta client.Meta }
	if err := decode(r.body, &body); err != nil {
		return nil, err
	}
	return d.retire(nameArgs{Name: r.PathValue("name")}, body.Meta)
}
