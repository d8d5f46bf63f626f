package integration

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	flintd "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// scene is a namespace with a stand-in daemon "main", the approvers alice and
// bob, and the admin carol.
type scene struct {
	t   *testing.T
	ns  string
	sim *flintdsim.Server
	fd  *v1alpha1.FlintDaemon
}

// newScene runs each prepare before the daemon is connected.
func newScene(t *testing.T, prepare ...func(*scene)) *scene {
	t.Helper()
	s := unconnectedScene(t, flintdsim.Options{})
	for _, f := range prepare {
		f(s)
	}
	env.Connect(t, s.fd)
	return s
}

func unconnectedScene(t *testing.T, options flintdsim.Options) *scene {
	t.Helper()
	s := &scene{t: t, sim: flintdsim.Serve(t, options), ns: env.Namespace(t)}
	s.fd = env.NewDaemon(t, s.ns, "main", s.sim)
	env.Bind(t, s.ns, "alice", "flint-approver")
	env.Bind(t, s.ns, "bob", "flint-approver")
	env.Bind(t, s.ns, "carol", "flint-admin")
	return s
}

func (s *scene) must(err error) { s.t.Helper(); testenv.Must(s.t, err) }

// ask has the agent create a tool, and returns its pending request's name.
func (s *scene) ask(tool string) string {
	s.t.Helper()
	return s.pending(s.sim.Create(flintdsim.Tool{Name: tool}))
}

func (s *scene) pending(row flintdsim.Row) string {
	s.t.Helper()
	return s.await(testenv.NameOf("main", row), v1alpha1.PhasePending).Name
}

// granted returns the request of a new tool that alice has approved.
func (s *scene) granted(tool string) string {
	s.t.Helper()
	name := s.ask(tool)
	s.decide("alice", name, v1alpha1.Approved)
	return s.await(name, v1alpha1.PhaseApproved).Name
}

func (s *scene) await(name string, phase v1alpha1.Phase) *v1alpha1.ApprovalRequest {
	s.t.Helper()
	return env.AwaitPhase(s.t, s.ns, name, phase)
}

func (s *scene) object(name string) *v1alpha1.ApprovalRequest {
	return &v1alpha1.ApprovalRequest{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: name}}
}

func (s *scene) get(name string) *v1alpha1.ApprovalRequest {
	s.t.Helper()
	request := s.object(name)
	s.must(env.Client.Get(s.t.Context(), client.ObjectKeyFromObject(request), request))
	return request
}

func (s *scene) list() []v1alpha1.ApprovalRequest {
	s.t.Helper()
	var list v1alpha1.ApprovalRequestList
	s.must(env.Client.List(s.t.Context(), &list, client.InNamespace(s.ns)))
	return list.Items
}

// patch merges spec into a request's, and returns the admission warnings.
func (s *scene) patch(user, name, spec string, groups ...string) (string, error) {
	// The API server tries a patch on its cached copy first, and keeps that try's warnings even
	// if the copy was stale. A read of the latest version waits for the cache to have it.
	if latest := s.object(name); env.Client.Get(s.t.Context(), client.ObjectKeyFromObject(latest), latest) == nil {
		_ = env.Client.Get(s.t.Context(), client.ObjectKeyFromObject(latest), latest,
			&client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: latest.ResourceVersion}})
	}
	var warnings warningList
	config := env.ConfigAs(user, groups...)
	config.WarningHandlerWithContext = &warnings
	err := env.ClientFor(s.t, config).Patch(s.t.Context(), s.object(name), client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
	return strings.Join(warnings.texts, "\n"), err
}

func (s *scene) write(user, name, spec string, groups ...string) (warnings string) {
	s.t.Helper()
	warnings, err := s.patch(user, name, spec, groups...)
	s.must(err)
	return warnings
}

func (s *scene) decide(user, name string, decision v1alpha1.Decision) (warnings string) {
	s.t.Helper()
	return s.write(user, name, fmt.Sprintf(`{"decision":%q}`, decision))
}

// sign writes the user's own entry in spec.votes.
func (s *scene) sign(user, name string, decision v1alpha1.Decision, groups ...string) (warnings string) {
	s.t.Helper()
	return s.write(user, name, fmt.Sprintf(`{"votes":[{"user":%q,"decision":%q}]}`, user, decision), groups...)
}

func (s *scene) refused(user, name, spec, want string) {
	s.t.Helper()
	_, err := s.patch(user, name, spec)
	s.wantError(err, want)
}

func (s *scene) wantError(err error, want string) {
	s.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		s.t.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func (s *scene) wantText(what, got string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			s.t.Errorf("%s is %q, want it to hold %q", what, got, part)
		}
	}
}

// wantVotes compares the votes, each written USER:DECISION, in the order cast.
func (s *scene) wantVotes(name string, want ...string) {
	s.t.Helper()
	var got []string
	for _, vote := range s.get(name).Spec.Votes {
		got = append(got, vote.User+":"+string(vote.Decision))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Fatalf("the votes are %v, want %v", got, want)
	}
}

func (s *scene) wantRuns(tool string, want int) {
	s.t.Helper()
	if got := len(s.sim.Runs(tool)); got != want {
		s.t.Fatalf("the Examples of %s ran %d times, want %d", tool, got, want)
	}
}

func (s *scene) awaitRow(tool string, status flintd.ApprovalStatus) flintdsim.Row {
	s.t.Helper()
	testenv.Until(s.t, fmt.Sprintf("the row of %s is %s", tool, status), func() bool { return s.sim.Row(tool).Status == status })
	return s.sim.Row(tool)
}

func (s *scene) awaitGone(name string) {
	s.t.Helper()
	testenv.Until(s.t, name+" is deleted", func() bool {
		return apierrors.IsNotFound(env.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.ns, Name: name}, s.object(name)))
	})
}

// awaitDaemon waits for a condition of the FlintDaemon to have a reason, and returns its message.
func (s *scene) awaitDaemon(condition, reason string, parts ...string) {
	s.t.Helper()
	testenv.Eventually(s.t, "the daemon's "+condition+" has the reason "+reason, func() error {
		var fd v1alpha1.FlintDaemon
		s.must(env.Client.Get(s.t.Context(), client.ObjectKeyFromObject(s.fd), &fd))
		c := meta.FindStatusCondition(fd.Status.Conditions, condition)
		ok := c != nil && c.Reason == reason && c.ObservedGeneration == fd.Generation
		for _, part := range parts {
			ok = ok && strings.Contains(c.Message, part)
		}
		if !ok {
			return fmt.Errorf("it is %+v, want a message with %q", c, parts)
		}
		return nil
	})
}

func (s *scene) editDaemon(spec string) {
	s.t.Helper()
	s.must(env.Client.Patch(s.t.Context(), s.fd, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`))))
}

// polls waits for several more polls, which gives the manager time to do what it should not.
func (s *scene) polls() {
	s.t.Helper()
	start := s.sim.Requests("GET /approvals")
	testenv.Until(s.t, "the manager polls", func() bool { return s.sim.Requests("GET /approvals") >= start+4 })
}

func (s *scene) events() string {
	s.t.Helper()
	var list eventsv1.EventList
	s.must(env.Client.List(s.t.Context(), &list, client.InNamespace(s.ns)))
	var text strings.Builder
	for _, e := range list.Items {
		fmt.Fprintf(&text, "%s %s %s\n", e.Type, e.Reason, e.Note)
	}
	return text.String()
}

func (s *scene) awaitEvent(text string) {
	s.t.Helper()
	testenv.Until(s.t, "an Event says "+text, func() bool { return strings.Contains(s.events(), text) })
}

func readyOf(request *v1alpha1.ApprovalRequest) metav1.Condition {
	return *meta.FindStatusCondition(request.Status.Conditions, v1alpha1.ConditionReady)
}

type warningList struct {
	mu    sync.Mutex
	texts []string
}

func (w *warningList) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.texts = append(w.texts, text)
}
