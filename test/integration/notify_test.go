package integration

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/controller/notification"
	"github.com/flint-operator/flint-operator/internal/notify"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

const webhookPath = "/services/T0/very-secret-path"

// receiver is a webhook that keeps what it accepts.
type receiver struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	tries    int
	messages []notify.Message
}

// newReceiver asks answer, if there is one, for the status of each try.
func newReceiver(t *testing.T, answer func(try int, r *http.Request) int) *receiver {
	hook := &receiver{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message notify.Message
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			t.Error(err)
		}
		status := http.StatusOK
		hook.mu.Lock()
		hook.tries++
		try := hook.tries
		hook.mu.Unlock()
		if answer != nil {
			status = answer(try, r)
		}
		if status == http.StatusOK {
			hook.mu.Lock()
			hook.messages = append(hook.messages, message)
			hook.mu.Unlock()
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	hook.url = server.URL + webhookPath
	return hook
}

func (r *receiver) state() (tries int, messages []notify.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tries, slices.Clone(r.messages)
}

// await waits for as many events as want has, each written "KIND TOOL", and returns the last.
func (r *receiver) await(want ...string) (last notify.Event) {
	r.t.Helper()
	var got []string
	testenv.Until(r.t, "the receiver has "+strings.Join(want, ", "), func() bool {
		_, messages := r.state()
		got = nil
		for _, message := range messages {
			for _, last = range message.Events {
				got = append(got, string(last.Kind)+" "+last.Tool)
			}
		}
		return len(got) >= len(want)
	})
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Fatalf("the notifications differ (-want +got):\n%s", diff)
	}
	return last
}

func (s *scene) notifyTo(secret, url string) *corev1.Secret {
	s.t.Helper()
	object := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: secret}, StringData: map[string]string{"url": url + "\n", "format": "json"}}
	s.must(env.Client.Create(s.t.Context(), object))
	return object
}

// nextSecond waits until what has happened so far is older, by the API's timestamps, than what follows.
func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func TestNotifyOfWaitingFailureAndRevocation(t *testing.T) {
	t.Parallel()
	s, hook := newScene(t), newReceiver(t, nil)
	s.notifyTo(notification.SecretName, hook.url)
	name := s.ask("tool")
	s.wantText("the command", hook.await("waiting tool").Command, "kubectl flint approve "+name+" -n "+s.ns)

	s.sim.FailExamples("tool", "it printed hunter2")
	s.decide("alice", name, v1alpha1.Approved)
	s.wantText("the command", hook.await("waiting tool", "failed tool").Command, "kubectl flint retry "+name)

	s.sim.FailExamples("tool", "")
	s.write("alice", name, `{"retries":1}`)
	s.await(name, v1alpha1.PhaseApproved)
	s.decide("bob", name, v1alpha1.Denied)
	s.wantText("the reason", hook.await("waiting tool", "failed tool", "revoked tool").Reason, "denied by `bob`")
	if _, messages := hook.state(); strings.Contains(messages[1].Text, "hunter2") {
		t.Errorf("an Example's output left the cluster: %s", messages[1].Text)
	}
}

func TestNotifyOfABinding(t *testing.T) {
	t.Parallel()
	h, hook := newHosting(t), newReceiver(t, nil)
	h.notifyTo(notification.SecretName, hook.url)
	name := h.edit("manifest: {serviceAccount: search}").Status.Request
	hook.await("waiting search")
	h.decide("alice", name, v1alpha1.Approved)
	h.await(name, v1alpha1.PhaseApproved)
	h.decide("alice", name, v1alpha1.Denied)
	hook.await("waiting search", "revoked search")
}

func TestNotifyCostsNothingWithoutASecretAndSkipsHistory(t *testing.T) {
	t.Parallel()
	s, shared, own := newScene(t), newReceiver(t, nil), newReceiver(t, nil)
	s.notifyTo("own", own.url)
	old := s.ask("old")
	s.polls()
	if mark := s.get(old).Status.Notified; mark != "" {
		t.Errorf("with no Secret, a request was marked %q", mark)
	}
	nextSecond()
	s.notifyTo(notification.SecretName, shared.url)
	s.ask("first")
	shared.await("waiting first")

	// The daemon's own Secret is older than every request.
	nextSecond()
	s.editDaemon(`{"notificationSecretRef":{"name":"own"}}`)
	s.awaitDaemon(v1alpha1.ConditionReady, "Connected")
	s.ask("second")
	own.await("waiting second")
	shared.await("waiting first")
}

func TestNotifyRetriesAndKeepsTheURLSecret(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	hook := newReceiver(t, func(try int, _ *http.Request) int {
		if try == 1 {
			return http.StatusBadGateway
		}
		return http.StatusOK
	})
	s.notifyTo(notification.SecretName, hook.url)
	s.ask("tool")
	hook.await("waiting tool")
	s.awaitEvent("the receiver answered 502")
	if strings.Contains(s.events()+managerLog.String(), webhookPath) {
		t.Error("the URL is in an Event or in the log")
	}
}

func TestNotifySaysWhatIsWrongWithASecret(t *testing.T) {
	t.Parallel()
	s, hook := newScene(t), newReceiver(t, nil)
	s.editDaemon(`{"notificationSecretRef":{"name":"own"}}`)
	s.awaitEvent(`Warning NotificationSecretNotFound Secret "own" does not exist`)
	secret := s.notifyTo("own", "hooks.example.com"+webhookPath)
	s.awaitEvent(`Warning InvalidNotificationSecret Secret "own" cannot be used for notifications: its key "url" does not hold a URL`)
	s.ask("tool")
	secret.Data["url"] = []byte(hook.url)
	s.must(env.Client.Update(t.Context(), secret))
	hook.await("waiting tool")
}

func TestNotifyASlowReceiverDelaysNothingElse(t *testing.T) {
	t.Parallel()
	slow, other, quick := newScene(t), newScene(t), newReceiver(t, nil)
	release := make(chan struct{})
	hanging := newReceiver(t, func(int, *http.Request) int { <-release; return http.StatusGatewayTimeout })
	defer close(release)
	slow.notifyTo(notification.SecretName, hanging.url)
	other.notifyTo(notification.SecretName, quick.url)
	name := slow.ask("tool")
	testenv.Until(t, "a notification hangs", func() bool { tries, _ := hanging.state(); return tries > 0 })
	slow.decide("alice", name, v1alpha1.Approved)
	slow.await(name, v1alpha1.PhaseApproved)
	other.ask("tool")
	quick.await("waiting tool")
}

func TestNotifyGathersABacklogIntoOneMessage(t *testing.T) {
	t.Parallel()
	const many = 30
	s, hook := newScene(t), newReceiver(t, nil)
	secret := s.notifyTo(notification.SecretName, "not yet")
	s.sim.CreateMany(flintdsim.Tool{Name: "flood"}, many)
	count := func(has func(v1alpha1.ApprovalRequestStatus) bool) func() bool {
		return func() bool {
			return many == len(slices.DeleteFunc(s.list(), func(r v1alpha1.ApprovalRequest) bool { return !has(r.Status) }))
		}
	}
	testenv.Until(t, "all wait", count(func(status v1alpha1.ApprovalRequestStatus) bool { return status.Phase == v1alpha1.PhasePending }))
	s.polls()
	secret.Data["url"] = []byte(hook.url)
	s.must(env.Client.Update(t.Context(), secret))
	testenv.Until(t, "all are marked", count(func(status v1alpha1.ApprovalRequestStatus) bool { return status.Notified != "" }))
	if _, messages := hook.state(); len(messages) != 1 || len(messages[0].Events) != notify.MaxListed || messages[0].Omitted != many-notify.MaxListed {
		t.Errorf("the messages are %+v", messages)
	}
	if code := s.list()[0].Spec.Subject.Code; !strings.Contains(code, "flood") {
		t.Errorf("marking a request left its code as %q", code)
	}
}

func TestNotifyOnceAcrossARestart(t *testing.T) {
	s, hook := newScene(t), newReceiver(t, nil)
	s.notifyTo(notification.SecretName, hook.url)
	s.ask("before")
	hook.await("waiting before")
	withManagerDown(t, func() { s.sim.Create(flintdsim.Tool{Name: "during"}) })
	hook.await("waiting before", "waiting during")
}
