// Package policy finds the rules of the ApprovalPolicies that match a subject.
// What those rules then mean is up to package approval.
package policy

import (
	"fmt"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
)

// Compiled is a policy that is ready to evaluate.
type Compiled struct {
	selector       labels.Selector
	trustedWriters []string
	rules          []rule
	// Faults lists what is wrong with the policy, for admission to refuse it.
	Faults field.ErrorList
}

type rule struct {
	approval.MatchedRule
	program cel.Program
}

// Compile prepares a policy. One with faults, stored while admission was off,
// still applies, and its faulty rules grant nothing.
func Compile(policy *v1alpha1.ApprovalPolicy) *Compiled {
	spec := policy.Spec.DeepCopy()
	out := &Compiled{selector: labels.Everything(), trustedWriters: spec.TrustedWriters}
	var selectorErr error
	if spec.NamespaceSelector != nil {
		if out.selector, selectorErr = metav1.LabelSelectorAsSelector(spec.NamespaceSelector); selectorErr != nil {
			out.selector, out.trustedWriters = labels.Everything(), nil
			out.Faults = append(out.Faults, field.Invalid(field.NewPath("spec", "namespaceSelector"), field.OmitValueType{}, selectorErr.Error()))
		}
	}
	for i, r := range spec.Rules {
		program, err := compile(r.Match)
		if err != nil {
			out.Faults = append(out.Faults, field.Invalid(field.NewPath("spec", "rules").Index(i).Child("match"), field.OmitValueType{}, err.Error()))
		} else if selectorErr != nil {
			err = fmt.Errorf("namespaceSelector: %w", selectorErr)
		}
		out.rules = append(out.rules, rule{approval.MatchedRule{Rule: r, Policy: policy.Name, Err: err}, program})
	}
	return out
}

// Match returns what the policies say about a subject in a namespace with these labels.
func Match(policies []*Compiled, namespace labels.Set, subject v1alpha1.Subject) approval.Rules {
	var out approval.Rules
	vars, bounded := variables(subject), fits(subject)
	for _, policy := range policies {
		if !policy.selector.Matches(namespace) {
			continue
		}
		out.TrustedWriters = append(out.TrustedWriters, policy.trustedWriters...)
		for _, r := range policy.rules {
			if r.Err == nil && !bounded {
				r.Err = errTooLarge
			}
			if r.Err == nil {
				value, _, err := r.program.Eval(vars)
				if value == types.False {
					continue
				}
				r.Err = err
			}
			out.Matched = append(out.Matched, r.MatchedRule)
		}
	}
	return out
}
