package gateway

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"golang.org/x/sync/errgroup"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/envelope"
	"github.com/flint-operator/flint-operator/internal/gateway/access"
	"github.com/flint-operator/flint-operator/internal/gateway/fleet"
	"github.com/flint-operator/flint-operator/internal/gateway/upstream"
)

const (
	bindingResource = "toolbindings"
	daemonResource  = "flintdaemons"

	// writeTimeout frees an answer that its caller has stopped reading.
	writeTimeout    = time.Minute
	parallelReviews = 16
)

// request is one HTTP request: who sent it, what it may see, and how it is answered.
type request struct {
	*Gateway
	w       http.ResponseWriter
	r       *http.Request
	control *http.ResponseController

	route  route
	caller *access.Caller
	// daemon is nil on a route without one. The caller may call it.
	daemon *upstream.Daemon

	body    *envelope.Line
	charged int64
}

func (q *request) right(verb, resource, name string) access.Right {
	return access.Right{Verb: verb, Resource: resource, Namespace: q.route.namespace, Name: name}
}

func (q *request) mayCall(binding string) (bool, *client.Error) {
	allowed, err := q.caller.May(q.right(v1alpha1.VerbCall, bindingResource, binding))
	return allowed, q.unreviewed(err)
}

// require refuses alike whether or not the object exists.
func (q *request) require(right access.Right) *client.Error {
	allowed, err := q.caller.May(right)
	if allowed || err != nil {
		return q.unreviewed(err)
	}
	role := "flint-caller"
	if right.Verb == v1alpha1.VerbAttach {
		role = "flint-attacher"
	}
	return client.Errorf(client.CodeForbidden, "%s may not %s %s/%s in the namespace %s; an administrator can allow it with: kubectl create rolebinding NAME -n %[5]s --clusterrole %s --user %[1]s",
		q.caller.Name(), right.Verb, right.Resource, cmp.Or(right.Name, "*"), right.Namespace, role)
}

func (q *request) openDaemon() *client.Error {
	if q.route.daemon == "" {
		return nil
	}
	if refusal := q.require(q.right(v1alpha1.VerbCall, daemonResource, q.route.daemon)); refusal != nil {
		return refusal
	}
	if q.daemon = q.daemons.Get(q.route.namespace, q.route.daemon); q.daemon == nil {
		return client.Errorf(client.CodeNotFound, "there is no FlintDaemon %s; list them with: kubectl get flintdaemons -n %s", q.route.daemon, q.route.namespace)
	}
	return nil
}

// callable returns those of views that the caller may call.
func (q *request) callable(views []*fleet.View) ([]*fleet.View, *client.Error) {
	if all, refusal := q.mayCall(""); all || refusal != nil {
		return views, refusal
	}
	kept := make([]*fleet.View, len(views))
	var reviews errgroup.Group
	reviews.SetLimit(parallelReviews)
	for i, view := range views {
		reviews.Go(func() error {
			allowed, err := q.caller.May(q.right(v1alpha1.VerbCall, bindingResource, view.Name()))
			if allowed {
				kept[i] = view
			}
			return err
		})
	}
	err := reviews.Wait()
	return slices.DeleteFunc(kept, func(view *fleet.View) bool { return view == nil }), q.unreviewed(err)
}

// visible returns the bindings that the caller may call. One who may call
// nothing on this route is told so, rather than shown an empty list.
func (q *request) visible(catalog *fleet.Catalog) ([]*fleet.View, *client.Error) {
	views, refusal := q.callable(catalog.Views)
	if refusal == nil && len(views) == 0 && q.daemon == nil {
		refusal = q.require(q.right(v1alpha1.VerbCall, bindingResource, ""))
	}
	return views, refusal
}

var jsonType = []string{"application/json"}

func (q *request) write(status int, body []byte) {
	header := q.w.Header()
	header["Content-Type"] = jsonType
	header["Content-Length"] = []string{strconv.Itoa(len(body))}
	q.begin(status)
	_, _ = q.w.Write(body) // Nobody is left to tell.
}

func (q *request) begin(status int) {
	if q.draining.Load() {
		// Moves a busy client to another replica with no call at risk.
		q.w.Header().Set("Connection", "close")
	}
	_ = q.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	q.w.WriteHeader(status)
}

func (q *request) refuse(refusal *client.Error) {
	switch refusal.Code {
	case client.CodeUnauthorized:
		q.w.Header().Set("WWW-Authenticate", "Bearer")
	case client.CodeWorkerUnavailable:
		q.w.Header().Set("Retry-After", "1")
	}
	q.write(refusal.Code.HTTPStatus(), keyed("error", refusal))
}

// verbatim keeps raw JSON as it was written, where it is part of a larger value.
var verbatim = json.JoinOptions(upstream.Lenient, jsontext.PreserveRawStrings(true), json.Deterministic(true),
	// The wire types are tagged for encoding/json, which leaves out false.
	jsonv1.OmitEmptyWithLegacySemantics(true))

// marshal is for the gateway's own types, whose raw parts have all been read as JSON.
func marshal(value any) jsontext.Value {
	text, err := json.Marshal(value, verbatim)
	if err != nil {
		panic(err)
	}
	return text
}

// keyed is the envelope of every answer of flintd's: an object with one member.
func keyed(key string, payload any) jsontext.Value {
	return marshal(map[string]any{key: payload})
}
