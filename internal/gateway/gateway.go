// Package gateway serves the cluster's tools to agents: over flintd's REST API,
// over MCP, and as the standard streams of a process.
//
// A replica keeps nothing that a client depends on, so any replica answers any request.
package gateway

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/gateway/access"
	"github.com/flint-operator/flint-operator/internal/gateway/fleet"
	"github.com/flint-operator/flint-operator/internal/gateway/upstream"
	"github.com/flint-operator/flint-operator/internal/pki"
)

// Options are what a Gateway is made of. Only Namespaces and Peers may be left out.
type Options struct {
	Identity *pki.Identity
	Reviewer access.Reviewer
	Resolve  upstream.Resolver
	// Namespaces are those that are served. None means all.
	Namespaces []string
	// Peers returns the address of every replica.
	Peers func(context.Context) ([]string, error)
	// ServerName is a name in every replica's certificate.
	ServerName string

	// DrainDelay is how long requests are still taken after the order to stop,
	// and DrainTimeout how long those under way then have.
	DrainDelay, DrainTimeout time.Duration

	Log *slog.Logger
	// Audit gets a line of JSON for each call.
	Audit   io.Writer
	Metrics prometheus.Registerer
	Tracing trace.TracerProvider
}

// Gateway is an http.Handler. It learns of the cluster through its Update methods.
type Gateway struct {
	opts     Options
	access   *access.Checker
	fleet    *fleet.Fleet
	daemons  *upstream.Set
	observer *observer
	bodies   *semaphore.Weighted
	running  runningCalls

	draining atomic.Bool
	// closing is closed when no more requests are taken.
	closing chan struct{}
	// attached counts stdio streams, which an http.Server loses sight of.
	attached sync.WaitGroup
}

// New returns a Gateway that knows of no tool.
func New(opts Options) *Gateway {
	return &Gateway{
		opts:     opts,
		access:   access.NewChecker(opts.Reviewer),
		fleet:    fleet.New(opts.Identity, opts.Log),
		daemons:  upstream.NewSet(opts.Resolve),
		observer: newObserver(opts),
		bodies:   semaphore.NewWeighted(bodyBudget),
		running:  runningCalls{calls: map[callKey][]*context.CancelCauseFunc{}},
		closing:  make(chan struct{}),
	}
}

// UpdateBinding applies a binding's state. Calls for one key must not overlap.
func (g *Gateway) UpdateBinding(key types.NamespacedName, state fleet.State) {
	g.fleet.Update(key, state)
	if state.Binding == nil {
		g.observer.forget(key.Namespace, bindingTarget(key.Name))
	}
}

// UpdateDaemon applies a FlintDaemon, which is nil once it has been deleted.
func (g *Gateway) UpdateDaemon(key types.NamespacedName, object *v1alpha1.FlintDaemon) {
	g.daemons.Update(key, object)
	if object == nil {
		g.observer.forget(key.Namespace, daemonTarget(key.Name))
	}
}

// ServeHTTP answers one request.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.observer.inFlight.Inc()
	defer g.observer.inFlight.Dec()
	q := &request{Gateway: g, w: w, r: r, control: http.NewResponseController(w)}
	defer q.releaseBody()
	if r.ContentLength != 0 {
		// Before it answers, the server itself reads a body that nobody has read.
		_ = q.control.SetReadDeadline(time.Now().Add(stallTimeout))
	}
	if refusal := q.serve(); refusal != nil {
		g.observer.refusals.WithLabelValues(string(refusal.Code)).Inc()
		q.refuse(refusal)
	}
}

func (q *request) serve() (refusal *client.Error) {
	if _, fromPage := q.r.Header["Origin"]; fromPage {
		return client.Errorf(client.CodeForbidden, "the gateway does not serve web pages; send no Origin header")
	}
	if refusal = q.authenticate(); refusal != nil {
		return refusal
	}
	if q.route, refusal = parseRoute(q.r.Method, q.r.URL.EscapedPath()); refusal != nil {
		return refusal
	}
	if served := q.opts.Namespaces; len(served) > 0 && !slices.Contains(served, q.route.namespace) {
		return client.Errorf(client.CodeNotFound, "the gateway does not serve the namespace %s; add it to the installation's namespaces", q.route.namespace)
	}
	if refusal = q.openDaemon(); refusal != nil {
		return refusal
	}
	switch q.route.endpoint {
	case mcpEndpoint:
		return q.serveMCP()
	case stdioEndpoint:
		return q.serveStdio()
	case callEndpoint:
		return q.serveCall()
	}
	return q.serveREST()
}

func (q *request) authenticate() *client.Error {
	const howTo = `send "Authorization: Bearer TOKEN" with a token from: kubectl create token SERVICE_ACCOUNT --audience ` + access.Audience
	scheme, token, _ := strings.Cut(q.r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return client.Errorf(client.CodeUnauthorized, "the request has no token; "+howTo)
	}
	var err error
	q.caller, err = q.access.Caller(token)
	if errors.Is(err, access.ErrBadToken) {
		return client.Errorf(client.CodeUnauthorized, "the token is not valid, has expired or is for another audience; "+howTo)
	}
	return q.unreviewed(err)
}

// unreviewed keeps the cause, which can name the cluster's insides, for the log.
func (q *request) unreviewed(err error) *client.Error {
	if err == nil {
		return nil
	}
	q.observer.reviewFaults.Do(func() { q.opts.Log.Error("Reviewing a caller", "cause", err) })
	return notRun(client.CodeWorkerUnavailable, "the gateway could not check the caller with the Kubernetes API server; try again shortly")
}
