package gateway

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/envelope"
	"github.com/flint-operator/flint-operator/internal/version"
	"github.com/flint-operator/flint-operator/internal/visible"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"

	codeInvalidParams = -32602
	codeInternal      = -32603
)

// mcpVersions are the revisions of MCP that are served, newest first.
var mcpVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// mcpMessage has the members of every message that the gateway acts on.
type mcpMessage struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  struct {
		Name      string `json:"name"`
		Arguments span   `json:"arguments"`
		Meta      struct {
			ProgressToken jsontext.Value `json:"progressToken"`
		} `json:"_meta"`
		ProtocolVersion string         `json:"protocolVersion"`
		RequestID       jsontext.Value `json:"requestId"`
	} `json:"params"`
}

// serveMCP is MCP's Streamable HTTP. A session is only a name that tells one
// client's request ids from another's, so every replica knows every session.
func (q *request) serveMCP() *client.Error {
	switch q.r.Method {
	case http.MethodPost:
		return q.postMCP()
	case http.MethodGet:
		return q.listen()
	case http.MethodDelete:
		q.begin(http.StatusNoContent)
		return nil
	}
	q.w.Header().Set("Allow", "GET, POST, DELETE")
	return client.Errorf(client.CodeMethodNotAllowed, "/mcp takes POST, GET and DELETE")
}

func (q *request) postMCP() *client.Error {
	body, refusal := q.readBody()
	if refusal != nil {
		return refusal
	}
	var m mcpMessage
	if code, fault := parseMCP(body, &m, q.r.Header.Get(versionHeader)); code != 0 {
		q.write(http.StatusBadRequest, envelope.AppendError(nil, m.ID, code, fault))
		return nil
	}
	if m.Method == "tools/call" && m.ID != nil {
		q.callMCP(&m)
		return nil
	}
	if _, refusal := q.visible(q.fleet.Catalog(q.route.namespace)); refusal != nil {
		return refusal
	}
	if m.ID == nil || m.Method == "" {
		if m.Method == "notifications/cancelled" {
			q.cancelMCP(m.Params.RequestID)
		}
		q.begin(http.StatusAccepted)
		return nil
	}
	q.write(http.StatusOK, q.answerMCP(&m))
	return nil
}

// parseMCP returns a JSON-RPC error code and its message, or 0.
func parseMCP(body []byte, m *mcpMessage, revision string) (int, string) {
	switch err := json.Unmarshal(body, m); {
	case jsontext.Value(body).Kind() == '[':
		return envelope.CodeInvalidRequest, "batches are not served; send one message in each request"
	case err != nil && !jsontext.Value(body).IsValid():
		return envelope.CodeParse, "the body is not JSON: " + jsonFault(err, "")
	case err != nil || m.JSONRPC != "2.0":
		return envelope.CodeInvalidRequest, "the body is no JSON-RPC message: " + jsonFault(err, `it lacks "jsonrpc": "2.0"`)
	case m.ID != nil && m.Method != "" && !isID(m.ID):
		m.ID = nil
		return envelope.CodeInvalidRequest, "an id is a number or a short string"
	case revision != "" && m.Method != "initialize" && !slices.Contains(mcpVersions, revision):
		return envelope.CodeInvalidRequest, fmt.Sprintf("MCP %.20q is not served; send initialize with one of %s", revision, strings.Join(mcpVersions, ", "))
	}
	return 0, ""
}

func isID(id jsontext.Value) bool {
	return len(id) <= maxSession && (id.Kind() == '"' || id.Kind() == '0')
}

func (q *request) answerMCP(m *mcpMessage) []byte {
	switch m.Method {
	case "initialize":
		revision := m.Params.ProtocolVersion
		if !slices.Contains(mcpVersions, revision) {
			revision = mcpVersions[0]
		}
		q.w.Header().Set(sessionHeader, rand.Text())
		return envelope.AppendResult(nil, m.ID, fmt.Appendf(nil,
			`{"protocolVersion":%q,"capabilities":{"tools":{"listChanged":true}},"serverInfo":{"name":"flint-gateway","version":%q}}`, revision, version.String()))
	case "ping":
		return envelope.AppendResult(nil, m.ID, jsontext.Value("{}"))
	case "tools/list":
		tools, refusal := q.mcpTools()
		if refusal != nil {
			return envelope.AppendError(nil, m.ID, codeInternal, refusal.Error())
		}
		return envelope.AppendResult(nil, m.ID, keyed("tools", tools))
	}
	return envelope.AppendError(nil, m.ID, envelope.CodeMethodNotFound, "the gateway serves tools, and has no method "+visible.Clip(m.Method, 100))
}
