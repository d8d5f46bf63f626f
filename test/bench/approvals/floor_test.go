//go:build bench

package approvals

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// floorGroup holds copies of the CRDs that no controller or webhook sees.
const floorGroup = "floor.example.com"

func (b *bed) installFloor() {
	for _, resource := range []string{"approvalpolicies", "toolbindings", "approvalrequests"} {
		crd := &unstructured.Unstructured{}
		crd.SetAPIVersion("apiextensions.k8s.io/v1")
		crd.SetKind("CustomResourceDefinition")
		must(b.t, b.Client.Get(b.t.Context(), client.ObjectKey{Name: resource + "." + v1alpha1.Group}, crd))
		crd.Object["metadata"] = map[string]any{"name": resource + "." + floorGroup}
		must(b.t, unstructured.SetNestedField(crd.Object, floorGroup, "spec", "group"))
		must(b.t, b.Client.Create(b.t.Context(), crd))
	}
	testenv.Eventually(b.t, "the copies are served", func() error { return b.Client.Create(b.t.Context(), b.floorOf(b.request("probe", 100))) })
	time.Sleep(5 * time.Second) // the API server delays creates on a CRD that is this new
}

// request returns a request as the manager would make it, with about size bytes of code.
func (b *bed) request(tool string, size int) *v1alpha1.ApprovalRequest {
	return approval.NewRequest(b.ns, v1alpha1.Subject{
		Daemon: "main", Library: "user", Tool: tool, Code: body(size), BodyDigest: approval.Digest(body(size)),
		Manifest: v1alpha1.Manifest{Hosts: []string{"api.example.com"}},
	})
}

// floorOf returns an object's twin in the floor's group, ready to be created.
func (b *bed) floorOf(object client.Object) *unstructured.Unstructured {
	kind, err := b.Client.GroupVersionKindFor(object)
	must(b.t, err)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	must(b.t, err)
	twin := &unstructured.Unstructured{Object: content}
	kind.Group = floorGroup
	twin.SetGroupVersionKind(kind)
	twin.SetResourceVersion("")
	twin.SetUID("")
	twin.SetManagedFields(nil)
	return twin
}
