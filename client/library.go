package client

import "context"

// LibraryEntry is one Tool, in any state, with its record of use.
type LibraryEntry struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	State       State  `json:"state"`
	// Downgraded says why the Tool is below the state that its version declares.
	Downgraded NullString `json:"downgraded"`
	Calls      int        `json:"calls"`
	Errors     int        `json:"errors"`
	LastCallAt Timestamp  `json:"lastCallAt"`
	// Contribution is the daemon's score of how much the Tool has helped.
	Contribution float64  `json:"contribution"`
	Library      string   `json:"library"`
	NeedsReview  bool     `json:"needs_review"`
	Tier         Tier     `json:"tier"`
	Manifest     Manifest `json:"manifest"`
	// Approval is empty when the Tool needs none.
	Approval ApprovalStatus `json:"approval"`
}

// Library lists every Tool of every Library.
func (c *Client) Library(ctx context.Context) ([]LibraryEntry, error) {
	return get[[]LibraryEntry](ctx, c, "library", nil, "library")
}

// FindEntry is a Tool that matches a search.
type FindEntry struct {
	Name         string    `json:"name"`
	Description  string    `json:"description"`
	State        State     `json:"state"`
	Contribution float64   `json:"contribution"`
	Library      string    `json:"library"`
	Score        float64   `json:"score"`
	Siblings     []Sibling `json:"siblings"`
}

// MarshalJSON writes nil Siblings as an empty list, as flintd does.
func (f FindEntry) MarshalJSON() ([]byte, error) {
	type wire FindEntry
	f.Siblings = orEmpty(f.Siblings)
	return marshal(wire(f))
}

// Sibling is a Tool that is close to the one found.
type Sibling struct {
	Name    string `json:"name"`
	State   State  `json:"state"`
	Library string `json:"library"`
}

// Find searches the Libraries. A limit of 0 is the daemon's default.
func (c *Client) Find(ctx context.Context, query string, limit int) ([]FindEntry, error) {
	return get[[]FindEntry](ctx, c, "find", params{}.text("q", query).number("limit", limit).values(), "find")
}
