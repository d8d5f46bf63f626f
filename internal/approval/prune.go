package approval

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

const (
	// argoSyncOptions holds a list with commas.
	argoSyncOptions = "argocd.argoproj.io/sync-options"
	argoNoPrune     = "Prune=false"
)

// MarkForArgoCD tells Argo CD not to prune next for as long as it holds a person's
// denial. Admission would refuse that prune, and Argo CD applies nothing after a failed
// one, so every other decision in the repository would be held back. Old is nil on creation.
func MarkForArgoCD(old, next *v1alpha1.ApprovalRequest) {
	denied := slices.ContainsFunc(next.Spec.Votes, isPersonsDenial)
	wasDenied := old != nil && slices.ContainsFunc(old.Spec.Votes, isPersonsDenial)
	options := strings.FieldsFunc(next.Annotations[argoSyncOptions], func(r rune) bool { return r == ',' || r == ' ' })
	switch marked := slices.Contains(options, argoNoPrune); {
	case denied && !marked:
		updated := *next.ObjectMeta.DeepCopy()
		setSyncOptions(&updated, append(options, argoNoPrune))
		// Annotations that are full must not make a denial fail.
		if apivalidation.ValidateAnnotationsSize(updated.Annotations) == nil {
			next.Annotations = updated.Annotations
		}
	case wasDenied && !denied && marked:
		setSyncOptions(&next.ObjectMeta, slices.DeleteFunc(options, func(option string) bool { return option == argoNoPrune }))
	}
}

func setSyncOptions(object *metav1.ObjectMeta, options []string) {
	if len(options) == 0 {
		delete(object.Annotations, argoSyncOptions)
		return
	}
	metav1.SetMetaDataAnnotation(object, argoSyncOptions, strings.Join(options, ","))
}
