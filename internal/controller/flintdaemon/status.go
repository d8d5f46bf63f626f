package flintdaemon

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/daemon"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// maxMessageBytes lets a condition's message be an Event's note too.
const maxMessageBytes = 1024

// status returns what a FlintDaemon's status should be.
func status(fd *v1alpha1.FlintDaemon, health daemon.Health) v1alpha1.FlintDaemonStatus {
	out := *fd.Status.DeepCopy()
	out.ObservedGeneration = fd.Generation
	if health.FirstSync != nil {
		out.FirstSync = health.FirstSync
	}
	set := func(kind string, status metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&out.Conditions, metav1.Condition{
			Type: kind, Status: status, Reason: reason, Message: visible.Clip(message, maxMessageBytes), ObservedGeneration: fd.Generation,
		})
	}
	if health.Fault != nil {
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, health.Fault.Reason, health.Fault.Message)
		return out
	}
	set(v1alpha1.ConditionReady, metav1.ConditionTrue, "Connected", "the daemon answers")
	if health.Unmirrored == 0 {
		set(v1alpha1.ConditionMirrored, metav1.ConditionTrue, "AllRows", "each of the daemon's approvals becomes a request")
	} else {
		set(v1alpha1.ConditionMirrored, metav1.ConditionFalse, "RowsLeftOut",
			fmt.Sprintf("%d of the daemon's approvals have no request and cannot be granted, such as %s", health.Unmirrored, health.Example))
	}
	return out
}
