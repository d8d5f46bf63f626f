package flintdsim_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// The contract suite cannot wait this long on a real daemon, so it is pinned here.
func TestAnUndecidedRowNeverTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := flintdsim.New(flintdsim.Options{})
		defer d.Close()
		id := must(d.Create(flintdsim.Tool{Name: "tool"})).ID
		before := answer[struct{ Approvals []client.Approval }](t, d, "GET", "/approvals").Approvals

		time.Sleep(10 * 365 * 24 * time.Hour)
		after := answer[struct{ Approvals []client.Approval }](t, d, "GET", "/approvals").Approvals
		if len(after) != 1 || after[0].ID != id || after[0].Status != client.ApprovalPending || !reflect.DeepEqual(before, after) {
			t.Fatalf("the list went from %+v to %+v", before, after)
		}
		decided := answer[struct{ Approval client.Approval }](t, d, "POST", "/approvals/"+id+"/approve").Approval
		want(t, decided.Status, client.ApprovalApproved)
	})
}

// answer asks the daemon with no socket between, since one would stop the fake clock.
func answer[T any](t *testing.T, d *flintdsim.Daemon, method, path string) (out T) {
	t.Helper()
	request, recorder := httptest.NewRequestWithContext(t.Context(), method, "/api/v1"+path, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+d.Token())
	request.Header.Set("Content-Type", "application/json")
	d.ServeHTTP(recorder, request)
	want(t, recorder.Code, http.StatusOK)
	check(json.Unmarshal(recorder.Body.Bytes(), &out))
	return out
}
