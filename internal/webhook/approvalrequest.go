package webhook

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/internal/policy"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// requests is the mutating webhook that turns writes into votes.
type requests struct {
	client      client.Client
	live        client.Reader
	policies    *policy.Source
	backupUsers []string
}

func (h *requests) Handle(ctx context.Context, req admission.Request) admission.Response {
	old, next, err := decodeRequests(req)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	user, now := req.UserInfo, time.Now()
	rules, err := h.policies.Rules(ctx, req.Namespace, next.Spec.Subject)
	rulesKnown := err == nil // a new namespace may not be cached yet, and that must not stop a denial
	if approves(next, user.Username) {
		rules.Stops = h.currentStops(ctx, req.Namespace, next.Spec.Subject, rules.Stops)
	}
	writer := approval.Writer{
		User: user.Username, Groups: user.Groups, Stops: rules.Stops,
		Backup: slices.Contains(h.backupUsers, user.Username),
	}
	var editor string
	if old != nil {
		if old.Spec.Subject.ToolBinding != "" {
			editor = old.Status.Requester
		}
		writer.InForce = approval.InForce(old, approval.Judge(old, rules, editor, now))
	}
	needs, err := approval.Admit(old, next, writer, now)
	if err != nil {
		return admission.Denied(visible.Line(err.Error()))
	}

	if refusal := h.authorizeAll(ctx, req, needs, next.Spec.Subject); refusal != nil {
		return *refusal
	}
	if needs.Override && approval.IsServiceAccount(user.Username) {
		if refusal, err := h.authorizeAccountsOverride(ctx, user, rules, old, next); err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		} else if refusal != "" {
			return admission.Denied(refusal)
		}
	}

	fitLastApplied(next)
	approval.MarkForArgoCD(old, next)
	patch, err := patchTo(req.Object.Raw, *next)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	response := admission.Patched("", patch...)
	if rulesKnown {
		next.Namespace = req.Namespace
		response.Warnings = shortfall(old, next, approval.Judge(next, rules, editor, now), user.Username)
	}
	return response
}

// shortfall returns the warning for a write that did less than it says, if any.
func shortfall(old, next *v1alpha1.ApprovalRequest, verdict approval.Verdict, user string) []string {
	if warning := approval.Shortfall(old, next, verdict, user); warning != "" {
		return []string{visible.Line(warning)}
	}
	return nil
}

// authorizeAll returns the answer to a writer who lacks a verb that they need, or nil.
func (h *requests) authorizeAll(ctx context.Context, req admission.Request, needs approval.Needs,
	subject v1alpha1.Subject,
) *admission.Response {
	for _, verb := range needs.Verbs() {
		if refusal, err := h.authorize(ctx, req.UserInfo, verb, req.Namespace, subject); err != nil {
			return new(admission.Errored(http.StatusInternalServerError, err))
		} else if refusal != "" {
			return new(admission.Denied(refusal))
		}
	}
	return nil
}

// approves reports whether a write may be a person's approval.
func approves(next *v1alpha1.ApprovalRequest, user string) bool {
	own := slices.IndexFunc(next.Spec.Votes, func(v v1alpha1.Vote) bool { return v.User == user })
	return !approval.IsServiceAccount(user) &&
		(next.Spec.Decision == v1alpha1.Approved || own >= 0 && next.Spec.Votes[own].Decision == v1alpha1.Approved)
}

// currentStops asks the API server for the stops on a tool that has several versions.
// An approval counts only after the stops that it has seen, and the cache may lack one.
func (h *requests) currentStops(ctx context.Context, namespace string, subject v1alpha1.Subject, cached []approval.Stop) []approval.Stop {
	if versions, err := policy.Versions(ctx, h.client, namespace, subject); err == nil && len(versions) < 2 {
		return cached
	}
	stops, err := policy.ReadStops(ctx, h.live, namespace, subject)
	if err != nil {
		return cached // at worst the approval does not count, and its request says why
	}
	return stops
}

// authorizeAccountsOverride returns why a service account that holds "override" may
// not use it here, or "". GitOps controllers often hold every verb, which nobody
// meant as a right to end a person's denial.
func (h *requests) authorizeAccountsOverride(ctx context.Context, user authenticationv1.UserInfo, rules approval.Rules,
	old, next *v1alpha1.ApprovalRequest) (string, error) {
	if refusal := untrusted(user.Username, rules); refusal != "" || !approval.EndsPersonsDenial(old, next) {
		return refusal, nil
	}
	// Only a rule whose verbs are "*" allows the verb "*".
	if lacksWildcard, err := h.authorize(ctx, user, "*", old.Namespace, old.Spec.Subject); err != nil || lacksWildcard != "" {
		return "", err
	}
	return fmt.Sprintf(`%s is a service account that holds every verb, and a wildcard gives no right to end a person's denial; have an admin run: %s`,
		user.Username, approval.Command("approve --override", old)), nil
}

// untrusted returns why a service account may not override denials, or "".
func untrusted(account string, rules approval.Rules) string {
	if slices.Contains(rules.TrustedWriters, account) {
		return ""
	}
	return account + " is a service account, and may override or delete denials only where an ApprovalPolicy names it in trustedWriters"
}

// authorize returns why a user may not use a verb on a subject's daemon or binding, or "".
func (h *requests) authorize(ctx context.Context, user authenticationv1.UserInfo, verb, namespace string,
	subject v1alpha1.Subject,
) (string, error) {
	resource, name := approval.Owner(subject)
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: v1alpha1.Group, Resource: resource, Namespace: namespace, Name: name,
		},
	}}
	for key, values := range user.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := h.client.Create(ctx, review); err != nil {
		return "", fmt.Errorf("asking whether %s may %s: %w", user.Username, verb, err)
	}
	if review.Status.Allowed {
		return "", nil
	}
	role := "flint-approver"
	if verb == v1alpha1.VerbOverride {
		role = "flint-admin"
	}
	return fmt.Sprintf("user %q lacks the verb %q on %s/%s in namespace %s; the ClusterRole %s has it",
		user.Username, verb, resource, name, namespace, role), nil
}
