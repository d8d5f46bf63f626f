package flintdsim

import (
	"sync"
	"time"

	"github.com/flint-operator/flint-operator/client"
)

type faults struct {
	answersToLose int
	examplesTake  time.Duration
	// failing holds, by Tool name, why its Examples fail.
	failing map[string]string
	capFull bool
}

// Hang makes every request wait, as if the process were stopped, until Hang(false).
// A POST that arrived meanwhile is then carried out even if its caller has gone.
func (d *Daemon) Hang(on bool) { d.hang.set(on) }

// HoldExamples makes a grant wait in its Examples until HoldExamples(false).
// The grant is in [Daemon.Runs] by then, and its Library's queue waits behind it.
func (d *Daemon) HoldExamples(on bool) { d.examples.set(on) }

// SlowExamples makes the Examples of each grant take that much longer.
func (d *Daemon) SlowExamples(by time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults.examplesTake = by
}

// LoseAnswers drops the connections of the next n approvals and denials, after carrying them out.
func (d *Daemon) LoseAnswers(n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults.answersToLose = n
}

// FailExamples makes each grant of the named Tool fail for that reason, as if
// a host that it needs were down. An empty reason ends the fault.
func (d *Daemon) FailExamples(name, reason string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.faults.failing[name] = reason; reason == "" {
		delete(d.faults.failing, name)
	}
}

// FillActiveCap leaves no room for another Active Tool, until FillActiveCap(false).
func (d *Daemon) FillActiveCap(on bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults.capFull = on
}

// Damage is what happened to a daemon's index.
type Damage string

const (
	// Corrupt keeps decided rows as they were. Pending ones come back under new ids.
	Corrupt Damage = "corrupt"
	// Deleted brings every Tool's row back pending under a new id, and forgets old rows.
	Deleted Damage = "deleted"
)

// RebuildIndex is a restart after the damage. A grant in progress gets no answer and does not take.
func (d *Daemon) RebuildIndex(after Damage) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for t := range d.allTools() {
		d.index.drop(t, func(r *row) bool { return after == Deleted || r.Status == client.ApprovalPending })
		d.index.follow(t, "")
	}
}

// gate is open until it is set.
type gate struct {
	mu sync.Mutex
	// opened is nil while the gate is open, and is closed to open it.
	opened chan struct{}
}

func (g *gate) set(shut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case shut && g.opened == nil:
		g.opened = make(chan struct{})
	case !shut && g.opened != nil:
		close(g.opened)
		g.opened = nil
	}
}

// await returns once g is open. It drops the request if the daemon closes or giveUp does first.
func (d *Daemon) await(g *gate, giveUp <-chan struct{}) {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened == nil {
		return
	}
	select {
	case <-opened:
	case <-giveUp:
		dropConnection()
	case <-d.life.Done():
		dropConnection()
	}
}

func (d *Daemon) pause(duration time.Duration) {
	if duration <= 0 {
		return
	}
	select {
	case <-time.After(duration):
	case <-d.life.Done():
		dropConnection()
	}
}
