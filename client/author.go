package client

import (
	"context"
	"encoding/json"
)

// ToolSpec is a Tool as its author writes it. In an update, zero fields stay as they are.
type ToolSpec struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters and Result are JSON Schemas.
	Parameters json.RawMessage `json:"parameters_json,omitempty"`
	Result     json.RawMessage `json:"result_json,omitempty"`
	// Source is the inside of "async function execute(args, ctx)".
	Source string `json:"execute_source,omitempty"`
	// Examples must pass before the Tool is kept. A new Tool needs at least one.
	Examples []ToolExample `json:"examples,omitempty"`
	Manifest *Manifest     `json:"-"`
}

// MarshalJSON writes the arguments of tool_create, where schemas and the
// Manifest are strings of JSON.
func (s ToolSpec) MarshalJSON() ([]byte, error) {
	type plain ToolSpec
	wire := struct {
		plain
		Parameters string `json:"parameters_json,omitempty"`
		Result     string `json:"result_json,omitempty"`
		Manifest   string `json:"manifest_json,omitempty"`
	}{plain: plain(s), Parameters: string(s.Parameters), Result: string(s.Result)}
	if s.Manifest != nil {
		wire.Manifest = string(s.Manifest.CanonicalJSON())
	}
	return marshal(wire)
}

// SavedTool is what tool_create and tool_update answer. Members whose shape
// flintd does not promise are raw JSON.
type SavedTool struct {
	Name     string          `json:"name"`
	State    State           `json:"state"`
	Version  NullString      `json:"version"`
	Tier     Tier            `json:"tier"`
	Examples json.RawMessage `json:"examples"`
	Library  string          `json:"library"`
	// Approval is nil when the Manifest is empty.
	Approval *ToolApproval   `json:"approval"`
	Deferred json.RawMessage `json:"deferred,omitempty"`
	Warning  json.RawMessage `json:"warning,omitempty"`
}

// CreateTool saves a new Tool as a Draft.
func (c *Client) CreateTool(ctx context.Context, spec ToolSpec, meta Meta) (SavedTool, error) {
	return callMeta[SavedTool](ctx, c, "tool_create", spec, meta)
}

// UpdateTool changes a Tool. A new Body or Manifest needs a new [Approval].
func (c *Client) UpdateTool(ctx context.Context, spec ToolSpec, meta Meta) (SavedTool, error) {
	return callMeta[SavedTool](ctx, c, "tool_update", spec, meta)
}

// RestoreTool brings back a [Version] by its ID, and with it the status that its
// [Approval] had.
func (c *Client) RestoreTool(ctx context.Context, name, version string, meta Meta) (SavedTool, error) {
	body := struct {
		Version string `json:"version"`
		Meta    Meta   `json:"meta,omitzero"`
	}{version, meta}
	return post[SavedTool](ctx, c, route{path: []string{"tools", name, "restore"}, key: "result", runsCode: true}, body)
}

// RetireTool takes a Tool out of use and keeps its history. It returns the
// daemon's answer, whose shape flintd does not promise.
func (c *Client) RetireTool(ctx context.Context, name string, meta Meta) (json.RawMessage, error) {
	body := struct {
		Meta Meta `json:"meta,omitzero"`
	}{meta}
	return post[json.RawMessage](ctx, c, route{path: []string{"tools", name, "retire"}, key: "result"}, body)
}

// History is the saved versions of a Tool.
type History struct {
	Name     string    `json:"name"`
	Versions []Version `json:"versions"`
}

// Version is one saved state of a Tool.
type Version struct {
	ID          string    `json:"id"`
	Operation   string    `json:"operation"`
	Channel     string    `json:"channel"`
	Timestamp   Timestamp `json:"timestamp"`
	Description string    `json:"description"`
	Message     string    `json:"message"`
	Source      string    `json:"source,omitempty"`
}

// HistoryOptions narrows [Client.History]. Zero fields take the daemon's defaults.
type HistoryOptions struct {
	// Before is the ID of the version to page back from.
	Before string
	Limit  int
	// Source adds each version's Body.
	Source bool
}

// History lists the versions of a Tool.
func (c *Client) History(ctx context.Context, name string, opts HistoryOptions) (History, error) {
	query := params{}.text("before", opts.Before).number("limit", opts.Limit).flag("source", opts.Source)
	return get[History](ctx, c, "history", query.values(), "tools", name, "history")
}
