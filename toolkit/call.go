package toolkit

import (
	"context"
	"errors"
	"fmt"
	"log"
	"reflect"
	"runtime/debug"
	"time"

	"github.com/flint-operator/flint-operator/internal/envelope"
)

// A reason is for a reader, and must never push its reply past the line limit.
const maxReason = 64 << 10

type callID struct{ run, call string }

// call is an accepted call, and the context that its function gets.
type call struct {
	context.Context
	Call
	cancel context.CancelFunc
	method *method
	args   reflect.Value
	size   int
}

func (c *call) id() callID { return callID{c.Run, c.ID} }

func (c *call) Value(key any) any {
	if key == (callKey{}) {
		return &c.Call
	}
	return c.Context.Value(key)
}

// start runs c, and reports whether this goroutine is still the reader.
func (s *session) start(c *call) (stillReader bool) {
	select {
	case s.slots <- struct{}{}:
	default:
		go s.await(c)
		return true
	}
	if c.method.quickCalls.Load() < quickStreak {
		go s.runApart(c)
		return true
	}
	defer s.release()
	s.unflushed++
	turn := s.relief.leave(c.method)
	s.run(c)
	if s.relief.resume(turn) {
		return true
	}
	_ = s.out.Flush()
	return false
}

func (s *session) await(c *call) {
	select {
	case s.slots <- struct{}{}:
		s.runApart(c)
	case <-c.Done():
		defer s.active.Done()
		s.finish(c, reflect.Value{}, NotRun("the call was canceled while it waited for its turn"))
		_ = s.out.Flush()
	}
}

// runApart keeps the slot until the reply is written, so that replies cannot
// pile up for a host that does not read.
func (s *session) runApart(c *call) {
	defer s.release()
	defer s.out.Flush()
	s.run(c)
}

func (s *session) release() {
	<-s.slots
	s.active.Done()
}

var errGoexit = errors.New("the function called runtime.Goexit")

// run queues exactly one reply, however the function ends.
func (s *session) run(c *call) {
	var result reflect.Value
	err := errGoexit
	began := time.Now()
	defer func() {
		if p := recover(); p != nil {
			log.Printf("%s panicked: %v\n%s", c.method.identity, p, debug.Stack())
			err = fmt.Errorf("the function panicked: %v", p)
		}
		c.method.took(time.Since(began))
		s.finish(c, result, err)
	}()
	result, err = c.method.invoke(c, c.args)
}

func (s *session) finish(c *call, result reflect.Value, err error) {
	line := envelope.NewLine()
	line.B = c.appendReply(line.B, result, err)
	c.cancel()
	s.mu.Lock()
	delete(s.calls, c.id())
	s.heldBytes -= c.size
	s.mu.Unlock()
	_ = s.out.Queue(line) // Serve watches for a failure.
}

func (c *call) appendReply(dst []byte, result reflect.Value, err error) (reply []byte) {
	// A nil pointer in an error interface panics when it is unwrapped or printed.
	defer func() {
		if p := recover(); p != nil {
			reply = c.appendReason(dst, envelope.Unknown, fmt.Sprintf("reading the function's %T panicked: %v", err, p))
		}
	}()
	if err == nil {
		return c.appendValue(dst, envelope.Ok, c.method.result, result)
	}
	switch chosen, declared := outcomeOf(err), c.method.failed; {
	case chosen == nil:
		return c.appendReason(dst, envelope.Unknown, err.Error())
	case chosen.kind != envelope.Failed:
		return c.appendReason(dst, chosen.kind, err.Error())
	case declared == nil || declared.typ != chosen.value.Type():
		return c.appendReason(dst, envelope.Unknown,
			fmt.Sprintf("%v, but %s is not the tool's declared error type", err, chosen.value.Type()))
	default:
		return c.appendValue(dst, envelope.Failed, declared, chosen.value)
	}
}

func (c *call) appendValue(dst []byte, kind envelope.Kind, s *shape, v reflect.Value) []byte {
	reply, err := encode(envelope.BeginReply(dst, c.Run, c.ID, kind), s, v)
	if err != nil {
		return c.appendReason(dst, envelope.Unknown, "the function ran, but its value cannot be sent: "+err.Error())
	}
	return envelope.EndReply(reply)
}

func (c *call) appendReason(dst []byte, kind envelope.Kind, reason string) []byte {
	dst = envelope.BeginReply(dst, c.Run, c.ID, kind)
	return envelope.EndReply(envelope.AppendQuote(dst, reason[:min(len(reason), maxReason)]))
}
