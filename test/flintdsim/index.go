package flintdsim

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/flint-operator/flint-operator/client"
)

const rowsKeptPerTool = 20

type row struct {
	client.Approval
	tool *tool
	age  int
	// text is the row as JSON, or nil since it last changed.
	text []byte
}

// index holds every kept approval row. It is guarded by Daemon.mu.
type index struct {
	byID map[string]*row
	made int
	// list is the answer to GET /approvals, or nil since any row last changed.
	list encoded
}

// rowFor returns the kept row whose key is that of c, or nil.
func (t *tool) rowFor(c content) *row {
	hash := c.manifest.Hash()
	for _, r := range t.rows {
		if r.ManifestHash == hash && r.BodyDigest == c.body.digest {
			return r
		}
	}
	return nil
}

// follow makes the row of t's current version live. A kept row comes back with the status it had.
func (x *index) follow(t *tool, requester string) {
	x.list = nil
	current := t.current()
	if t.live = t.rowFor(current.content); t.live != nil || current.manifest.IsEmpty() {
		return
	}
	x.made++
	t.live = &row{tool: t, age: x.made, Approval: client.Approval{
		ID:           uuid.NewString(),
		Tool:         t.name,
		Library:      t.library.name,
		Version:      client.NullString(current.id),
		Manifest:     current.manifest,
		ManifestHash: current.manifest.Hash(),
		BodyDigest:   current.body.digest,
		Summary:      summary(current.manifest),
		Status:       client.ApprovalPending,
		Requester:    client.NullString(requester),
		RequestedAt:  now(),
	}}
	x.byID[t.live.ID] = t.live
	t.rows = append(t.rows, t.live)
	if len(t.rows) > rowsKeptPerTool {
		oldest := t.rows[0]
		x.drop(t, func(r *row) bool { return r == oldest })
	}
}

func (x *index) drop(t *tool, unwanted func(*row) bool) {
	t.rows = slices.DeleteFunc(t.rows, func(r *row) bool {
		if !unwanted(r) {
			return false
		}
		delete(x.byID, r.ID)
		return true
	})
}

func (x *index) decide(r *row, status client.ApprovalStatus, by, note string) {
	r.Status, r.DecidedBy, r.DecidedAt, r.Note = status, client.NullString(by), now(), client.NullString(note)
	r.text, x.list = nil, nil
}

func (r *row) isLive() bool { return r.tool.live == r }

func oldestFirst(a, b *row) int { return cmp.Compare(a.age, b.age) }

// listRows encodes only the rows that changed, so that a benchmark measures its poller and not the stand-in.
func (d *Daemon) listRows() encoded {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.index.list != nil {
		return d.index.list
	}
	live := make([]*row, 0, len(d.index.byID))
	size := len("[]")
	for _, r := range d.index.byID {
		if !r.isLive() {
			continue
		}
		if r.text == nil {
			r.text = encode(r.Approval)
		}
		live = append(live, r)
		size += len(r.text) + len(",")
	}
	slices.SortFunc(live, oldestFirst)
	list := append(make(encoded, 0, size), '[')
	for i, r := range live {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, r.text...)
	}
	d.index.list = append(list, ']')
	return d.index.list
}

// approval returns the live row as the meta tools show it, or nil.
func (t *tool) approval() *client.ToolApproval {
	r := t.live
	if r == nil {
		return nil
	}
	return &client.ToolApproval{ID: r.ID, Status: r.Status, Summary: r.Summary, DecidedBy: r.DecidedBy, DecidedAt: r.DecidedAt, Note: r.Note}
}
