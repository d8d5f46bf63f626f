package client

import (
	"context"
	"encoding/json"
)

// Status is a daemon's account of itself.
type Status struct {
	Running bool   `json:"running"`
	Dir     string `json:"dir"`
	// Tools, Retired and Active count Tools. ActiveCap is the most that may be Active.
	Tools     int             `json:"tools"`
	Retired   int             `json:"retired"`
	Active    int             `json:"active"`
	ActiveCap int             `json:"activeCap"`
	Invalid   []InvalidTool   `json:"invalid"`
	Review    []ToolRef       `json:"review"`
	Model     ModelStatus     `json:"model"`
	Tiers     TierStatus      `json:"tiers"`
	Libraries []LibraryStatus `json:"libraries"`
	Observer  ObserverStatus  `json:"observer"`
	// Exports is raw JSON, since flintd does not promise its shape.
	Exports json.RawMessage `json:"exports"`
}

// MarshalJSON writes nil lists as empty ones, as flintd does.
func (s Status) MarshalJSON() ([]byte, error) {
	type wire Status
	s.Invalid, s.Review, s.Libraries = orEmpty(s.Invalid), orEmpty(s.Review), orEmpty(s.Libraries)
	return marshal(wire(s))
}

// InvalidTool is a stored Tool that the daemon cannot load.
type InvalidTool struct {
	Name    string `json:"name"`
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Library string `json:"library"`
}

// ToolRef names a Tool in a Library.
type ToolRef struct {
	Name    string `json:"name"`
	Library string `json:"library"`
}

// ModelStatus says which model the daemon itself uses.
type ModelStatus struct {
	Configured bool   `json:"configured"`
	Provider   string `json:"provider,omitempty"`
	Model      string `json:"model,omitempty"`
}

// TierStatus says which optional tiers the daemon can run.
type TierStatus struct {
	Container ContainerStatus `json:"container"`
}

// ContainerStatus describes the engine behind [TierContainer].
type ContainerStatus struct {
	Available bool       `json:"available"`
	Engine    NullString `json:"engine"`
	Version   NullString `json:"version"`
}

// LibraryStatus describes one Library.
type LibraryStatus struct {
	Library string     `json:"library"`
	Dir     string     `json:"dir"`
	Tools   int        `json:"tools"`
	Retired int        `json:"retired"`
	Remote  NullString `json:"remote"`
	Error   NullString `json:"error"`
}

// Status asks the daemon how it is. It is also the way to check a URL and a token.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return get[Status](ctx, c, "status", nil, "status")
}
