package mcp

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/envelope"
	"github.com/flint-operator/flint-operator/internal/gateway/front"
	"github.com/flint-operator/flint-operator/internal/gateway/rawjson"
	"github.com/flint-operator/flint-operator/internal/gateway/source"
	"github.com/flint-operator/flint-operator/internal/host"
	"github.com/flint-operator/flint-operator/internal/host/mcphost"
)

// serverResult is a server's result of any method, with the members that the gateway changes.
type serverResult struct {
	Content    []block        `json:"content,omitzero"`
	Structured jsontext.Value `json:"structuredContent,omitzero"`
	Contents   []block        `json:"contents,omitzero"`
	Messages   []struct {
		Content block          `json:"content"`
		Others  jsontext.Value `json:",embed"`
	} `json:"messages,omitzero"`
	common
	Others jsontext.Value `json:",embed"`
}

// block is a block of content, or the contents of a resource.
type block struct {
	Type   string         `json:"type,omitzero"`
	URI    string         `json:"uri,omitzero"`
	Others jsontext.Value `json:",embed"`
}

const resourceLink = "resource_link"

// replyToCall answers tools/call. A refusal is a result with isError, so that the model reads it.
func (q *request) replyToCall(outcome source.Outcome) error {
	if fault := outcome.ServerError; fault != nil && q.actsOn(fault) {
		return fault
	}
	members := q.common()
	members.Meta.CallID = outcome.CallID()
	if !outcome.MCP {
		result := envelope.NewLine()
		defer result.Release()
		result.B = appendToolResult(result.B, outcome)
		outcome.Value = result.B
	}
	if outcome.MCP && needsEditing(outcome.Value) {
		return q.replyEdited(outcome, members)
	}
	// Most results are passed on unread, with the members added at the end.
	if added := rawjson.Marshal(members); len(added) > len("{}") {
		q.replyWith(outcome.Value[:len(outcome.Value)-1], []byte(","), added[1:])
	} else {
		q.replyWith(outcome.Value)
	}
	return nil
}

// actsOn reports whether a server's error is for the client to act on, rather than for the model to read.
func (q *request) actsOn(fault *mcphost.Error) bool {
	if q.stateless {
		return fault.Code == codeMissingCapability || q.Params.RequestState != nil || q.Params.InputResponses != nil
	}
	return fault.Code == codeURLElicitation
}

func needsEditing(result jsontext.Value) bool {
	mentions := func(text string) bool { return bytes.Contains(result, []byte(text)) }
	return bytes.IndexByte(result, ':') < 0 || slices.ContainsFunc([]string{`_meta"`, `resultType"`, resourceLink}, mentions)
}

// appendToolResult appends a CallToolResult in flintd's MCP format. A value is written
// by hand, since client.MCPResult would be copied and checked twice more.
func appendToolResult(result []byte, outcome source.Outcome) []byte {
	value, err := outcome.Result()
	if err != nil {
		return append(result, rawjson.Marshal(client.NewMCPResult(nil, front.WireError(err)))...)
	}
	if outcome.Relayed.Body != nil {
		value = mendText(value)
	}
	result = slices.Grow(result, 2*len(value)+len(value)/8+128)
	result = envelope.AppendQuote(append(result, `{"content":[{"type":"text","text":`...), []byte(value))
	if outcome.Notice != "" {
		result = envelope.AppendQuote(append(result, `},{"type":"text","text":`...), outcome.Notice)
	}
	result = append(result, "}]"...)
	if value.Kind() == '{' {
		result = append(append(result, `,"structuredContent":`...), value...)
	}
	return append(result, '}')
}

// mendText writes U+FFFD for half a surrogate pair, which a daemon's JavaScript can write and some clients cannot read.
func mendText(value []byte) jsontext.Value {
	mended, _ := jsontext.AppendFormat(nil, value, rawjson.Lenient) // It has been read as JSON, or is absent.
	return mended
}

// replyEdited answers with a server's result, in the client's revision and with the client's names for resources.
func (q *request) replyEdited(outcome source.Outcome, members common) error {
	if !q.Memory.Take(rawjson.DecodeCost(outcome.Value)) {
		return source.NoRoomForReply(len(outcome.Value))
	}
	var result serverResult
	if err := json.Unmarshal(outcome.Value, &result, rawjson.Lenient); err != nil {
		message := host.MayHaveRun + ", but its result is not MCP's: " + rawjson.Fault(err, "")
		return source.NewError(source.BadReply, source.CodeInvalidResult, message)
	}
	if q.stateless && result.ResultType == mcphost.ResultInputRequired {
		members.ResultType, members.TTL, members.CacheScope = result.ResultType, nil, ""
	}
	members.Meta.Others = result.Meta.Others
	result.common = members
	if !q.stateless && result.Structured.Kind() != '{' {
		result.Structured = nil // Only the stateless revision allows other values.
	}
	if outcome.Resources != "" {
		result.renameResources(func(own string) string { return q.names.uri(outcome.Resources, own) })
	}
	return q.reply(&result)
}

// renameResources changes the URIs that a client may go on to read. An embedded resource has been read already.
func (r *serverResult) renameResources(rename func(string) string) {
	renameLink := func(b *block) {
		if b.Type == resourceLink {
			b.URI = rename(b.URI)
		}
	}
	for i := range r.Content {
		renameLink(&r.Content[i])
	}
	for i := range r.Messages {
		renameLink(&r.Messages[i].Content)
	}
	for i := range r.Contents {
		r.Contents[i].URI = rename(r.Contents[i].URI)
	}
}
