package fleet

import (
	"testing"
	"time"
)

func TestAQueueMayGrowOnlyWhileItMovesQuickly(t *testing.T) {
	stuck, quick := time.Time{}, time.Now().Add(time.Hour)
	for _, c := range []struct {
		waiting    int
		quickUntil time.Time
		full       bool
	}{
		{MaxQueued - 1, stuck, false}, {MaxQueued, stuck, true},
		{maxQueuedQuick - 1, quick, false}, {maxQueuedQuick, quick, true},
	} {
		b := &Binding{queue: make([]*waiter, c.waiting), quickUntil: c.quickUntil}
		if b.queueFull() != c.full {
			t.Errorf("%d waiting, quick until %v: full is %v", c.waiting, c.quickUntil, !c.full)
		}
	}
}
