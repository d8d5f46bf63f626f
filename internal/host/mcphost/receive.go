package mcphost

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/internal/envelope"
	"github.com/flint-operator/flint-operator/internal/host"
)

// Answers to a server's own requests queue up if it does not read them.
const (
	maxAnswersPerSecond = 100
	maxRequestID        = 256
)

func (c *Conn) receive(m *envelope.Message, line []byte, err error) {
	switch {
	case m.Method == nil:
		if id, bad := strconv.ParseUint(string(m.ID), 10, 64); bad == nil {
			c.Deliver(id, response(m, err))
		}
	case m.ID != nil:
		c.answer(m)
	case string(m.Method) == "notifications/progress":
		c.progress(line)
	case string(m.Method) == "notifications/tools/list_changed":
		select {
		case c.stale <- struct{}{}:
		default:
		}
	}
}

// response gives Failed, with no Value, for a JSON-RPC error.
func response(m *envelope.Message, err error) host.Outcome {
	switch {
	case err != nil:
		return host.Unreadable(err)
	case m.Result == nil && m.Error != nil:
		return host.Outcome{Kind: host.Failed, Reason: m.ErrorText()}
	case m.Result.Kind() != jsontext.KindBeginObject:
		return host.Unreadable(errors.New("its result is not an object"))
	}
	return host.Outcome{Kind: host.Ok, Value: m.Result.Clone()}
}

// judge turns the response to tools/call into the outcome of the call.
func judge(outcome host.Outcome) host.Outcome {
	if outcome.Kind == host.Failed {
		// No error code proves that nothing ran: a handler may return any of them.
		return host.Outcome{Kind: host.Unknown, Reason: fmt.Sprintf("%s, and the server answered: %s", host.MayHaveRun, outcome.Reason)}
	}
	// Most results never mention the member, and are spared a second parse.
	if outcome.Kind != host.Ok || !bytes.Contains(outcome.Value, []byte(`isError"`)) {
		return outcome
	}
	var result struct {
		IsError bool `json:"isError"`
	}
	if err := json.Unmarshal(outcome.Value, &result); err != nil {
		return host.Unreadable(err)
	}
	if result.IsError {
		outcome.Kind = host.Failed
	}
	return outcome
}

// answer keeps a server from waiting on roots, sampling or elicitation, which a
// connection that many callers share cannot offer.
func (c *Conn) answer(m *envelope.Message) {
	switch {
	case len(m.ID) > maxRequestID || !c.answers.Allow():
	case string(m.Method) == "ping":
		c.send(envelope.AppendResult(nil, m.ID, jsontext.Value("{}")))
	default:
		c.send(envelope.AppendError(nil, m.ID, envelope.CodeMethodNotFound, fmt.Sprintf("this host does not offer %.64s", m.Method)))
	}
}

func (c *Conn) progress(line []byte) {
	var n struct {
		Params struct {
			Token uint64 `json:"progressToken"`
			Progress
		} `json:"params"`
	}
	if json.Unmarshal(line, &n) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if watcher := c.watchers[n.Params.Token]; watcher != nil {
		watcher(n.Params.Progress)
	}
}
