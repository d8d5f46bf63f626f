package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

func TestAPatchCarriesCodeOnlyToRestoreIt(t *testing.T) {
	const written = `{"metadata":{},"spec":{"subject":{"tool":"t","bodyDigest":"d","manifest":{"exec":false}%s}}}`
	normalized := "remove /spec/subject/manifest/exec <nil>"
	for _, c := range []struct {
		field, admitted string
		want            []string
	}{
		{`,"code":"a"`, "a", []string{normalized}},
		{``, "a", []string{"add /spec/subject/code a", normalized}},
		{`,"code":""`, "a", []string{normalized, "replace /spec/subject/code a"}},
		{`,"code":""`, "", []string{"remove /spec/subject/code <nil>", normalized}},
	} {
		var admitted v1alpha1.ApprovalRequest
		admitted.Spec.Subject = v1alpha1.Subject{Tool: "t", BodyDigest: "d", Code: c.admitted}
		patch, err := patchTo(fmt.Appendf(nil, written, c.field), admitted)
		var got []string
		for _, op := range patch {
			got = append(got, fmt.Sprintf("%s %s %v", op.Operation, op.Path, op.Value))
		}
		if diff := cmp.Diff(c.want, slices.Sorted(slices.Values(got))); err != nil || diff != "" {
			t.Errorf("%s gave %v and (-want +got):\n%s", c.field, err, diff)
		}
	}
}

func TestOnlyAReviewReachesTheHandler(t *testing.T) {
	handler := serve(&admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Denied("no")
	})})
	review := func(name string) string {
		return `{"kind":"AdmissionReview","request":{"uid":"7","name":"` + name + `"}}`
	}
	for body, want := range map[string]int{
		review("a"): http.StatusOK, "": http.StatusBadRequest, "{}": http.StatusBadRequest, review("a")[:30]: http.StatusBadRequest,
		review(strings.Repeat("a", maxReviewBytes)): http.StatusBadRequest,
	} {
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		var answer struct {
			Kind     string
			Response struct{ UID string }
		}
		answered := json.Unmarshal(recorder.Body.Bytes(), &answer) == nil && answer.Kind == "AdmissionReview" && answer.Response.UID == "7"
		if recorder.Code != want || answered != (want == http.StatusOK) {
			t.Errorf("%.60s gave %d and %s", body, recorder.Code, recorder.Body)
		}
	}
}
