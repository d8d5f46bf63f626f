package integration

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	flintd "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

func (s *scene) approveOutside(tool, note string) {
	s.t.Helper()
	_, err := s.sim.Client.Approve(s.t.Context(), s.sim.Row(tool).ID, note)
	s.must(err)
}

func (s *scene) denyOutside(tool, note string) {
	s.t.Helper()
	_, err := s.sim.Client.Deny(s.t.Context(), s.sim.Row(tool).ID, note)
	s.must(err)
}

func TestAnOutsideGrantIsRevokedWhateverItsNote(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.granted("good")
	name := s.ask("tool")
	s.approveOutside("tool", "")
	s.awaitRow("tool", flintd.ApprovalDenied)
	s.awaitEvent(`Warning OutsideGrantRevoked tool "tool"`)

	s.approveOutside("tool", string(s.sim.Row("good").Note))
	s.awaitRow("tool", flintd.ApprovalDenied)
	s.await(name, v1alpha1.PhasePending)
	s.wantVotes(name)

	// The revocation is no veto.
	s.decide("alice", name, v1alpha1.Approved)
	s.await(name, v1alpha1.PhaseApproved)
}

func TestGrantsAtTheFirstSyncAreAdoptedOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, func(s *scene) {
		for _, tool := range []string{"old", "banned"} {
			s.sim.Create(flintdsim.Tool{Name: tool})
			s.approveOutside(tool, "from before")
		}
		env.Policy(t, s.ns, v1alpha1.ApprovalPolicySpec{Rules: []v1alpha1.Rule{{Name: "ban", Match: `subject.tool == "banned"`, Action: v1alpha1.ActionDeny}}})
		s.awaitPolicy(aheadOfTime(s.ns, "banned"))
	})
	name := testenv.NameOf("main", s.sim.Row("old"))
	if request := s.await(name, v1alpha1.PhaseApproved); request.Status.DecidedBy != "flintd" || request.Spec.Votes[0].Note != "from before" {
		t.Errorf("the request is %+v", request)
	}
	s.awaitRow("banned", flintd.ApprovalDenied)
	if sent := s.sim.Decisions("old"); len(sent) != 1 {
		t.Errorf("adopting sent decisions: %+v", sent)
	}

	s.must(env.Client.Delete(t.Context(), s.object(name)))
	s.awaitRow("old", flintd.ApprovalDenied)
}

func TestAdoptKeepsAnOutsideGrantUnlessVetoed(t *testing.T) {
	t.Parallel()
	s := newScene(t, func(s *scene) { s.fd.Spec.OutsideApprovals = v1alpha1.AdoptOutside })
	kept, vetoed := s.ask("kept"), s.ask("vetoed")
	s.decide("alice", vetoed, v1alpha1.Denied)
	s.await(vetoed, v1alpha1.PhaseDenied)
	s.approveOutside("kept", "")
	s.approveOutside("vetoed", "")
	s.await(kept, v1alpha1.PhaseApproved)
	s.wantVotes(kept, "flintd:Approved")
	s.awaitRow("vetoed", flintd.ApprovalDenied)
	s.wantVotes(vetoed, "alice:Denied")
}

func TestAnOutsideDenialBecomesAVetoOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	name := s.granted("tool")
	s.denyOutside("tool", "it leaks")
	if vote := s.await(name, v1alpha1.PhaseDenied).Spec.Votes[1]; vote.User != "flintd" || vote.Note != "it leaks" {
		t.Fatalf("the vote is %+v", vote)
	}

	// With no approval left, the row stays denied after the override, and must not be recorded again.
	s.write("alice", name, `{"decision":null}`)
	s.write("carol", name, fmt.Sprintf(`{"overrideDenialsBefore":%q}`, time.Now().UTC().Format(time.RFC3339)))
	s.await(name, v1alpha1.PhasePending)
	s.polls()
	s.wantVotes(name)

	s.denyOutside("tool", "it still leaks")
	s.await(name, v1alpha1.PhaseDenied)
}

func TestTwoFlintDaemonsOnOneDaemonDoNotFight(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	other := env.NewDaemon(t, env.Namespace(t), "other", s.sim)
	env.Connect(t, other)
	name := s.ask("tool")
	s.decide("alice", name, v1alpha1.Approved)
	request := s.await(name, v1alpha1.PhaseFailed)
	if !meta.IsStatusConditionTrue(request.Status.Conditions, v1alpha1.ConditionConflict) {
		t.Fatalf("the conditions are %+v", request.Status.Conditions)
	}
	s.wantText("the message", readyOf(request).Message, other.Namespace+"/other")
	s.polls()
	s.wantRuns("tool", 1)

	s.must(env.Client.Delete(t.Context(), other))
	s.polls()
	s.write("alice", name, `{"retries":1}`)
	s.await(name, v1alpha1.PhaseApproved)
}

func TestDeletingAFlintDaemonLeavesTheGrants(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	granted, undecided := s.granted("granted"), s.ask("undecided")
	spec := s.fd.Spec
	s.must(env.Client.Delete(t.Context(), s.fd))
	s.awaitGone(undecided)
	s.wantText("the message", readyOf(s.await(granted, v1alpha1.PhaseUnrequested)).Message, "no FlintDaemon main")

	s.fd = &v1alpha1.FlintDaemon{Spec: spec}
	s.fd.Namespace, s.fd.Name = s.ns, "main"
	env.Connect(t, s.fd)
	s.await(granted, v1alpha1.PhaseApproved)
	if sent := s.sim.Decisions(""); len(sent) != 1 {
		t.Errorf("the decisions are %+v, want the one approval", sent)
	}
}

func TestSuspendSendsNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	name := s.granted("tool")
	s.editDaemon(`{"suspend":true}`)
	s.awaitDaemon(v1alpha1.ConditionReady, "Suspended")
	s.decide("bob", name, v1alpha1.Denied)
	testenv.Until(t, "the status says what holds the revocation up", func() bool {
		return readyOf(s.get(name)).Reason == v1alpha1.ReasonRevoking
	})
	s.wantText("the message", readyOf(s.get(name)).Message, "spec.suspend")
	if sent := s.sim.Decisions(""); len(sent) != 1 {
		t.Errorf("the decisions are %+v", sent)
	}
	s.editDaemon(`{"suspend":false}`)
	s.awaitRow("tool", flintd.ApprovalDenied)
}
