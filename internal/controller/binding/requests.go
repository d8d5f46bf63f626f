package binding

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/internal/workload"
)

// docket is one binding's requests and the rules for each, at one moment.
type docket struct {
	binding client.ObjectKey
	now     time.Time
	// cases are by the version that each request is about.
	cases map[string]docketCase
	// wake is when time alone may next change something. Zero is never.
	wake time.Time
}

type docketCase struct {
	request *v1alpha1.ApprovalRequest
	rules   approval.Rules
}

func (r *reconciler) openDocket(ctx context.Context, binding client.ObjectKey, now time.Time) (*docket, error) {
	var list v1alpha1.ApprovalRequestList
	if err := r.cached.List(ctx, &list, client.InNamespace(binding.Namespace), client.MatchingFields{byBinding: binding.Name}); err != nil {
		return nil, err
	}
	d := &docket{binding: binding, now: now, cases: make(map[string]docketCase, len(list.Items))}
	for i := range list.Items {
		request := &list.Items[i]
		rules, err := r.Policies.Rules(ctx, binding.Namespace, request.Spec.Subject)
		if err != nil {
			return nil, err
		}
		if request.Name == approval.Name(request.Spec.Subject) {
			d.cases[workload.Version(request.Spec.Subject)] = docketCase{request, rules}
		}
	}
	return d, nil
}

func (d *docket) judge(c docketCase, editor string) approval.Verdict {
	verdict := approval.Judge(c.request, c.rules, editor, d.now)
	d.wakeAt(verdict.NextChange)
	return verdict
}

// approve works the label out again from what the version holds, so a status proves nothing by itself.
func (d *docket) approve(version v1alpha1.GrantedVersion) (v1alpha1.GrantedVersion, bool) {
	c, genuine := d.cases[version.Version], version.Version == workload.Version(workload.SubjectOf(d.binding.Name, &version))
	version.Request, version.ExpiresAt = nil, nil
	if !genuine || version.Manifest.IsEmpty() {
		return version, genuine
	}
	verdict := d.judge(c, version.Editor)
	if !verdict.Approved() {
		return version, false
	}
	version.Request = &v1alpha1.RequestRef{Name: c.request.Name, UID: c.request.UID}
	if !verdict.ExpiresAt.IsZero() {
		version.ExpiresAt = new(metav1.NewTime(verdict.ExpiresAt).Rfc3339Copy())
	}
	return version, true
}

func (d *docket) wakeAt(when time.Time) {
	if !when.IsZero() && (d.wake.IsZero() || when.Before(d.wake)) {
		d.wake = when
	}
}

func (d *docket) requeue() reconcile.Result {
	if d.wake.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(time.Until(d.wake), time.Millisecond)}
}

// settle brings each request's status up to date, or deletes the request.
func (r *reconciler) settle(ctx context.Context, d *docket, asked *v1alpha1.GrantedVersion, grants workload.Grants) error {
	var errs []error
	for label, c := range d.cases {
		version := grants.Find(label)
		standing := approval.Standing{InForce: version != nil, Requester: c.request.Status.Requester}
		if asked == nil {
			standing.Absent = "there is no ToolBinding " + d.binding.Name + " in this namespace"
		} else if version == nil && asked.Version == label {
			version = asked
		}
		if standing.Asked = version != nil; standing.Asked {
			standing.Requester = version.Editor
		}
		errs = append(errs, ignoreStale(r.settleOne(ctx, d, c, standing)))
	}
	return errors.Join(errs...)
}

func (r *reconciler) settleOne(ctx context.Context, d *docket, c docketCase, standing approval.Standing) error {
	request := c.request
	if !standing.Asked && approval.Disposable(request) && request.DeletionTimestamp == nil {
		// The precondition saves a vote that the cache has not seen yet.
		return r.writer.Delete(ctx, request, client.Preconditions{UID: &request.UID, ResourceVersion: &request.ResourceVersion})
	}
	status := approval.Status(request, d.judge(c, standing.Requester), standing, d.now)
	if equality.Semantic.DeepEqual(status, request.Status) {
		return nil
	}
	request.Status = status
	return r.writer.Status().Update(ctx, request)
}

// raise returns the verdict on the version that the spec asks for. It creates
// its request, or adds the code to one that was committed without it.
func (r *reconciler) raise(ctx context.Context, d *docket, asked *v1alpha1.GrantedVersion) (approval.Verdict, error) {
	if asked.Manifest.IsEmpty() {
		return approval.Verdict{}, nil
	}
	subject, c := workload.SubjectOf(d.binding.Name, asked), d.cases[asked.Version]
	if c.request == nil {
		request := approval.NewRequest(d.binding.Namespace, subject)
		if err := client.IgnoreAlreadyExists(ignoreStale(r.writer.Create(ctx, request))); err != nil {
			return approval.Verdict{Missing: "it cannot be created: " + err.Error()}, err
		}
		return approval.Verdict{Missing: "to review it, run: " + approval.Command("show", request)}, nil
	}
	verdict := d.judge(c, asked.Editor)
	if c.request.Spec.Subject.Code != "" {
		return verdict, nil
	}
	withCode := c.request.DeepCopy()
	withCode.Spec.Subject.Code = subject.Code
	return verdict, ignoreStale(r.writer.Patch(ctx, withCode, client.MergeFrom(c.request)))
}
