package gateway

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/gateway/access"
	"github.com/flint-operator/flint-operator/internal/gateway/fleet"
	"github.com/flint-operator/flint-operator/internal/gateway/pipe"
	"github.com/flint-operator/flint-operator/internal/visible"
)

const (
	// stdioGrace is how long a stream outlives the gateway's other work. It cannot
	// be moved to another replica, and may never end by itself.
	stdioGrace = 30 * time.Second
	// maxCloseReason is what fits in a WebSocket's last frame.
	maxCloseReason = 120
)

var (
	errRightLost  = errors.New("the caller may no longer attach to the binding")
	errStopping   = errors.New("this replica of the gateway is stopping; attach again")
	errCallerLeft = errors.New("the caller hung up")
)

// serveStdio joins a WebSocket to a process of its own.
func (q *request) serveStdio() *client.Error {
	name := q.route.subject
	right := q.right(v1alpha1.VerbAttach, bindingResource, name)
	if refusal := q.require(right); refusal != nil {
		return refusal
	}
	view := q.fleet.Catalog(q.route.namespace).View(name)
	switch {
	case view == nil:
		return client.Errorf(client.CodeNotFound, "there is no ToolBinding %s; list them with: kubectl get toolbindings -n %s", name, q.route.namespace)
	case !strings.EqualFold(q.r.Header.Get("Upgrade"), "websocket"):
		return client.Errorf(client.CodeInvalidArguments, "this route is a WebSocket; use it with: kubectl flint stdio %s -n %s", name, q.route.namespace)
	}
	ctx, end := context.WithCancelCause(q.r.Context())
	defer end(nil)
	stream, err := view.Attach(ctx)
	if errors.Is(err, fleet.ErrNotGranted) {
		return notGranted(view.Current(), name)
	} else if err != nil {
		return notRun(client.CodeWorkerUnavailable, "%v", err)
	}
	q.attached.Add(1)
	defer q.attached.Done()
	ws, err := websocket.Accept(q.w, q.r, &websocket.AcceptOptions{Subprotocols: []string{pipe.Subprotocol}})
	if err != nil {
		return nil // Accept has answered.
	}
	audit := q.observer.audit.With("caller", q.caller.Name(), "namespace", q.route.namespace, "target", bindingTarget(name))
	audit.Info("attach")
	began := time.Now()

	go q.guard(ctx, right, end)
	why := join(ws, stream, end)
	audit.Info("detach", "cause", why, "durationMs", milliseconds(time.Since(began)))
	return nil
}

// guard ends a stream when its caller loses the right to it, or the gateway stops.
// As with kubectl exec, the token's own expiry does not end it.
func (q *request) guard(ctx context.Context, right access.Right, end context.CancelCauseFunc) {
	reviews := time.NewTicker(access.TTL)
	defer reviews.Stop()
	closing := q.closing
	var grace <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-closing:
			closing, grace = nil, time.After(min(stdioGrace, q.opts.DrainTimeout))
		case <-grace:
			end(errStopping)
		case <-reviews.C:
			if allowed, err := q.caller.Anew().May(right); err == nil && !allowed {
				end(errRightLost)
			}
		}
	}
}

// join copies both ways until the process or the stream ends, and says which.
func join(ws *websocket.Conn, stream *fleet.Stream, end context.CancelCauseFunc) string {
	// A context that ends would drop the WebSocket without its reason.
	ctx := context.Background()
	go func() {
		if pipe.Receive(ctx, ws, dropErrors{stream}) == nil {
			_ = stream.CloseWrite()
			<-ws.CloseRead(ctx).Done()
		}
		end(errCallerLeft)
	}()
	output := make(chan error, 1)
	go func() { output <- pipe.Send(ctx, ws, stream) }()
	go func() {
		// The reader above sees no hang-up while the process is not reading its input.
		for beats := time.Tick(heartbeat); stream.Context.Err() == nil; {
			select {
			case <-stream.Context.Done():
			case <-beats:
				if ws.Write(ctx, websocket.MessageBinary, nil) != nil {
					end(errCallerLeft)
				}
			}
		}
	}()

	status, why := websocket.StatusGoingAway, "the connection to the pod was lost"
	select {
	case err := <-output:
		if err == nil {
			status, why = websocket.StatusNormalClosure, "the process has exited"
		}
	case <-stream.Context.Done():
	}
	if cause := context.Cause(stream.Context); cause != nil && status != websocket.StatusNormalClosure {
		why = cause.Error()
	}
	_ = ws.Close(status, visible.Clip(why, maxCloseReason))
	return why
}

// dropErrors lets a process stop reading its input and still be heard.
type dropErrors struct{ io.Writer }

func (d dropErrors) Write(p []byte) (int, error) {
	_, _ = d.Writer.Write(p)
	return len(p), nil
}
