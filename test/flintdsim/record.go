package flintdsim

import (
	"slices"
	"strings"
	"time"

	"github.com/flint-operator/flint-operator/client"
)

// record is what the daemon saw, for a test to judge the operator by. It outlives an index.
type record struct {
	decisions []*Decision
	runs      []*Run
	requests  map[string]int
}

// Key is what makes a row the same row under any id.
type Key struct{ Library, Tool, ManifestHash, BodyDigest string }

// KeyOf returns a row's key.
func KeyOf(row client.Approval) Key {
	return Key{Library: row.Library, Tool: row.Tool, ManifestHash: row.ManifestHash, BodyDigest: row.BodyDigest}
}

// Verb is what a decision asks for.
type Verb string

// The verbs, as they are in the route.
const (
	Approve Verb = "approve"
	Deny    Verb = "deny"
)

// Decision is one approval or denial that came with the right token.
type Decision struct {
	// Key is zero if no row had that id.
	Key
	RowID string
	Verb  Verb
	// Note is as it was sent, uncut.
	Note string
	// Time is when the request arrived. Done is zero until it has been carried out.
	Time, Done time.Time
	// Status is what it left the row as. It is empty if it changed nothing.
	Status client.ApprovalStatus
	// Lost is set if the daemon dropped the connection instead of answering.
	Lost bool
}

// Run is one run of a row's Examples with its Manifest in force. Only a grant causes one.
type Run struct {
	Key
	RowID string
	// Note is that of the approval that caused it.
	Note string
	// Time is when it started. Done is zero until it has ended.
	Time, Done time.Time
	// Failure is empty if the Examples passed.
	Failure string
}

// Row is a kept approval row.
type Row struct {
	client.Approval
	// Live is set if GET /approvals lists it.
	Live bool
}

func (r *row) snapshot() Row {
	if r == nil {
		return Row{}
	}
	return Row{Approval: r.Approval, Live: r.isLive()}
}

// Row returns the live row of the named Tool, or the zero Row if there is none.
func (d *Daemon) Row(name string) Row {
	live, _ := d.change(Tool{Name: name}, func(*tool) error { return nil })
	return live
}

// Rows returns the kept rows of the named Tool in every Library, oldest first. An empty name is every Tool.
func (d *Daemon) Rows(name string) []Row {
	d.mu.Lock()
	defer d.mu.Unlock()
	var kept []*row
	for _, r := range d.index.byID {
		if name == "" || r.Tool == name {
			kept = append(kept, r)
		}
	}
	slices.SortFunc(kept, oldestFirst)
	rows := make([]Row, len(kept))
	for i, r := range kept {
		rows[i] = r.snapshot()
	}
	return rows
}

// Decisions returns the decisions on the named Tool in the order received. An empty name is every Tool.
func (d *Daemon) Decisions(name string) []Decision {
	d.mu.Lock()
	defer d.mu.Unlock()
	return about(name, d.record.decisions)
}

// Runs returns the runs of the named Tool's Examples in the order begun. An empty name is every Tool.
func (d *Daemon) Runs(name string) []Run {
	d.mu.Lock()
	defer d.mu.Unlock()
	return about(name, d.record.runs)
}

func (k Key) isAbout(name string) bool { return name == "" || k.Tool == name }

func about[Entry interface{ isAbout(string) bool }](name string, entries []*Entry) []Entry {
	var matching []Entry
	for _, entry := range entries {
		if (*entry).isAbout(name) {
			matching = append(matching, *entry)
		}
	}
	return matching
}

// Requests counts the requests with the right token on one route, such as
// "GET /approvals" or "GET /tools/{name}". Waiting for two more polls is how a
// test learns that a poller has seen a change.
func (d *Daemon) Requests(route string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.record.requests[route]
}

func (d *Daemon) countRequest(r request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.record.requests[r.Method+" "+strings.TrimPrefix(r.Pattern, apiPrefix)]++
}
