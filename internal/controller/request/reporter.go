package request

import (
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// maxEventBytes is the API server's limit on an Event's note.
const maxEventBytes = 1024

// reporter tells people what the controller did, in Events and in the log.
type reporter struct {
	events events.EventRecorder
	log    logr.Logger
}

func newReporter(mgr manager.Manager) *reporter {
	return &reporter{events: mgr.GetEventRecorder(v1alpha1.ManagedBy), log: mgr.GetLogger().WithName("daemon")}
}

// statusChanged makes an Event of each outcome. Waiting is none: an agent can
// make thousands of requests, and each is an object already.
func (r *reporter) statusChanged(request *v1alpha1.ApprovalRequest, was v1alpha1.ApprovalRequestStatus) {
	ready := meta.FindStatusCondition(request.Status.Conditions, v1alpha1.ConditionReady)
	before := meta.FindStatusCondition(was.Conditions, v1alpha1.ConditionReady)
	if before != nil && before.Reason == ready.Reason {
		return
	}
	kind := corev1.EventTypeNormal
	switch ready.Reason {
	case v1alpha1.ReasonGranted, v1alpha1.ReasonDenied, v1alpha1.ReasonRevoking, v1alpha1.ReasonExpired, v1alpha1.ReasonSuperseded:
	case v1alpha1.ReasonGrantFailed, v1alpha1.ReasonRevokedElsewhere, v1alpha1.ReasonPolicyError:
		kind = corev1.EventTypeWarning
	default:
		return
	}
	r.events.Eventf(request, nil, kind, ready.Reason, "Decide", "%s", visible.Clip(ready.Message, maxEventBytes))
}

// sent reports a decision that went to a daemon.
func (r *reporter) sent(fd *v1alpha1.FlintDaemon, name string, step approval.Step, row approval.Row, err error) {
	log := r.log.WithValues("namespace", fd.Namespace, "daemon", fd.Name, "request", name, "step", step.Action, "id", visible.Line(step.ID))
	if err != nil {
		log.Info("The daemon did not confirm a decision", "error", visible.Line(err.Error()))
		return
	}
	log.Info("The daemon has a decision", "status", visible.Line(string(row.Status)))
	if step.Outside {
		// The related object keeps the Events about different tools apart.
		related := metadata(v1alpha1.GroupVersion.WithKind("ApprovalRequest"), fd.Namespace, name)
		r.events.Eventf(fd, related, corev1.EventTypeWarning, "OutsideGrantRevoked", "Revoke",
			"tool %q was approved on the daemon itself, with no approval in the cluster, and is now revoked; check who holds the daemon's token",
			visible.Clip(visible.Line(row.Subject.Tool), 200))
	}
}
