package request

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/internal/daemon"
	"github.com/flint-operator/flint-operator/internal/policy"
)

type reconciler struct {
	Options
	client       client.Client
	live         client.Reader
	livePolicies *policy.Source
	links        *daemon.Registry
	reporter     *reporter
	usage        *usage
	queue        priorityqueue.PriorityQueue[reconcile.Request]
}

// Reconcile works on a name, which may have a request, a row, or both.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	request, err := getRequest(ctx, r.client, req.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	var (
		wake  time.Time
		errs  []error
		links = r.links.Holding(req.NamespacedName)
	)
	if request != nil && request.Spec.Subject.Daemon != "" && request.DeletionTimestamp == nil {
		switch link := r.links.Get(daemonOf(request)); {
		case link == nil:
			wake, err = r.withoutDaemon(ctx, request)
			errs = append(errs, ignoreStale(err))
		case !slices.Contains(links, link):
			links = append(links, link)
		}
	}
	for _, link := range links {
		next, err := r.keepInStep(ctx, link, req.NamespacedName, request)
		errs = append(errs, ignoreStale(err))
		if !next.IsZero() {
			wake = next
		}
	}
	if err := errors.Join(errs...); err != nil || wake.IsZero() {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: max(time.Until(wake), time.Millisecond), Priority: new(priorityUrgent)}, nil
}

// withoutDaemon handles a request whose FlintDaemon has no Link.
func (r *reconciler) withoutDaemon(ctx context.Context, request *v1alpha1.ApprovalRequest) (time.Time, error) {
	var fd v1alpha1.FlintDaemon
	if err := r.client.Get(ctx, daemonOf(request), &fd); !apierrors.IsNotFound(err) && fd.DeletionTimestamp == nil {
		return time.Time{}, err // its Link is about to start, and will wake this request
	}
	if approval.Disposable(request) {
		return time.Time{}, r.delete(ctx, request)
	}
	rules, err := r.Policies.Rules(ctx, request.Namespace, request.Spec.Subject)
	if err != nil {
		return time.Time{}, err
	}
	verdict := approval.Judge(request, rules, "", time.Now())
	return verdict.NextChange, r.writeStatus(ctx, request, verdict, approval.Standing{
		Grant:  request.Status.Grant,
		Absent: "there is no FlintDaemon " + request.Spec.Subject.Daemon + " in this namespace",
	})
}

// writeStatus writes a request's status if it has changed, and only if the request has not.
func (r *reconciler) writeStatus(ctx context.Context, request *v1alpha1.ApprovalRequest, verdict approval.Verdict, standing approval.Standing) error {
	was := request.Status
	request.Status = approval.Status(request, verdict, standing, time.Now())
	if equality.Semantic.DeepEqual(was, request.Status) {
		return nil
	}
	if err := r.client.Status().Update(ctx, request); err != nil {
		return err
	}
	r.reporter.statusChanged(request, was)
	return nil
}

func (r *reconciler) delete(ctx context.Context, request *v1alpha1.ApprovalRequest) error {
	// The precondition saves a vote that the cache has not seen yet.
	return r.client.Delete(ctx, request, client.Preconditions{UID: &request.UID, ResourceVersion: &request.ResourceVersion})
}

// getRequest returns nil if there is no such request.
func getRequest(ctx context.Context, reader client.Reader, key types.NamespacedName) (*v1alpha1.ApprovalRequest, error) {
	request := &v1alpha1.ApprovalRequest{}
	if err := reader.Get(ctx, key, request); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return request, nil
}

// ignoreStale drops the errors that mean the cache is behind, since catching up
// queues the name again.
func ignoreStale(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
