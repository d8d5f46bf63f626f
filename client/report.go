package client

import "context"

// Outcome is the caller's judgement of a call.
type Outcome string

// The outcomes of a [Report].
const (
	OutcomePositive Outcome = "positive"
	OutcomeNegative Outcome = "negative"
)

// Report is a recorded [Outcome], with the Tool's contribution after it.
type Report struct {
	ID           string  `json:"id"`
	Tool         string  `json:"tool"`
	Library      string  `json:"library"`
	Outcome      Outcome `json:"outcome"`
	Contribution float64 `json:"contribution"`
}

// Report tells the daemon whether a call helped. callID is [CallResult.ID], or
// the detail "callId" of the [*Error] of a call that failed.
func (c *Client) Report(ctx context.Context, callID string, outcome Outcome, note string) (Report, error) {
	body := struct {
		Outcome Outcome `json:"outcome"`
		Note    string  `json:"note,omitempty"`
	}{outcome, note}
	return post[Report](ctx, c, route{path: []string{"calls", callID, "report"}, key: "report"}, body)
}
