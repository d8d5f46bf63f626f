package integration

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	flintd "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

func rules(r ...v1alpha1.Rule) v1alpha1.ApprovalPolicySpec {
	return v1alpha1.ApprovalPolicySpec{Rules: r}
}

// awaitPolicy creates a request that some rule matches, and waits until the manager has seen that rule.
func (s *scene) awaitPolicy(probe *v1alpha1.ApprovalRequest) {
	s.t.Helper()
	s.must(env.Client.Create(s.t.Context(), probe))
	s.awaitRule(probe.Name)
}

func (s *scene) awaitRule(name string) {
	s.t.Helper()
	testenv.Until(s.t, "a rule applies to "+name, func() bool { return s.get(name).Status.Rule != "" })
}

func TestAQuorumFromAGroup(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	policy := env.Policy(t, s.ns, rules(
		v1alpha1.Rule{Name: "anything", Match: "true", Action: v1alpha1.ActionApprove},
		v1alpha1.Rule{Name: "exec", Match: "subject.manifest.exec", Action: v1alpha1.ActionRequire, Approvals: 2, Groups: []string{"security"}},
	))
	name := s.pending(s.sim.Create(flintdsim.Tool{Name: "tool", Manifest: &flintd.Manifest{Exec: true}}))
	s.awaitRule(name)
	s.wantText("the warning", s.write("alice", name, `{"decision":"Approved"}`, "security"), "1 more approval from security", policy.Name+"/exec")
	s.sign("alice", name, v1alpha1.Approved, "security")
	s.wantText("the warning", s.sign("carol", name, v1alpha1.Approved), "carol does not count")
	if rule := s.await(name, v1alpha1.PhasePending).Status.Rule; rule != policy.Name+"/exec" {
		t.Errorf("the rule is %q", rule)
	}
	s.wantRuns("tool", 0)

	if warning := s.sign("bob", name, v1alpha1.Approved, "security"); warning != "" {
		t.Errorf("the last vote got the warning %q", warning)
	}
	if by := s.await(name, v1alpha1.PhaseApproved).Status.DecidedBy; by != "alice, bob" {
		t.Errorf("it was decided by %q", by)
	}
}

func TestALatePolicyJudgesOpenRequestsAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	auto, vetoed, banned, other := s.ask("auto"), s.ask("auto_vetoed"), s.granted("banned"), s.ask("other")
	s.decide("alice", vetoed, v1alpha1.Denied)
	testenv.Until(t, "the code is there", func() bool { return s.await(other, v1alpha1.PhasePending).Spec.Subject.Code != "" })
	s.polls()
	untouched := s.get(other).ResourceVersion

	policy := env.Policy(t, s.ns, rules(
		v1alpha1.Rule{Name: "auto", Match: `subject.tool.startsWith("auto")`, Action: v1alpha1.ActionApprove},
		v1alpha1.Rule{Name: "ban", Match: `subject.tool == "banned"`, Action: v1alpha1.ActionDeny},
	))
	s.wantText("decidedBy", s.await(auto, v1alpha1.PhaseApproved).Status.DecidedBy, "policy "+policy.Name+"/auto")
	s.await(banned, v1alpha1.PhaseDenied)
	s.await(testenv.NameOf("main", s.sim.Edit(flintdsim.Tool{Name: "banned", Body: "return 2"})), v1alpha1.PhaseDenied)
	s.await(vetoed, v1alpha1.PhaseDenied)
	if s.get(other).ResourceVersion != untouched {
		t.Error("a request that no rule matches was written")
	}

	s.must(env.Client.Delete(t.Context(), policy))
	s.awaitRow("auto", flintd.ApprovalDenied)
	s.await(testenv.NameOf("main", s.sim.Row("banned")), v1alpha1.PhasePending)
}

func TestAnyArrivalOrderEndsTheSame(t *testing.T) {
	t.Parallel()
	// p is the policy, v the vote, d the FlintDaemon with its tool.
	for _, order := range []string{"pvd", "pdv", "vpd", "vdp", "dpv", "dvp"} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			s := unconnectedScene(t, flintdsim.Options{})
			robot := "system:serviceaccount:" + s.ns + ":robot"
			env.Bind(t, s.ns, robot, "flint-admin")
			subject := testenv.SubjectOf("main", s.sim.Create(flintdsim.Tool{Name: "tool"}))
			request := s.object(testenv.NameOf("main", s.sim.Row("tool")))
			request.Spec.Subject = subject
			for _, arrival := range order {
				switch arrival {
				case 'p':
					env.Policy(t, s.ns, v1alpha1.ApprovalPolicySpec{TrustedWriters: []string{robot}})
				case 'v':
					s.must(client.IgnoreAlreadyExists(env.Client.Create(t.Context(), request.DeepCopy())))
					s.decide(robot, request.Name, v1alpha1.Approved)
				case 'd':
					env.Connect(t, s.fd)
				}
			}
			s.await(request.Name, v1alpha1.PhaseApproved)
			s.wantRuns("tool", 1)
		})
	}
}

func TestANamespacesLabelsSelectPolicies(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	name := s.granted("tool")
	policy := env.Policy(t, s.ns+"-elsewhere", rules(v1alpha1.Rule{Name: "freeze", Match: "true", Action: v1alpha1.ActionDeny}))
	policy.Spec.NamespaceSelector.MatchLabels = map[string]string{"frozen": s.ns}
	s.must(env.Client.Update(t.Context(), policy))
	s.polls()
	s.await(name, v1alpha1.PhaseApproved)
	s.must(env.Client.Patch(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}},
		client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"frozen":"`+s.ns+`"}}}`))))
	s.await(name, v1alpha1.PhaseDenied)
}

func TestExpiryIsJudgedWhenTheDecisionIsUsed(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	env.Policy(t, s.ns, rules(v1alpha1.Rule{Name: "short", Match: "true", Action: v1alpha1.ActionRequire, MaxDuration: &metav1.Duration{Duration: time.Second}}))
	name := s.ask("tool")
	s.awaitRule(name)
	s.editDaemon(`{"suspend":true}`)
	s.awaitDaemon(v1alpha1.ConditionReady, "Suspended")
	s.write("alice", name, `{"decision":"Approved","expiresAt":"2099-01-01T00:00:00Z"}`)
	s.await(name, v1alpha1.PhaseExpired)
	s.editDaemon(`{"suspend":false}`)
	s.polls()
	s.wantRuns("tool", 0)
}

func TestARuleThatErrorsGrantsNothingUntilMended(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	policy := env.Policy(t, s.ns, rules(v1alpha1.Rule{Name: "third", Match: `subject.manifest.hosts[2] == "x"`, Action: v1alpha1.ActionDeny}))
	name := s.ask("tool")
	s.awaitRule(name)
	s.wantText("the warning", s.decide("alice", name, v1alpha1.Approved), "fails to evaluate")
	if ready := readyOf(s.await(name, v1alpha1.PhasePending)); ready.Reason != v1alpha1.ReasonPolicyError {
		t.Errorf("Ready is %+v", ready)
	}
	s.wantRuns("tool", 0)
	policy.Spec.Rules[0].Match = `"x" in subject.manifest.hosts`
	s.must(env.Client.Update(t.Context(), policy))
	s.await(name, v1alpha1.PhaseApproved)
}

func TestABadPolicyIsRefusedWithItsPosition(t *testing.T) {
	t.Parallel()
	loops := "true"
	for _, v := range "abcde" {
		loops = "subject.manifest.hosts.all(" + string(v) + ", " + loops + ")"
	}
	for want, rule := range map[string]v1alpha1.Rule{
		"spec.rules[0].match: Invalid value: ERROR: <input>:1:17: undefined field 'exce'": {Match: "subject.manifest.exce", Action: v1alpha1.ActionDeny},
		"<input>:1:16: Syntax error": {Match: "subject.tool ==", Action: v1alpha1.ActionDeny},
		"must give a bool":           {Match: "subject.tool", Action: v1alpha1.ActionDeny},
		"fewer nested loops":         {Match: loops, Action: v1alpha1.ActionDeny},
		"go with action: Require":    {Match: "true", Action: v1alpha1.ActionApprove, Approvals: 2},
	} {
		rule.Name = "rule"
		err := env.Client.Create(t.Context(), &v1alpha1.ApprovalPolicy{ObjectMeta: metav1.ObjectMeta{Name: "bad"}, Spec: rules(rule)}, client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave the error %v, want one with %q", rule.Match, err, want)
		}
	}
}
