package toolkit

import (
	"sync"
	"time"
)

// Waking a thread takes longer than many calls do. So a tool whose last
// quickStreak calls each ended within quickCall runs on the reader's goroutine.
// The streak is long so that a tool with mixed speeds seldom holds up the reader.
const (
	quickCall   = 50 * time.Microsecond
	quickStreak = 128
	reliefTick  = time.Millisecond
)

func (m *method) took(d time.Duration) {
	if d > quickCall {
		m.quickCalls.Store(0)
	} else if m.quickCalls.Load() < quickStreak {
		m.quickCalls.Add(1)
	}
}

// relief starts another reader when such a call turns out to be slow, within two
// ticks. Its timer runs only while calls do, and is not touched for each one.
type relief struct {
	takeOver func()

	mu      sync.Mutex
	running *method
	// turn is odd while the reader is in a call; seen is its value at the last tick.
	turn, seen uint64
	ticking    bool
}

// leave notes that the reader is about to run a call.
func (r *relief) leave(m *method) (turn uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.turn++
	r.running = m
	if !r.ticking {
		r.ticking, r.seen = true, r.turn
		time.AfterFunc(reliefTick, r.tick)
	}
	return r.turn
}

// resume reports whether the reader that left on that turn still has its job.
func (r *relief) resume(turn uint64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turn != turn {
		return false
	}
	r.turn++
	return true
}

func (r *relief) tick() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ticking = r.turn != r.seen; r.ticking {
		r.seen = r.turn
		time.AfterFunc(reliefTick, r.tick)
	} else if r.turn%2 == 1 {
		r.turn++
		r.running.took(reliefTick)
		go r.takeOver()
	}
}
