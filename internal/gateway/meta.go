package gateway

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/host"
)

// metaTools are offered where there is no daemon to offer its own.
var metaTools = []client.Tool{{
	Name:        "tool_find",
	Description: "Searches the tools by what they do, and returns the best matches.",
	Parameters: []byte(`{"type":"object","properties":{"query":{"type":"string","description":"What the tool should do, in a few words."},` +
		`"limit":{"type":"integer","minimum":1,"maximum":20}},"required":["query"],"additionalProperties":false}`),
}, {
	Name:        "tool_read",
	Description: "Returns a tool's description, the schemas of its arguments and result, and what it may reach.",
	Parameters:  []byte(`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"],"additionalProperties":false}`),
}, {
	Name:        "tool_run",
	Description: "Calls a tool by its name, and returns its result.",
	Parameters:  []byte(`{"type":"object","properties":{"name":{"type":"string"},"args":{"type":"object"}},"required":["name"],"additionalProperties":false}`),
}}

// callMeta answers for the bindings, and leaves the rest to the daemon.
func (q *request) callMeta(ctx context.Context, c call, args []byte) result {
	var asked struct {
		Name  string `json:"name"`
		Query string `json:"query"`
		Limit int    `json:"limit"`
	}
	if err := json.Unmarshal(args, &asked); err != nil {
		return refused(notRun(client.CodeInvalidArguments, "the arguments do not fit %s: %s", c.name, jsonFault(err, "")))
	}
	switch c.name {
	case "tool_find":
		return q.callFind(ctx, c, asked.Query, asked.Limit)
	case "tool_read":
		detail, refusal := q.read(asked.Name)
		if refusal != nil {
			return refused(refusal)
		}
		if detail != nil {
			return result{outcome: host.Ok, value: marshal(detail)}
		}
		return q.callDaemon(ctx, c, asked.Name)
	case "tool_create":
		at, _ := q.listed(q.fleet.Catalog(q.route.namespace), asked.Name)
		if at.tool != nil && q.daemon != nil {
			return refused(notRun(client.CodeExists, "ToolBinding %s already has a tool called %s; call that one, or choose another name", at.binding.Name(), asked.Name))
		}
	}
	r := q.callDaemon(ctx, c, c.name)
	if r.outcome == host.Ok {
		q.daemon.Edited()
	}
	return r
}

func (q *request) callFind(ctx context.Context, c call, query string, limit int) result {
	found, refusal := q.find(query, limit)
	if refusal != nil {
		return refused(refusal)
	}
	if q.daemon == nil {
		return result{outcome: host.Ok, value: marshal(struct {
			Query string             `json:"query"`
			Limit int                `json:"limit"`
			Tools []client.FindEntry `json:"tools"`
		}{query, found.limit, found.entries})}
	}
	r := q.callDaemon(ctx, c, c.name)
	if r.outcome == host.Ok && len(found.entries) > 0 {
		if r.relayed, refusal = splice(r.relayed, found.merge, "call", "result", "tools"); refusal != nil {
			return refused(refusal)
		}
	}
	return r
}

// read returns a binding's tool, or nil if the name is none of theirs.
func (q *request) read(name string) (*client.ToolDetail, *client.Error) {
	at, refusal := q.locate(name)
	if refusal != nil || at.binding == nil {
		return nil, refusal
	}
	if at.tool == nil {
		return nil, notRun(client.CodeWorkerUnavailable, "no pod of ToolBinding %s has listed its tools yet; see why with: kubectl describe toolbinding %[1]s -n %s", at.binding.Name(), q.route.namespace)
	}
	wire := wireTool(at.tool)
	detail := &client.ToolDetail{
		Name: wire.Name, Description: wire.Description, Parameters: wire.Parameters, Result: wire.Result,
		Manifest: wireManifest(at.tool.Manifest), Tier: client.TierContainer, State: client.StateActive, Library: client.LibraryUser,
	}
	if view := at.binding.Current(); view.Request != nil && !view.Waits() {
		row := approvalRow(view)
		detail.Approval = &client.ToolApproval{ID: row.ID, Status: row.Status, Summary: row.Summary, DecidedBy: row.DecidedBy, DecidedAt: row.DecidedAt, Note: row.Note}
	}
	return detail, nil
}
