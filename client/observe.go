package client

import (
	"context"
	"time"
)

// ObservationStatus says how an observed call ended.
type ObservationStatus string

// The statuses of an [Observation].
const (
	ObservationOK    ObservationStatus = "ok"
	ObservationError ObservationStatus = "error"
)

// Observation is a call that a harness made to one of its own tools. It names
// the arguments and never holds their values.
type Observation struct {
	// ID is set by the daemon.
	ID             string            `json:"id,omitempty"`
	Harness        string            `json:"harness"`
	Tool           string            `json:"tool"`
	Status         ObservationStatus `json:"status"`
	Session        string            `json:"session,omitempty"`
	ArgumentKeys   []string          `json:"argumentKeys,omitempty"`
	TranscriptPath string            `json:"transcriptPath,omitempty"`
	At             Timestamp         `json:"at,omitempty"`
}

// ObservationFilter narrows [Client.Observations]. Zero fields take the daemon's defaults.
type ObservationFilter struct {
	Since   time.Time
	Harness string
	Limit   int
}

// Observations lists what harnesses have recorded.
func (c *Client) Observations(ctx context.Context, filter ObservationFilter) ([]Observation, error) {
	query := params{}.text("harness", filter.Harness).number("limit", filter.Limit)
	if !filter.Since.IsZero() {
		query.text("since", string(NewTimestamp(filter.Since)))
	}
	return get[[]Observation](ctx, c, "observations", query.values(), "observations")
}

// Observe records an Observation and returns it as it was stored.
func (c *Client) Observe(ctx context.Context, observation Observation) (Observation, error) {
	observation.ID = ""
	return post[Observation](ctx, c, route{path: []string{"observations"}, key: "observation"}, observation)
}

// Proposal suggests retiring a Tool. The daemon retires nothing by itself.
type Proposal struct {
	ToolRef
	State State `json:"state"`
	// Reason is "contribution" or "idle".
	Reason       string    `json:"reason"`
	Calls        int       `json:"calls"`
	Errors       int       `json:"errors"`
	Contribution float64   `json:"contribution"`
	LastCallAt   Timestamp `json:"lastCallAt"`
	IdleDays     *float64  `json:"idleDays"`
}

// Proposals lists the Tools that the daemon suggests retiring.
func (c *Client) Proposals(ctx context.Context) ([]Proposal, error) {
	return get[[]Proposal](ctx, c, "proposals", nil, "observe")
}

// ObserverStatus counts what the Observer found in its last run.
type ObserverStatus struct {
	Running     bool      `json:"running"`
	LastRunAt   Timestamp `json:"lastRunAt"`
	Candidates  int       `json:"candidates"`
	Drafts      int       `json:"drafts"`
	Refusals    int       `json:"refusals"`
	Retirements int       `json:"retirements"`
}

// ObserverRun is what one run of the Observer found.
type ObserverRun struct {
	At              Timestamp `json:"at"`
	DryRun          bool      `json:"dryRun"`
	ModelConfigured bool      `json:"modelConfigured"`
	WindowFrom      Timestamp `json:"windowFrom"`
	// Candidates are the runs of calls that sessions keep repeating.
	Candidates []struct {
		Pattern string `json:"pattern"`
		Steps   []struct {
			Tool         string   `json:"tool"`
			ArgumentKeys []string `json:"argumentKeys"`
		} `json:"steps"`
		Sessions  int       `json:"sessions"`
		Harnesses []string  `json:"harnesses"`
		FirstAt   Timestamp `json:"firstAt"`
		LastAt    Timestamp `json:"lastAt"`
	} `json:"candidates"`
	// Drafts are the Tools written for candidates, and Refusals the attempts that failed.
	Drafts []struct {
		ToolRef
		Pattern string `json:"pattern"`
		Version string `json:"version"`
	} `json:"drafts"`
	Refusals []struct {
		Pattern string     `json:"pattern"`
		Name    NullString `json:"name"`
		Code    Code       `json:"code"`
		Reason  string     `json:"reason"`
	} `json:"refusals"`
	Retirements []Proposal `json:"retirements"`
	Transcripts struct {
		Read    int `json:"read"`
		Skipped int `json:"skipped"`
	} `json:"transcripts"`
}

// RunObserver has the daemon look for repeated work in its Observations and
// draft Tools for it. A dry run saves nothing.
func (c *Client) RunObserver(ctx context.Context, dryRun bool) (ObserverRun, error) {
	body := struct {
		DryRun bool `json:"dry_run,omitempty"`
	}{dryRun}
	return post[ObserverRun](ctx, c, route{path: []string{"observe"}, key: "run", runsCode: true}, body)
}
