package manager

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func TestAStoppingWebhookServerFinishesItsCallsAndHangsUp(t *testing.T) {
	server := &webhookServer{Server: webhook.NewServer(webhook.Options{})}
	server.Register("/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := r.Context().Err(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	ctx, stop := context.WithCancel(t.Context())
	call := func() *http.Response {
		w := httptest.NewRecorder()
		server.WebhookMux().ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil))
		return w.Result()
	}
	if answer := call(); answer.Header.Get("Connection") != "" {
		t.Error("a running server hangs up")
	}
	server.leave()
	stop()
	if answer := call(); answer.StatusCode != http.StatusOK || answer.Header.Get("Connection") != "close" {
		t.Errorf("a stopping server answers %s with %v", answer.Status, answer.Header)
	}
}
