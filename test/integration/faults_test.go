package integration

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	flintd "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/internal/daemon"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

func (s *scene) setSecret(name string, data map[string]string) {
	s.t.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: name}, StringData: data}
	err := env.Client.Update(s.t.Context(), secret.DeepCopy())
	if client.IgnoreNotFound(err) == nil && err != nil {
		err = env.Client.Create(s.t.Context(), secret)
	}
	s.must(err)
}

func (s *scene) versions() string {
	var text strings.Builder
	for _, request := range s.list() {
		fmt.Fprintln(&text, request.Name, request.ResourceVersion)
	}
	return text.String()
}

func TestAFailedPollNamesItsCauseAndChangesNoRequest(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	token := s.sim.Token()
	s.granted("granted")
	undecided := s.ask("undecided")
	testenv.Until(t, "the code is there", func() bool { return s.await(undecided, v1alpha1.PhasePending).Spec.Subject.Code != "" })
	s.polls()
	before := s.versions()

	answer := func(status int, kind, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	length := func(n int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(n))
			answer(200, "application/json", `{"approvals":[`)(w, r)
		}
	}
	for _, c := range []struct {
		handler      http.HandlerFunc
		reason, says string
	}{
		{answer(502, "text/html", "<html>Bad gateway for "+token+"</html>"), daemon.ReasonBadAnswer, "502"},
		{answer(200, "application/json", `{}`), daemon.ReasonBadAnswer, `"approvals"`},
		{answer(200, "application/json", `{"approvals":null}`), daemon.ReasonBadAnswer, `"approvals"`},
		{length(1000), daemon.ReasonBadAnswer, "cut off"},
		{length(1 << 30), daemon.ReasonBadAnswer, "limit"},
		{http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP, daemon.ReasonBadAnswer, "redirect"},
		{answer(500, "application/json", `{"error":{"code":"store_error","message":"disk full, `+token+`"}}`), daemon.ReasonBadAnswer, "disk full"},
		{answer(401, "application/json", `{"error":{"code":"unauthorized","message":"no"}}`), daemon.ReasonTokenRefused, `Secret "main"`},
	} {
		s.sim.Intercept(c.handler)
		s.awaitDaemon(v1alpha1.ConditionReady, c.reason, c.says)
		s.must(env.Client.Get(t.Context(), client.ObjectKeyFromObject(s.fd), s.fd))
		if strings.Contains(fmt.Sprint(s.fd.Status), token) {
			t.Errorf("the token is in the status %+v", s.fd.Status)
		}
	}
	s.sim.Intercept(nil)

	closed := httptest.NewServer(nil)
	closed.Close()
	for _, c := range []struct{ spec, reason, says string }{
		{fmt.Sprintf(`{"url":%q}`, closed.URL), daemon.ReasonUnreachable, "refused"},
		{fmt.Sprintf(`{"url":%q}`, s.sim.URL+"/wrong"), daemon.ReasonBadAnswer, "check that this is flintd's address"},
		{fmt.Sprintf(`{"url":%q,"tokenSecretRef":{"name":"absent"}}`, s.sim.URL), daemon.ReasonSecretNotFound, `Secret "absent" does not exist`},
		{`{"tokenSecretRef":{"name":"main","key":"api-key"}}`, daemon.ReasonInvalidSecret, `has no key "api-key"; it has: token`},
		{`{"tokenSecretRef":{"key":null},"caSecretRef":{"name":"main","key":"token"}}`, daemon.ReasonInvalidSecret, "no PEM certificate"},
		{`{"caSecretRef":null}`, "Connected", ""},
	} {
		s.editDaemon(c.spec)
		s.awaitDaemon(v1alpha1.ConditionReady, c.reason, c.says)
	}
	s.polls()
	if after := s.versions(); after != before || len(s.sim.Decisions("")) != 1 {
		t.Errorf("the requests went from\n%sto\n%sand the decisions are %+v", before, after, s.sim.Decisions(""))
	}
	if strings.Contains(managerLog.String()+s.events(), token) {
		t.Error("the token is in the log or in an Event")
	}
}

func TestARotatedTokenNeedsNoRestart(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.sim.SetToken("the-new-token")
	s.awaitDaemon(v1alpha1.ConditionReady, daemon.ReasonTokenRefused)
	s.setSecret("main", map[string]string{"token": "\ufeffthe-new-token\r\n"})
	s.granted("tool")
}

func TestADaemonBehindTLS(t *testing.T) {
	t.Parallel()
	s := unconnectedScene(t, flintdsim.Options{})
	proxy := httptest.NewUnstartedServer(http.StripPrefix("/flintd", s.sim))
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	s.fd.Spec.URL = proxy.URL + "/flintd/"
	s.must(env.Client.Create(t.Context(), s.fd))
	s.awaitDaemon(v1alpha1.ConditionReady, daemon.ReasonUntrusted, "caSecretRef")

	s.setSecret("ca", map[string]string{"ca.crt": string(env.Config.CAData)})
	s.editDaemon(`{"caSecretRef":{"name":"ca"}}`)
	s.awaitDaemon(v1alpha1.ConditionReady, daemon.ReasonUntrusted)

	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}))
	s.setSecret("ca", map[string]string{"ca.crt": "\ufeff" + strings.ReplaceAll(ca, "\n", "\r\n")})
	s.granted("tool")
}

// garble has the daemon's list pass through edit.
func (s *scene) garble(edit func(row map[string]any)) {
	s.sim.Intercept(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/approvals" {
			s.sim.ServeHTTP(w, r)
			return
		}
		recorder := httptest.NewRecorder()
		s.sim.ServeHTTP(recorder, r)
		var answer map[string][]map[string]any
		_ = json.Unmarshal(recorder.Body.Bytes(), &answer)
		for _, row := range answer["approvals"] {
			edit(row)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
	})
}

func TestAMalformedRowStopsNoOtherAndGetsNoGrant(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	granted, undecided := s.granted("garbled_granted"), s.ask("garbled_undecided")
	s.garble(func(row map[string]any) {
		switch tool := row["tool"].(string); {
		case strings.HasPrefix(tool, "garbled"):
			row["manifest"] = 7
		case tool == "newer":
			row["manifest"].(map[string]any)["gpu"] = true
			row["manifestHash"] = strings.Repeat("0", 64)
		}
	})
	s.sim.Create(flintdsim.Tool{Name: "newer"})
	s.granted("fine")
	s.awaitDaemon(v1alpha1.ConditionMirrored, "RowsLeftOut", "3 of the daemon's approvals", `tool "garbled_granted"`)

	s.approveOutside("newer", "")
	s.awaitRow("newer", flintd.ApprovalDenied)
	s.await(granted, v1alpha1.PhaseApproved)
	s.await(undecided, v1alpha1.PhasePending)
	if len(s.list()) != 3 || len(s.sim.Decisions("garbled_granted")) != 1 {
		t.Errorf("the requests are\n%sand the decisions %+v", s.versions(), s.sim.Decisions("garbled_granted"))
	}

	// A row that cannot be read can still be revoked.
	s.decide("bob", granted, v1alpha1.Denied)
	s.awaitRow("garbled_granted", flintd.ApprovalDenied)
	s.sim.Intercept(nil)
	s.awaitDaemon(v1alpha1.ConditionMirrored, "AllRows")
}

func TestPastTheLimitNothingIsMirroredAndRevocationsGoOn(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.sim.CreateMany(flintdsim.Tool{Name: "tool"}, undecidedLimit+1)
	s.awaitDaemon(v1alpha1.ConditionMirrored, "RowsLeftOut", "1 of the", fmt.Sprintf("limit of %d undecided", undecidedLimit))
	testenv.Until(t, "the limit is reached", func() bool { return len(s.list()) == undecidedLimit })

	s.sim.Create(flintdsim.Tool{Name: "sneaky"})
	s.approveOutside("sneaky", "")
	s.awaitRow("sneaky", flintd.ApprovalDenied)
	requests := s.list()
	if len(requests) != undecidedLimit {
		t.Fatalf("there are %d requests", len(requests))
	}

	s.decide("alice", requests[0].Name, v1alpha1.Denied)
	s.decide("alice", requests[1].Name, v1alpha1.Denied)
	s.awaitDaemon(v1alpha1.ConditionMirrored, "AllRows")
	testenv.Until(t, "the rest are mirrored", func() bool { return len(s.list()) == undecidedLimit+2 })
}

// Giving the last place back makes room, which must not wake the row that was refused.
func TestARefusedRequestForTheLastPlaceIsNotSentInALoop(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.sim.CreateMany(flintdsim.Tool{Name: "tool"}, undecidedLimit-1)
	testenv.Until(t, "one place is left", func() bool { return len(s.list()) == undecidedLimit-1 })

	none := corev1.ResourceList{"count/approvalrequests." + v1alpha1.Group: resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: "none"}, Spec: corev1.ResourceQuotaSpec{Hard: none}}
	s.must(env.Client.Create(t.Context(), quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	s.must(env.Client.Status().Update(t.Context(), quota))
	probe := approval.NewRequest(s.ns, testenv.SubjectOf("other", flintdsim.Serve(t, flintdsim.Options{}).Create(flintdsim.Tool{Name: "probe"})))
	testenv.Until(t, "the quota holds", func() bool {
		return apierrors.IsForbidden(env.Client.Create(t.Context(), probe.DeepCopy(), client.DryRunAll))
	})

	writes, start := len(env.Writes(s.ns)), time.Now()
	name := testenv.NameOf("main", s.sim.Create(flintdsim.Tool{Name: "last"}))
	s.awaitDaemon(v1alpha1.ConditionMirrored, "RowsLeftOut", "exceeded quota")
	for range 3 {
		s.polls()
	}
	tries := 0
	for _, write := range env.Writes(s.ns)[writes:] {
		if strings.HasSuffix(write, "/approvalrequests") {
			tries++
		}
	}
	// Ten tries take the backoff to its longest wait.
	if most := 12 + int(time.Since(start).Seconds()); tries > most {
		t.Errorf("it was sent %d times, want at most %d", tries, most)
	}
	s.must(env.Client.Delete(t.Context(), quota))
	s.await(name, v1alpha1.PhasePending)
}
