package webhook

import (
	jsonv1 "encoding/json"
	"net/http"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// maxReviewBytes holds the two largest objects that an API server accepts.
const maxReviewBytes = 7 << 20

// serve reads a review in one pass. The library's own ServeHTTP takes four, which
// is most of the time that a vote on a large tool spends in the manager.
func serve(hook *admission.Webhook) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxReviewBytes), &review); err != nil || review.Request == nil {
			http.Error(w, "the body is not an AdmissionReview with a request, or is over 7 MiB", http.StatusBadRequest)
			return
		}
		response := hook.Handle(r.Context(), admission.Request{AdmissionRequest: *review.Request})
		review.Request, review.Response = nil, &response.AdmissionResponse
		w.Header().Set("Content-Type", "application/json")
		_ = jsonv1.NewEncoder(w).Encode(review) // an API server that has gone needs no answer
	})
}
