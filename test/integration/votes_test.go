package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	flintd "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// writeEverything is what a broad role gives: every standard verb, and neither approve nor override.
var writeEverything = rbacv1.PolicyRule{
	APIGroups: []string{v1alpha1.Group}, Resources: []string{"approvalrequests", "flintdaemons"},
	Verbs: []string{"get", "list", "create", "update", "patch", "delete", "deletecollection"},
}

func aheadOfTime(ns, tool string) *v1alpha1.ApprovalRequest {
	request := approval.NewRequest(ns, v1alpha1.Subject{
		Daemon: "main", Library: "user", Tool: tool, BodyDigest: approval.Digest("\nreturn 1\n"), Manifest: v1alpha1.Manifest{Exec: true},
	})
	request.Labels = nil
	return request
}

func TestDecisionCastsUpdatesAndWithdrawsTheWritersVote(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	name := s.ask("tool")
	s.write("alice", name, `{"decision":"Approved","note":"fine"}`, "security")
	first := s.get(name).Spec.Votes[0]
	if first.User != "alice" || first.Note != "fine" || !slices.Contains(first.Groups, "security") || time.Since(first.Time.Time) > time.Hour {
		t.Fatalf("the vote is %+v", first)
	}

	s.decide("bob", name, v1alpha1.Denied)
	if note := s.get(name).Spec.Votes[1].Note; note != "" {
		t.Errorf("bob's vote took alice's note %q", note)
	}
	// The field says Denied now, and alice's note must not turn her vote round.
	s.write("alice", name, `{"note":"still fine","expiresAt":"2099-01-01T00:00:00Z"}`)
	s.wantVotes(name, "bob:Denied", "alice:Approved")
	if vote := s.get(name).Spec.Votes[1]; vote.Note != "still fine" || vote.ExpiresAt.Year() != 2099 {
		t.Errorf("alice's vote is %+v", vote)
	}

	s.wantText("the warning", s.write("bob", name, `{"decision":null}`), "still approved by alice")
	s.wantVotes(name, "alice:Approved")
	s.await(name, v1alpha1.PhaseApproved)
}

func TestOthersVotesCannotBeForgedChangedOrDropped(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	name := s.ask("tool")
	s.refused("bob", name, `{"votes":[{"user":"alice","decision":"Approved"}]}`, `the vote of "alice", but you are "bob"`)
	s.refused("bob", name, `{"votes":[{"user":"flintd","decision":"Approved"}]}`, `the vote of "flintd"`)
	s.refused("bob", name, `{"votes":[{"user":"bob","decision":"Approved"},{"user":"bob","decision":"Approved"}]}`, "twice")
	s.refused("bob", name, `{"decision":"Denied","votes":[{"user":"bob","decision":"Approved"}]}`, "make them agree")
	env.Bind(t, s.ns, "flintd", "flint-approver")
	s.refused("flintd", name, `{"decision":"Approved"}`, "reserved")

	s.decide("alice", name, v1alpha1.Denied)
	s.refused("bob", name, `{"votes":[{"user":"alice","decision":"Approved"}]}`, `the vote of "alice"`)
	s.write("bob", name, `{"votes":null}`)
	s.write("bob", name, `{"votes":[]}`)
	s.write("bob", name, `{"votes":[{"user":"bob","decision":"Approved","groups":["security"],"time":"2001-01-01T00:00:00Z"}]}`)
	s.wantVotes(name, "alice:Denied", "bob:Approved")
	if vote := s.get(name).Spec.Votes[1]; slices.Contains(vote.Groups, "security") || vote.Time.Year() == 2001 {
		t.Errorf("bob declared his own groups or time: %+v", vote)
	}
}

func TestOnlyABackupIdentityCreatesWithOthersVotes(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	env.Allow(t, s.ns, backupUser, writeEverything)
	request := aheadOfTime(s.ns, "tool")
	request.Spec.Decision = v1alpha1.Approved
	request.Spec.Votes = []v1alpha1.Vote{{User: "alice", Decision: v1alpha1.Approved}}
	s.wantError(env.As(t, "carol").Create(t.Context(), request.DeepCopy()), `the vote of "alice"`)
	s.must(env.As(t, backupUser).Create(t.Context(), request))
	s.wantVotes(request.Name, "alice:Approved")
	s.refused(backupUser, request.Name, `{"votes":[{"user":"bob","decision":"Approved"}]}`, `the vote of "bob"`)
}

func TestADecisionWithNoVoteCountsForNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	name := s.ask("tool")
	// The manager's own writes skip the webhook, as any would with the webhook removed.
	s.decide("system:serviceaccount:flint-system:flint-manager", name, v1alpha1.Approved)
	if ready := readyOf(s.await(name, v1alpha1.PhasePending)); ready.Reason != v1alpha1.ReasonVoteNotRecorded {
		t.Errorf("Ready is %+v", ready)
	}
	s.wantText("the warning", s.decide("alice", name, v1alpha1.Approved), "cast no vote", "kubectl flint approve "+name)
	s.polls()
	s.wantRuns("tool", 0)
}

func TestVotingNeedsTheApproveVerbByName(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	name := s.ask("tool")
	approve := func(daemon string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{v1alpha1.Group}, Resources: []string{"flintdaemons"}, Verbs: []string{"approve"}, ResourceNames: []string{daemon}}
	}
	env.Allow(t, s.ns, "dave", writeEverything, approve("other"))
	for _, spec := range []string{`{"decision":"Approved"}`, `{"decision":"Denied"}`, `{"note":"x"}`, `{"retries":1}`, `{"votes":[{"user":"dave","decision":"Approved"}]}`} {
		s.refused("dave", name, spec, `lacks the verb "approve" on flintdaemons/main`)
	}
	s.must(env.As(t, "dave").Patch(t.Context(), s.object(name), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`))))
	env.Bind(t, s.ns, "erin", "flint-viewer")
	s.refused("erin", name, `{"decision":"Approved"}`, "cannot patch")
	s.wantError(env.As(t, "carol").Status().Update(t.Context(), s.get(name)), "cannot update")

	env.Allow(t, s.ns, "dave", approve("main"))
	s.decide("dave", name, v1alpha1.Approved)
	s.await(name, v1alpha1.PhaseApproved)
}

func TestAServiceAccountCountsOnlyAsATrustedWriter(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	robot := "system:serviceaccount:" + s.ns + ":robot"
	env.Bind(t, s.ns, robot, "flint-admin")
	name := s.ask("tool")
	s.wantText("the warning", s.decide(robot, name, v1alpha1.Approved), "trustedWriters")
	s.wantText("the message", readyOf(s.await(name, v1alpha1.PhasePending)).Message, "trustedWriters")
	s.refused(robot, name, fmt.Sprintf(`{"overrideDenialsBefore":%q}`, time.Now().UTC().Format(time.RFC3339)), "trustedWriters")
	s.polls()
	s.wantRuns("tool", 0)

	env.Policy(t, s.ns, v1alpha1.ApprovalPolicySpec{TrustedWriters: []string{robot}})
	s.await(name, v1alpha1.PhaseApproved)
}

func TestADenialStandsUntilOverridden(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	name := s.granted("tool")
	s.decide("bob", name, v1alpha1.Denied)
	s.wantText("the warning", s.decide("alice", name, v1alpha1.Approved), "the denial by bob stands", "--override")
	s.await(name, v1alpha1.PhaseDenied)

	override := func(at time.Time) string {
		return fmt.Sprintf(`{"overrideDenialsBefore":%q}`, at.UTC().Format(time.RFC3339))
	}
	s.refused("alice", name, override(time.Now()), `lacks the verb "override"`)
	s.refused("carol", name, override(time.Now().Add(time.Hour)), "in the future")
	s.write("carol", name, override(time.Now().Add(-time.Hour)))
	s.wantVotes(name, "alice:Approved", "bob:Denied")
	s.write("carol", name, override(time.Now().Add(30*time.Second)))
	s.wantVotes(name, "alice:Approved")
	s.await(name, v1alpha1.PhaseApproved)

	// The override is spent, though its time has not yet come.
	s.sign("bob", name, v1alpha1.Denied)
	s.write("alice", name, `{"note":"again"}`)
	s.await(name, v1alpha1.PhaseDenied)
}

func TestDeletingADenialNeedsOverride(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	env.Allow(t, s.ns, "dave", writeEverything)
	dave, name := env.As(t, "dave"), s.ask("tool")
	s.decide("alice", name, v1alpha1.Denied)
	s.wantError(dave.Delete(t.Context(), s.object(name)), `needs the verb "override" on flintdaemons/main`)
	s.wantError(dave.DeleteAllOf(t.Context(), &v1alpha1.ApprovalRequest{}, client.InNamespace(s.ns)), "override")
	s.must(env.As(t, "carol").Delete(t.Context(), s.object(name)))
}

func TestDeletingANamespaceLeavesTheGrants(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	env.Allow(t, s.ns, "dave", writeEverything)
	s.granted("kept")
	s.decide("alice", s.ask("denied"), v1alpha1.Denied)
	s.awaitRow("denied", flintd.ApprovalDenied)

	// As the namespace controller would, with no override, and here before it gets to the FlintDaemon.
	s.must(env.Client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}}))
	testenv.Eventually(t, "the requests can be deleted", func() error {
		return env.As(t, "dave").DeleteAllOf(t.Context(), &v1alpha1.ApprovalRequest{}, client.InNamespace(s.ns))
	})
	s.polls()
	if left := s.list(); len(left) > 0 || s.sim.Row("kept").Status != flintd.ApprovalApproved {
		t.Errorf("%d requests are left, and the grant is %s", len(left), s.sim.Row("kept").Status)
	}
}

func TestBadRequestsAreRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	good := aheadOfTime(s.ns, "tool")
	misnamed, miscoded := good.DeepCopy(), good.DeepCopy()
	misnamed.Name, miscoded.Spec.Subject.Code = "tool", "return 2"
	s.wantError(env.Client.Create(t.Context(), misnamed), fmt.Sprintf("must be named %q", good.Name))
	s.wantError(env.Client.Create(t.Context(), miscoded), "hashes to")
	s.must(env.Client.Create(t.Context(), good))

	s.refused("alice", good.Name, `{"decision":"approve"}`, `"Approved" and "Denied"`)
	s.refused("alice", good.Name, `{"decision":"Approved","expiresAt":"tomorrow"}`, "2027-03-01T00:00:00Z")
	s.refused("alice", good.Name, `{"decision":"Approved","note":"`+strings.Repeat("x", 1025)+`"}`, "1024")
	s.refused("alice", good.Name, `{"subject":{"manifest":{"hosts":["more.example.com"]}}}`, "immutable")
	s.refused("alice", good.Name, `{"subject":{"code":"return 2"}}`, "hashes to")
	s.write("alice", good.Name, `{"subject":{"code":"\nreturn 1\n"}}`)
	s.write("alice", good.Name, `{"subject":{"code":null}}`)
	// The manager skips the webhook, so these meet the CRD's own rules.
	for subject, want := range map[string]string{
		`{"tool":"other"}`: "immutable", `{"daemon":"other"}`: "immutable", `{"library":"project"}`: "immutable",
		`{"daemon":null,"library":null,"toolBinding":"main"}`: "immutable", `{"manifest":{"exec":null}}`: "immutable",
		`{"bodyDigest":"` + approval.Digest("") + `"}`: "immutable", `{"code":"return 2"}`: "added once", `{"code":null}`: "added once",
	} {
		s.refused("system:serviceaccount:flint-system:flint-manager", good.Name, `{"subject":`+subject+`}`, want)
	}
	s.write("alice", good.Name, `{"subject":{"manifest":{"hosts":[],"fs":""}}}`)
	if request := s.get(good.Name); request.Spec.Subject.Code != "\nreturn 1\n" || len(request.Spec.Votes) > 0 {
		t.Errorf("the spec is %+v", request.Spec)
	}
}

func TestGoverningADaemonNeedsApproveAndItsSecrets(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	env.Allow(t, s.ns, "dave", writeEverything)
	edit := func(user, spec string) error {
		return env.As(t, user).Patch(t.Context(), s.fd.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)), client.DryRunAll)
	}
	for _, spec := range []string{`{"url":"https://flintd.example.com"}`, `{"outsideApprovals":"Adopt"}`, `{"suspend":true}`, `{"tokenSecretRef":{"name":"other"}}`} {
		s.wantError(edit("dave", spec), `needs the verb "approve"`)
		s.wantError(edit("carol", spec), "may not get Secret")
	}
	s.must(edit("dave", `{"interval":"2s"}`))
	s.wantError(env.As(t, "dave").Create(t.Context(), &v1alpha1.FlintDaemon{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: "new"}, Spec: s.fd.Spec}), "approve")

	env.Allow(t, s.ns, "carol", rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{"main"}, Verbs: []string{"get"}})
	s.must(edit("carol", `{"suspend":true}`))
	s.wantError(edit("carol", `{"caSecretRef":{"name":"ca"}}`), `may not get Secret "ca"`)
	for spec, want := range map[string]string{
		`{"url":"http://flintd.example.com"}`:         "insecure: true",
		`{"url":"http://127.0.0.1.example.com"}`:      "insecure: true",
		`{"url":"flintd.example.com"}`:                "must look like",
		`{"url":"https://me:pw@flintd.example.com"}`:  "no user",
		`{"interval":"1ms"}`:                          "from 50ms to 1h",
		`{"interval":"soon"}`:                         "such as 1s",
		`{"podSelector":{"matchLabels":{"app":"x"}}}`: "exactly one",
	} {
		s.wantError(edit("carol", spec), want)
	}
	s.must(edit("carol", `{"url":"http://flintd.example.com","insecure":true}`))
	s.must(edit("carol", `{"url":"http://[::1]:3546/prefix"}`))
}

func TestAWithdrawalWarnsOfOtherApprovalsAndARetryDoesNot(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	name := s.ask("tool")
	s.sign("alice", name, v1alpha1.Approved)
	if warning := s.write("bob", name, `{"retries":1}`); warning != "" {
		t.Errorf("a retry got the warning %q", warning)
	}
	s.decide("bob", name, v1alpha1.Approved)
	s.wantText("the warning", s.write("bob", name, `{"decision":null}`), "still approved by alice")
}

func TestADecisionThatIsAlreadySetCastsNoVoteAndSaysHowTo(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	for verb, decision := range map[string]v1alpha1.Decision{"approve": v1alpha1.Approved, "deny": v1alpha1.Denied} {
		name := s.ask(verb)
		s.decide("alice", name, decision)
		s.wantText("the warning", s.decide("bob", name, decision), "cast no vote", "kubectl flint "+verb+" "+name, `{"spec":{"decision":null}}`)
		s.wantVotes(name, "alice:"+string(decision))

		s.write("carol", name, `{"decision":null}`)
		if warning := s.decide("bob", name, decision); warning != "" {
			t.Errorf("a vote got the warning %q", warning)
		}
		s.wantVotes(name, "alice:"+string(decision), "bob:"+string(decision))
	}
}

// JavaScript writes times so, and the API server stores whole seconds.
func TestATimeWithAFractionCastsOneVoteHoweverOftenItIsWritten(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	for tool, spec := range map[string]string{
		"field": `{"decision":"Approved","expiresAt":"2099-01-01T00:00:00.123Z"}`,
		"entry": `{"votes":[{"user":"alice","decision":"Approved","expiresAt":"2099-01-01T00:00:00.123Z"}]}`,
	} {
		name := s.ask(tool)
		s.sim.FailExamples(tool, "no")
		for range 2 {
			s.write("alice", name, spec)
			s.await(name, v1alpha1.PhaseFailed)
		}
		s.wantRuns(tool, 1)
	}
	name := s.ask("overridden")
	s.write("carol", name, `{"overrideDenialsBefore":"2020-01-01T00:00:00.123Z"}`)
	s.write("alice", name, `{"overrideDenialsBefore":"2020-01-01T00:00:00.123Z"}`)
}
