package client

import (
	"context"
	"errors"
)

// ApprovalStatus is where an [Approval] stands. The empty value is null.
type ApprovalStatus string

// The statuses of an [Approval].
const (
	ApprovalPending  ApprovalStatus = "pending"
	ApprovalApproved ApprovalStatus = "approved"
	ApprovalDenied   ApprovalStatus = "denied"
)

// MarshalJSON writes the empty value as null.
func (s ApprovalStatus) MarshalJSON() ([]byte, error) { return NullString(s).MarshalJSON() }

// Approval is a Tool's request for its Manifest. Its key is Library, Tool,
// ManifestHash and BodyDigest; the ID changes when the daemon rebuilds its index.
type Approval struct {
	ID      string     `json:"id"`
	Tool    string     `json:"tool"`
	Library string     `json:"library"`
	Version NullString `json:"version"`
	// Manifest holds the fields that this package knows. If its Hash is not
	// ManifestHash, the Tool asks for more than Manifest shows.
	Manifest     Manifest       `json:"manifest"`
	ManifestHash string         `json:"manifestHash"`
	BodyDigest   string         `json:"bodyDigest"`
	Summary      string         `json:"summary"`
	Status       ApprovalStatus `json:"status"`
	// Requester is a session's name, which the agent chose.
	Requester   NullString `json:"requester"`
	RequestedAt Timestamp  `json:"requestedAt"`
	// DecidedBy is "operator" for any person, or "flintd" after a grant that failed.
	DecidedBy NullString `json:"decidedBy"`
	DecidedAt Timestamp  `json:"decidedAt"`
	Note      NullString `json:"note"`
}

// Promotion says what a decision did to the Tool's state.
type Promotion string

// The promotions of a [Decision].
const (
	PromotionPromoted  Promotion = "promoted"
	PromotionBlocked   Promotion = "blocked" // granted, but the Active cap is full
	PromotionUnchanged Promotion = "unchanged"
)

// Decision is an [Approval] as a decision left it.
type Decision struct {
	Approval
	Promotion Promotion  `json:"promotion"`
	Message   NullString `json:"message"`
}

// Approvals lists each Tool's live Approval, of any status, oldest first.
//
// If some rows are malformed it returns the others with a [*MalformedRowsError].
// After any other error it returns nil. To poll, use [Client.ApprovalPoller].
func (c *Client) Approvals(ctx context.Context) ([]Approval, error) {
	rows, _, err := c.ApprovalPoller().Poll(ctx)
	return rows, err
}

// Approve grants an Approval. The daemon first runs the Tool's Examples with the
// Manifest in force, which has real side effects and goes on if ctx ends.
//
// Examples that fail are no error: the Decision's Status is then
// [ApprovalPending] and its Message says why.
func (c *Client) Approve(ctx context.Context, id, note string) (Decision, error) {
	return c.decide(ctx, route{path: []string{"approvals", id, "approve"}, runsCode: true}, note)
}

// Deny refuses an Approval or takes a grant back. The agent is shown the note.
func (c *Client) Deny(ctx context.Context, id, note string) (Decision, error) {
	return c.decide(ctx, route{path: []string{"approvals", id, "deny"}}, note)
}

func (c *Client) decide(ctx context.Context, r route, note string) (Decision, error) {
	r.key = "approval"
	return post[Decision](ctx, c, r, struct {
		Note string `json:"note,omitempty"`
	}{note})
}

// check refuses a row that cannot be identified or judged.
func (a *Approval) check() error {
	for _, field := range [...]struct{ name, value string }{
		{"id", a.ID}, {"tool", a.Tool}, {"library", a.Library},
		{"manifestHash", a.ManifestHash}, {"bodyDigest", a.BodyDigest},
	} {
		if field.value == "" {
			return errors.New(`it has no "` + field.name + `"`)
		}
	}
	if a.Status != ApprovalPending && a.Status != ApprovalApproved && a.Status != ApprovalDenied {
		return errors.New(`its "status" is not pending, approved or denied`)
	}
	return nil
}
