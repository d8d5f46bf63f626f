package gateway

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/gateway/fleet"
	"github.com/flint-operator/flint-operator/internal/gateway/upstream"
)

const (
	listenInterval = 500 * time.Millisecond
	// heartbeat keeps proxies from closing a quiet stream, and finds a peer that has gone.
	heartbeat = 10 * time.Second
)

var listChanged = []byte(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)

// mcpTool adds to flintd's MCP format what an MCP server can say of its own tool.
type mcpTool struct {
	client.MCPTool
	Title       string      `json:"title,omitzero"`
	Annotations annotations `json:"annotations,omitzero"`
}

// annotations are read into a type because a client refuses a whole list for one that is malformed.
type annotations struct {
	Title       string `json:"title,omitzero"`
	ReadOnly    *bool  `json:"readOnlyHint,omitzero"`
	Destructive *bool  `json:"destructiveHint,omitzero"`
	Idempotent  *bool  `json:"idempotentHint,omitzero"`
	OpenWorld   *bool  `json:"openWorldHint,omitzero"`
}

func (q *request) mcpTools() ([]mcpTool, *client.Error) {
	s, refusal := q.shelf()
	if refusal != nil {
		return nil, refusal
	}
	others := metaTools
	if q.daemon != nil {
		if others, refusal = q.daemonTools(s); refusal != nil {
			return nil, refusal
		}
	}
	tools := make([]mcpTool, 0, len(others)+len(s.tools))
	for _, tool := range others {
		tools = append(tools, exportTool(tool))
	}
	for _, tool := range s.tools {
		tools = append(tools, exportBindingTool(tool))
	}
	for _, notice := range s.notices() {
		tools = append(tools, exportTool(notice))
	}
	return tools, nil
}

func (q *request) daemonTools(s shelf) ([]client.Tool, *client.Error) {
	answer, refusal := q.send(q.r.Context(), upstream.Request{Method: http.MethodGet, Path: "/tools"})
	if refusal != nil {
		return nil, refusal
	}
	if refusal = daemonResult(answer).refusal; refusal != nil {
		return nil, refusal
	}
	var listed struct {
		Tools []client.Tool `json:"tools"`
	}
	if json.Unmarshal(answer.Body, &listed, upstream.Lenient) != nil || listed.Tools == nil {
		return nil, client.Errorf(client.CodeInternalError, "FlintDaemon %s answered no list of tools; check its version", q.daemon.Name())
	}
	var tools []client.Tool
	for _, tool := range listed.Tools {
		if manifest, known := s.library.Manifests[tool.Name]; known {
			tool.Manifest = &manifest
		}
		if s.clashes[tool.Name] == nil {
			tools = append(tools, tool)
		}
	}
	return tools, nil
}

func exportTool(tool client.Tool) mcpTool {
	declared, err := client.NewMCPTool(tool)
	if err != nil {
		declared = client.MCPTool{Name: client.ExportName(tool.Name), Description: tool.Description, InputSchema: []byte(`{"type":"object"}`)}
	}
	exported := mcpTool{MCPTool: declared}
	if a := declared.Annotations; a != nil {
		exported.Annotations = annotations{ReadOnly: &a.ReadOnlyHint, Destructive: &a.DestructiveHint, Idempotent: &a.IdempotentHint, OpenWorld: &a.OpenWorldHint}
	}
	return exported
}

func exportBindingTool(tool *fleet.Tool) mcpTool {
	wire, manifest := wireTool(tool), wireManifest(tool.Manifest)
	// For the hints, a Service or an API token is as open as a Connection.
	if len(tool.Manifest.Services) > 0 || tool.Manifest.ServiceAccount != "" {
		manifest.Connections = append(manifest.Connections, "cluster")
	}
	wire.Result, wire.Manifest = []byte(tool.Result), &manifest
	exported := exportTool(wire)
	exported.Title = tool.Title
	if own := (annotations{}); tool.Annotations.Kind() == jsontext.KindBeginObject && json.Unmarshal(tool.Annotations, &own) == nil {
		exported.Annotations = own
	}
	return exported
}

// listen tells a client whenever its list of tools may have changed. That
// includes the start, since no replica knows what the client has missed.
func (q *request) listen() *client.Error {
	seen, refusal := q.listDigest()
	if refusal != nil {
		return refusal
	}
	events := eventStream{request: q}
	looks, beats := time.NewTicker(listenInterval), time.NewTicker(heartbeat)
	defer looks.Stop()
	defer beats.Stop()
	for err := events.send(listChanged); err == nil; {
		select {
		case <-q.r.Context().Done():
			return nil
		case <-q.closing:
			return nil
		case <-beats.C:
			err = events.send(nil)
		case <-looks.C:
			switch digest, refusal := q.listDigest(); {
			case refusal == nil && digest != seen:
				seen, err = digest, events.send(listChanged)
			case refusal != nil && refusal.Code != client.CodeWorkerUnavailable:
				return nil
			}
		}
	}
	return nil
}

// listDigest sums up the caller's list, by the token and rights of this moment.
func (q *request) listDigest() (digest uint64, refusal *client.Error) {
	if refusal = q.authenticate(); refusal == nil {
		refusal = q.openDaemon()
	}
	if refusal != nil {
		return 0, refusal
	}
	views, refusal := q.visible(q.fleet.Catalog(q.route.namespace))
	for _, view := range views {
		digest += view.Offer.Digest()
	}
	if q.daemon != nil {
		digest += q.daemon.Library(q.r.Context()).Digest
	}
	return digest, refusal
}
