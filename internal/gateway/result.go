package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/gateway/fleet"
	"github.com/flint-operator/flint-operator/internal/gateway/upstream"
	"github.com/flint-operator/flint-operator/internal/host"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// maxMessage bounds what a tool can put in an error's message.
const maxMessage = 16 << 10

// result is how a call ended, before it is put in the words of REST or MCP.
type result struct {
	outcome host.Kind
	// target names the binding or daemon that the call went to, if any.
	target string
	// id is set for a call that went to a binding.
	id string
	// value is the result of Ok, unless relayed holds it.
	value jsontext.Value
	// native is set when value is an MCP server's own CallToolResult, which is
	// kept for Failed too.
	native bool
	// refusal is nil for Ok.
	refusal *client.Error
	// relayed is a daemon's answer, which REST passes on as it is.
	relayed upstream.Answer
}

func bindingTarget(name string) string { return "toolbinding/" + name }
func daemonTarget(name string) string  { return "flintdaemon/" + name }

func failure(outcome host.Kind, code client.Code, message string) *client.Error {
	return &client.Error{Code: code, Message: visible.Clip(message, maxMessage), Details: map[string]any{"outcome": string(outcome)}}
}

func notRun(code client.Code, format string, args ...any) *client.Error {
	return failure(host.NotRun, code, fmt.Sprintf(format, args...))
}

// refused is the result of a call that the gateway answers itself.
func refused(refusal *client.Error) result {
	if refusal.Details == nil {
		refusal.Details = map[string]any{"outcome": string(host.NotRun)}
	}
	return result{outcome: host.Kind(refusal.Detail("outcome")), refusal: refusal}
}

// bindingResult gives each outcome its code. tool is nil only for NotRun.
func bindingResult(tool *fleet.Tool, outcome host.Outcome) result {
	r := result{outcome: outcome.Kind, value: outcome.Value, native: outcome.Value != nil && tool.MCP}
	code, message := client.CodeInternalError, outcome.Reason
	switch {
	case outcome.Kind == host.Ok:
		return r
	case outcome.Kind == host.Failed:
		code, message = client.CodeCallFailed, "the tool failed: "+failureText(r)
	case outcome.Kind == host.BadReply:
		code = client.CodeInvalidResult
	case outcome.Kind == host.NotRun && errors.Is(outcome.Cause, host.ErrBadRequest):
		code = client.CodeInvalidArguments
	case outcome.Kind == host.NotRun:
		code, message = client.CodeWorkerUnavailable, "the call did not run: "+message
	case errors.Is(outcome.Cause, context.DeadlineExceeded):
		code, message = client.CodeTimeout, host.MayHaveRun+", but no reply came within the binding's callTimeout"
	}
	r.refusal = failure(outcome.Kind, code, message)
	if outcome.Kind == host.Failed {
		r.refusal.Details["error"] = outcome.Value
	}
	return r
}

// failureText is a tool's own account of its failure.
func failureText(r result) string {
	var failed struct {
		Content []client.MCPText `json:"content"`
	}
	if !r.native || json.Unmarshal(r.value, &failed) != nil {
		return string(r.value)
	}
	var texts []string
	for _, block := range failed.Content {
		if block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// unanswered explains an error of upstream.Daemon.Send.
func unanswered(err error) *client.Error {
	if errors.Is(err, upstream.ErrNotSent) {
		return notRun(client.CodeWorkerUnavailable, "%v", err)
	}
	code := client.CodeInternalError
	if errors.Is(err, context.DeadlineExceeded) {
		code = client.CodeTimeout
	}
	return failure(host.Unknown, code, fmt.Sprintf("%s, but %v", host.MayHaveRun, err))
}

// daemonResult reads of a daemon's answer only how the call ended.
func daemonResult(answer upstream.Answer) result {
	if answer.Status == http.StatusOK {
		return result{outcome: host.Ok, relayed: answer}
	}
	var said struct {
		Error struct {
			Code    client.Code `json:"code"`
			Message string      `json:"message"`
		} `json:"error"`
	}
	if json.Unmarshal(answer.Body, &said, upstream.Lenient) != nil || said.Error.Code == "" {
		return refused(unanswered(fmt.Errorf("HTTP %d came back with an error that is not flintd's", answer.Status)))
	}
	r := result{outcome: host.NotRun, refusal: &client.Error{Code: said.Error.Code, Message: said.Error.Message}, relayed: answer}
	switch code := said.Error.Code; {
	case code == client.CodeCallFailed, code == client.CodeExampleFailed, code == client.CodeRecursiveCall:
		r.outcome = host.Failed
	case code == client.CodeInvalidResult, code == client.CodeUnserializableResult, code == client.CodeResultTooLarge:
		r.outcome = host.BadReply
	case answer.Status >= http.StatusInternalServerError:
		r.outcome = host.Unknown
	}
	return r
}
