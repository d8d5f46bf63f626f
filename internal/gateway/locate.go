package gateway

import (
	"slices"
	"strings"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/gateway/fleet"
)

// place is where a name leads. The zero value is the daemon, or nowhere.
type place struct {
	binding *fleet.Binding
	// tool is nil if the binding's pods have yet to list theirs.
	tool *fleet.Tool
}

// locate finds the binding that answers to a tool's name, among those that the caller may call.
func (q *request) locate(name string) (place, *client.Error) {
	if client.IsMetaTool(name) {
		return place{}, nil
	}
	catalog := q.fleet.Catalog(q.route.namespace)
	if at, refusal := q.listed(catalog, name); at.tool != nil || refusal != nil {
		return at, refusal
	}
	claimants := catalog.Claimants(name)
	if len(claimants) == 0 {
		return place{}, nil
	}
	claimants, refusal := q.callable(claimants)
	if len(claimants) == 0 || refusal != nil {
		return place{}, refusal
	}
	if at, refusal := q.listed(q.fleet.Settled(q.r.Context(), q.route.namespace), name); at.tool != nil || refusal != nil {
		return at, refusal
	}
	if q.daemonHas(name) {
		return place{}, nil
	}
	for _, view := range claimants {
		switch view = view.Current(); {
		case view.Object == nil:
		case view.Starting():
			return place{binding: view.Binding}, nil
		case view.Granted == nil || view.Waits():
			return place{}, notGranted(view, name)
		}
	}
	return place{}, nil
}

func (q *request) listed(catalog *fleet.Catalog, name string) (place, *client.Error) {
	for _, tool := range catalog.Named(name) {
		allowed, refusal := q.mayCall(tool.Binding.Name())
		if refusal != nil {
			return place{}, refusal
		}
		if allowed {
			return place{tool.Binding, tool}, q.clash(catalog, tool, q.daemonHas(name))
		}
	}
	return place{}, nil
}

func (q *request) daemonHas(name string) bool {
	if q.daemon == nil {
		return false
	}
	_, has := q.daemon.Library(q.r.Context()).Manifests[name]
	return has
}

// clash returns why a tool cannot be called by its name, or nil.
func (q *request) clash(catalog *fleet.Catalog, tool *fleet.Tool, inDaemon bool) *client.Error {
	switch {
	case len(catalog.Named(tool.Name)) > 1:
		return notRun(client.CodeDuplicate, "%s cannot be called, because several of the bindings' tools have that name; rename a binding or narrow its tools, and see: kubectl describe toolbinding %s -n %s",
			tool.Name, tool.Binding.Name(), q.route.namespace)
	case inDaemon:
		return notRun(client.CodeDuplicate, "%s cannot be called here, because both FlintDaemon %s and ToolBinding %s have a tool of that name; retire the daemon's with tool_retire, or rename the binding",
			tool.Name, q.daemon.Name(), tool.Binding.Name())
	}
	return nil
}

// notFound does not tell a tool that is hidden from one that does not exist.
func (q *request) notFound(name string) *client.Error {
	views, refusal := q.visible(q.fleet.Catalog(q.route.namespace))
	if refusal != nil {
		return refusal
	}
	hint := "search for one with tool_find"
	raw := func(v *fleet.View) bool {
		return v.Granted != nil && v.Granted.Protocol == v1alpha1.ProtocolRaw && strings.HasPrefix(name, v.Prefix())
	}
	if client.IsMetaTool(name) {
		hint = "it is a daemon's, so add /daemons/NAME to the URL"
	} else if i := slices.IndexFunc(views, raw); i >= 0 {
		hint = "a Raw binding has none, so use: kubectl flint stdio " + views[i].Name()
	}
	return notRun(client.CodeNotFound, "there is no tool %.100q in the namespace %s that you may call; %s", name, q.route.namespace, hint)
}
