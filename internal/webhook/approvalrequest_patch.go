package webhook

import (
	"encoding/json"
	"errors"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

// decodeRequests reads field names as strictly as the API server does. Old is nil on creation.
func decodeRequests(req admission.Request) (old, next *v1alpha1.ApprovalRequest, err error) {
	next = &v1alpha1.ApprovalRequest{}
	if err := jsonv2.Unmarshal(req.Object.Raw, next); err != nil {
		return nil, nil, fmt.Errorf("the request cannot be read (times look like 2027-03-01T00:00:00Z): %w", err)
	}
	if req.Operation == admissionv1.Update {
		old = &v1alpha1.ApprovalRequest{}
		err = jsonv2.Unmarshal(req.OldObject.Raw, old)
	}
	return old, next, err
}

// patchTo returns what turns a request as it was written into the admitted one.
func patchTo(written []byte, admitted v1alpha1.ApprovalRequest) ([]jsonpatch.Operation, error) {
	var object map[string]any
	if err := jsonv2.Unmarshal(written, &object); err != nil {
		return nil, err
	}
	// The code is nearly all of a request, and seldom differs.
	if code, _, _ := unstructured.NestedString(object, "spec", "subject", "code"); code != "" && code == admitted.Spec.Subject.Code {
		unstructured.RemoveNestedField(object, "spec", "subject", "code")
		admitted.Spec.Subject.Code = ""
	}
	from, fromErr := json.Marshal(object)
	to, toErr := json.Marshal(&admitted)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	return jsonpatch.CreatePatch(from, to)
}

// fitLastApplied drops the code from kubectl's copy of the applied object if the
// copy would pass the API server's limit on annotations. The code never changes,
// so a later apply needs no record of it.
func fitLastApplied(request *v1alpha1.ApprovalRequest) {
	if apivalidation.ValidateAnnotationsSize(request.Annotations) == nil {
		return
	}
	var applied v1alpha1.ApprovalRequest
	if json.Unmarshal([]byte(request.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) != nil {
		return
	}
	applied.Spec.Subject.Code = ""
	if text, err := json.Marshal(applied); err == nil {
		request.Annotations[corev1.LastAppliedConfigAnnotation] = string(text)
	}
}
