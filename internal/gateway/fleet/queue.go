package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// The limits of one binding on one gateway.
const (
	// MaxPerPod is how many calls one pod is sent at once.
	MaxPerPod = 128
	// MaxQueued is how many more may wait.
	MaxQueued = 256
	// maxQueuedQuick replaces MaxQueued while calls get through the queue within
	// quickWait. Refusing such a call costs about as much as serving it, so a flood
	// of refusals would crowd out the calls that are served.
	maxQueuedQuick = 2048
	quickWait      = 100 * time.Millisecond

	maxWait = 10 * time.Second
)

// slot is the right to send one call to a pod, or why there is none.
type slot struct {
	pod     *pod
	process *process
	tool    *Tool
	err     error
}

func (s slot) decided() bool { return s.pod != nil || s.err != nil }

type waiter struct {
	name  string
	turn  chan slot
	since time.Time
}

// acquire returns a slot, after waiting in line for at most patience.
func (b *Binding) acquire(ctx context.Context, name string, patience time.Duration) slot {
	b.mu.Lock()
	b.judgeExpiry()
	s := b.pick(name)
	if !s.decided() && b.queueFull() {
		s.err = b.shortage()
	}
	if s.decided() {
		b.mu.Unlock()
		return s
	}
	w := &waiter{name: name, turn: make(chan slot, 1), since: time.Now()}
	b.queue = append(b.queue, w)
	b.mu.Unlock()

	select {
	case s := <-w.turn:
		return s
	case <-ctx.Done():
	case <-time.After(patience):
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.queue, w)
	if i < 0 {
		return <-w.turn
	}
	b.queue = slices.Delete(b.queue, i, i+1)
	return slot{err: b.shortage()}
}

func (b *Binding) queueFull() bool {
	return len(b.queue) >= maxQueuedQuick || len(b.queue) >= MaxQueued && time.Now().After(b.quickUntil)
}

func (b *Binding) release(s slot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.judgeExpiry()
	if s.pod.busy--; s.pod.leaving && s.pod.busy == 0 {
		b.reconcile()
	} else if i := slices.IndexFunc(b.queue, b.serve); i >= 0 {
		if now := time.Now(); now.Sub(b.queue[i].since) < quickWait {
			b.quickUntil = now.Add(quickWait)
		}
		b.queue = slices.Delete(b.queue, i, i+1)
	}
}

// serve ends a waiter's wait if it can.
func (b *Binding) serve(w *waiter) bool {
	s := b.pick(w.name)
	if s.decided() {
		w.turn <- s
	}
	return s.decided()
}

// pick takes a slot on the least busy pod that has the tool as callers see it
// listed. While versions overlap, that may be a pod of either.
func (b *Binding) pick(name string) slot {
	view := b.Current()
	listed := view.Offer.named(name)
	switch {
	case view.Granted == nil:
		return slot{err: ErrNotGranted}
	case listed == nil && view.Starting():
		return slot{}
	case listed == nil:
		return slot{err: ErrNoSuchTool}
	}
	var best slot
	b.turn++
	for i := range b.pods {
		p := b.pods[(b.turn+i)%len(b.pods)]
		if p.busy >= MaxPerPod || best.pod != nil && p.busy >= best.pod.busy || !p.open() {
			continue
		}
		if tool := p.offer.named(name); tool != nil && tool.signature == listed.signature {
			best = slot{pod: p, process: p.process, tool: tool}
		}
	}
	if best.pod != nil {
		best.pod.busy++
	}
	return best
}

// shortage says why a call found no slot.
func (b *Binding) shortage() error {
	if slices.ContainsFunc(b.pods, func(p *pod) bool { return p.open() && p.busy >= MaxPerPod }) {
		return fmt.Errorf("%w; try again shortly, or raise the replicas of ToolBinding %s", ErrBusy, b.Name())
	}
	var fault error
	for _, p := range b.pods {
		if p.fault != nil {
			fault = p.fault
		}
	}
	return b.noPod(fault)
}

func (b *Binding) noPod(fault error) error {
	why := "see why with"
	if fault != nil && !errors.Is(fault, context.Canceled) {
		why = fmt.Sprintf("the last attempt failed (%v); see", fault)
	}
	return fmt.Errorf("%w; %s: kubectl describe toolbinding %s -n %s", ErrNoPod, why, b.Name(), b.key.Namespace)
}
