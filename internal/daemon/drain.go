package daemon

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// drainTimeout need only cover sending: the next leader settles a grant whose
// Examples are still running.
const drainTimeout = 5 * time.Second

// Drain lets no more approvals begin, and waits for those that have. An approval
// is recorded before it is sent, so stopping in between would leave it Failed.
// Denials go on meanwhile.
func (r *Registry) Drain(ctx context.Context) {
	r.draining.Store(true)
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, drainTimeout, true, func(context.Context) (bool, error) {
		r.mu.RLock()
		defer r.mu.RUnlock()
		for _, links := range r.links {
			for _, link := range links {
				if link.granting() {
					return false, nil
				}
			}
		}
		return true, nil
	})
}

func (l *Link) granting() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, lane := range l.lanes {
		if lane.taken[granting] > 0 {
			return true
		}
	}
	return false
}
