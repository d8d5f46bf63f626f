// Package notify tells people about requests that need them. Due says what a
// request's status calls for, Encode words it for a Target, and a Sender posts it.
package notify

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

// MaxAge is how long a notice is worth delivering.
const MaxAge = time.Hour

// Kind is what happened to a request.
type Kind string

// The kinds of notice.
const (
	Waiting Kind = "waiting"
	Failed  Kind = "failed"
	Revoked Kind = "revoked"
)

// Notice is one thing to say about a request.
type Notice struct {
	Kind Kind
	// At is when it happened, in whole seconds.
	At time.Time
	// Request is only read.
	Request *v1alpha1.ApprovalRequest
}

// Mark is the value of status.notified once the notice has been delivered.
func (n Notice) Mark() string {
	mark := stamp(n.At) + " " + string(n.Kind)
	if grant := n.Request.Status.Grant; grant != nil && n.Kind == Failed {
		// Two attempts can fail within a second.
		mark += fmt.Sprintf(" %d.%d", grant.Serial, grant.Retries)
	}
	return mark
}

// Due returns the notice that a request's status calls for, unless it has been
// delivered or is too old. It goes by the state and not by a change, so nothing
// is lost in a restart and nothing is said about a request that has moved on.
func Due(request *v1alpha1.ApprovalRequest, now time.Time) (Notice, bool) {
	notice, ok := current(request)
	if !ok || now.Sub(notice.At) > MaxAge {
		return Notice{}, false
	}
	// A request can return to a state that was announced before the last notice.
	last, _, _ := strings.Cut(request.Status.Notified, " ")
	return notice, notice.Mark() != request.Status.Notified && stamp(notice.At) >= last
}

func current(request *v1alpha1.ApprovalRequest) (Notice, bool) {
	status := &request.Status
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	inForce := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionApproved)
	stalled := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
	if ready == nil || inForce == nil || status.ObservedGeneration != request.Generation || request.DeletionTimestamp != nil ||
		meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReconciling) {
		return Notice{}, false
	}
	revoked := Notice{Revoked, inForce.LastTransitionTime.Time, request}
	switch status.Phase {
	case v1alpha1.PhaseFailed:
		if stalled != nil {
			return Notice{Failed, stalled.LastTransitionTime.Time, request}, true
		}
	case v1alpha1.PhaseDenied, v1alpha1.PhaseExpired:
		return revoked, status.GrantedAt != nil
	case v1alpha1.PhasePending:
		// A withdrawn approval leaves the request waiting, and the lost grant is the news.
		if status.GrantedAt != nil && !ready.LastTransitionTime.After(revoked.At) {
			return revoked, true
		}
		return Notice{Waiting, ready.LastTransitionTime.Time, request}, true
	}
	return Notice{}, false
}

// stamp writes times so that they sort as text.
func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
