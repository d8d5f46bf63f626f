package webhook

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/policy"
)

// policyValidator refuses a policy that does not compile.
type policyValidator struct{}

func (policyValidator) ValidateCreate(_ context.Context, p *v1alpha1.ApprovalPolicy) (admission.Warnings, error) {
	if faults := policy.Compile(p).Faults; len(faults) > 0 {
		return nil, apierrors.NewInvalid(v1alpha1.GroupVersion.WithKind("ApprovalPolicy").GroupKind(), p.Name, faults)
	}
	return nil, nil
}

func (v policyValidator) ValidateUpdate(ctx context.Context, _, p *v1alpha1.ApprovalPolicy) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, p)
}

func (policyValidator) ValidateDelete(context.Context, *v1alpha1.ApprovalPolicy) (admission.Warnings, error) {
	return nil, nil
}
