package gateway

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/envelope"
	"github.com/flint-operator/flint-operator/internal/gateway/fleet"
	"github.com/flint-operator/flint-operator/internal/gateway/upstream"
	"github.com/flint-operator/flint-operator/internal/host/mcphost"
)

const (
	// callIDPrefix starts the id of a binding's call: gw.RANDOM.TOOL.
	callIDPrefix = "gw."
	maxSession   = 256
)

// call is one call, from either interface.
type call struct {
	// via is "rest" or "mcp".
	via     string
	name    string
	args    span
	session string
	// body is the request as its caller wrote it for flintd's API, if it did.
	body     []byte
	progress func(mcphost.Progress)
}

// serveCall answers POST /call.
func (q *request) serveCall() *client.Error {
	body, refusal := q.readBody()
	if refusal != nil {
		return refusal
	}
	var asked struct {
		Name string `json:"name"`
		Args span   `json:"args"`
		Meta struct {
			SessionID string `json:"sessionId"`
		} `json:"meta"`
	}
	// Duplicate members are refused, so a daemon reads the name that was read here.
	if err := json.Unmarshal(body, &asked); err != nil || asked.Name == "" {
		return notRun(client.CodeInvalidArguments, `the body must be JSON like {"name": "TOOL", "args": {...}}: %s`, jsonFault(err, "it has no name"))
	}
	r := q.call(q.r.Context(), call{via: "rest", name: asked.Name, args: asked.Args, session: asked.Meta.SessionID, body: body})
	switch {
	case r.relayed.Body != nil:
		q.write(r.relayed.Status, r.relayed.Body)
	case r.refusal != nil:
		q.refuse(r.refusal)
	default:
		out := envelope.NewLine()
		defer out.Release()
		if out.B = append(out.B, `{"call":{"id":`...); r.id == "" {
			out.B = append(out.B, "null"...)
		} else {
			out.B = envelope.AppendQuote(out.B, r.id)
		}
		out.B = append(append(append(out.B, `,"result":`...), r.value...), "}}"...)
		q.write(http.StatusOK, out.B)
	}
	return nil
}

// call runs a tool of any kind, and leaves its metrics, span and audit line.
func (q *request) call(ctx context.Context, c call) result {
	record := q.observer.begin(q, c.via)
	tool, r := q.dispatch(ctx, c)
	record.end(tool, r)
	return r
}

// dispatch also returns the name of the tool that was meant, which tool_run hides.
func (q *request) dispatch(ctx context.Context, c call) (string, result) {
	name := c.name
	args, refusal := c.args.object()
	if refusal == nil && name == "tool_run" {
		var inner struct {
			Name string `json:"name"`
			Args span   `json:"args"`
		}
		if err := json.Unmarshal(args, &inner); err != nil || inner.Name == "" {
			return name, refused(notRun(client.CodeInvalidArguments, `tool_run takes {"name": "TOOL", "args": {...}}: %s`, jsonFault(err, "there is no name")))
		}
		name = inner.Name
		args, refusal = inner.Args.object()
	}
	if refusal != nil {
		return name, refused(refusal)
	}
	if client.IsMetaTool(name) && name == c.name {
		return name, q.callMeta(ctx, c, args)
	}
	at, refusal := q.locate(name)
	switch {
	case refusal != nil:
		return name, refused(refusal)
	case at.binding != nil:
		return name, q.callBinding(ctx, at.binding, fleet.Call{Name: name, Args: args, Run: c.session[:min(len(c.session), maxSession)], Progress: c.progress})
	}
	return name, q.callDaemon(ctx, c, name)
}

func (q *request) callBinding(ctx context.Context, binding *fleet.Binding, c fleet.Call) (r result) {
	switch tool, outcome := binding.Call(ctx, c); {
	case errors.Is(outcome.Cause, fleet.ErrNotGranted), errors.Is(outcome.Cause, fleet.ErrNoSuchTool) && binding.Current().Waits():
		r = refused(notGranted(binding.Current(), c.Name))
	case errors.Is(outcome.Cause, fleet.ErrNoSuchTool):
		r = refused(q.notFound(c.Name))
	default:
		r = bindingResult(tool, outcome)
		if tool != nil {
			r.id = callIDPrefix + strconv.FormatUint(rand.Uint64(), 36) + "." + tool.Name
		}
		if r.refusal != nil && r.id != "" {
			r.refusal.Details["callId"] = r.id
		}
	}
	if binding.Current().Object != nil { // or a deleted binding's metrics would come back
		r.target = bindingTarget(binding.Name())
	}
	return r
}

// callDaemon passes a call on whole. name is the tool that it is meant for.
func (q *request) callDaemon(ctx context.Context, c call, name string) (r result) {
	if q.daemon == nil {
		return refused(q.notFound(name))
	}
	if c.body == nil {
		args, _ := c.args.object()
		c.body = marshal(client.CallRequest{Name: c.name, Args: args, Meta: client.Meta{SessionID: c.session, Harness: c.via}})
	}
	if answer, refusal := q.send(ctx, upstream.Request{Method: http.MethodPost, Path: "/call", Body: c.body}); refusal != nil {
		r = refused(refusal)
	} else {
		r = daemonResult(answer)
	}
	r.target = daemonTarget(q.daemon.Name())
	return r
}

func (q *request) send(ctx context.Context, req upstream.Request) (upstream.Answer, *client.Error) {
	// flintd would hang up in mid-upload, and the caller could not know that nothing ran.
	if len(req.Body) > upstream.MaxRequest {
		return upstream.Answer{}, tooLarge(upstream.MaxRequest)
	}
	answer, err := q.daemon.Send(ctx, req)
	if err != nil {
		return answer, unanswered(err)
	}
	return answer, nil
}
