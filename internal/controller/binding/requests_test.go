package binding

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/internal/workload"
)

// Admission refuses a request under another subject's name, so only a fake client
// can hold the collision that an author with enough computers could find.
func TestARequestNeverTakesAnotherSubjectsName(t *testing.T) {
	binding := &v1alpha1.ToolBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "search"}}
	binding.Spec.Manifest.FS = "data"
	other := approval.NewRequest("team", workload.Subject(binding))
	other.Spec.Subject.Manifest.FS = "harmless"
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	stored := fake.NewClientBuilder().WithScheme(scheme).WithObjects(other).Build()
	r := &reconciler{Options: Options{Retired: approval.NewRetiredNames()}, writer: stored, cached: stored}
	d := &docket{binding: client.ObjectKeyFromObject(binding)}
	refused := func(when string) {
		if verdict, err := r.raise(t.Context(), d, new(workload.Asked(binding))); err != nil || verdict.Reason != v1alpha1.ReasonNameTaken {
			t.Errorf("%s: %+v, %v", when, verdict, err)
		}
	}
	refused("while the other request is there")
	if err := r.settleOne(t.Context(), d, docketCase{request: other}, approval.Standing{}); err != nil {
		t.Fatal(err)
	}
	refused("once it has been deleted")
	if stored.Get(t.Context(), client.ObjectKeyFromObject(other), other) == nil {
		t.Errorf("the name now stands for %+v", other.Spec.Subject)
	}
}
