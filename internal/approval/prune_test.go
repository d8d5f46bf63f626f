package approval

import (
	"strings"
	"testing"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

func TestArgoCDIsToldNotToPruneWhileAPersonDenies(t *testing.T) {
	deniedBy := func(user string) *v1alpha1.ApprovalRequest {
		request := &v1alpha1.ApprovalRequest{}
		if user != "" {
			request.Spec.Votes = []v1alpha1.Vote{{User: user, Decision: v1alpha1.Denied}}
		}
		return request
	}
	full := strings.Repeat("a", apivalidation.TotalAnnotationSizeLimitB-len(argoSyncOptions))
	for name, c := range map[string]struct{ before, after, options, want string }{
		"a denial":                    {"", "bob", "", "Prune=false"},
		"a write that drops the mark": {"bob", "bob", "", "Prune=false"},
		"other options":               {"", "bob", "Validate=false, Replace=true", "Validate=false,Replace=true,Prune=false"},
		"a mark that is there":        {"", "bob", "Validate=false, Prune=false", "Validate=false, Prune=false"},
		"the denial's end":            {"bob", "", "Validate=false,Prune=false", "Validate=false"},
		"a denial from Git":           {"", "system:serviceaccount:argocd:controller", "", ""},
		"the file's own mark":         {"", "", "Prune=false", "Prune=false"},
		"no room":                     {"", "bob", full, full},
	} {
		next := deniedBy(c.after)
		next.Annotations = map[string]string{argoSyncOptions: c.options}
		if MarkForArgoCD(deniedBy(c.before), next); next.Annotations[argoSyncOptions] != c.want {
			t.Errorf("%s gave %.80q, not %.80q", name, next.Annotations[argoSyncOptions], c.want)
		}
	}
}
