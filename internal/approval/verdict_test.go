package approval

import (
	"errors"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

const robot = "system:serviceaccount:flux-system:kustomize-controller"

var noon = time.Date(2027, time.January, 1, 12, 0, 0, 0, time.UTC)

func yes(user string, groups ...string) v1alpha1.Vote {
	return v1alpha1.Vote{User: user, Groups: groups, Decision: v1alpha1.Approved, Time: seconds(noon.Add(-time.Hour))}
}

func no(user string) v1alpha1.Vote {
	vote := yes(user)
	vote.Decision = v1alpha1.Denied
	return vote
}

func lasting(vote v1alpha1.Vote, d time.Duration) v1alpha1.Vote {
	vote.ExpiresAt = seconds(noon.Add(d))
	return vote
}

func matched(name string, rule v1alpha1.Rule) MatchedRule {
	rule.Name = name
	return MatchedRule{Policy: "p", Rule: rule}
}

var (
	denyRule     = matched("deny", v1alpha1.Rule{Action: v1alpha1.ActionDeny})
	approveRule  = matched("approve", v1alpha1.Rule{Action: v1alpha1.ActionApprove})
	oneRule      = matched("one", v1alpha1.Rule{Action: v1alpha1.ActionRequire})
	selfRule     = matched("self", v1alpha1.Rule{Action: v1alpha1.ActionRequire, AllowSelfApproval: true})
	twoRule      = matched("two", v1alpha1.Rule{Action: v1alpha1.ActionRequire, Approvals: 2})
	securityRule = matched("security", v1alpha1.Rule{Action: v1alpha1.ActionRequire, Groups: []string{"security"}})
	dayRule      = matched("day", v1alpha1.Rule{Action: v1alpha1.ActionRequire, MaxDuration: &metav1.Duration{Duration: 24 * time.Hour}})
)

func failing(rule MatchedRule) MatchedRule {
	rule.Err = errors.New("index out of range")
	return rule
}

func TestJudge(t *testing.T) {
	type votes = []v1alpha1.Vote
	type rules = []MatchedRule
	for name, c := range map[string]struct {
		votes   votes
		rules   rules
		trusted bool
		want    Outcome
		says    string
		ends    time.Duration
	}{
		"no vote":                        {says: "needs 1 approval: kubectl flint approve fetch-weather-"},
		"one approver":                   {votes: votes{yes("alice")}, want: Approved},
		"a veto":                         {votes: votes{yes("alice"), no("bob")}, want: Denied, says: "denial by bob"},
		"a denial does not expire":       {votes: votes{yes("alice"), lasting(no("bob"), -time.Minute)}, want: Denied},
		"a service account":              {votes: votes{yes(robot)}, says: "trustedWriters"},
		"a service account's denial":     {votes: votes{yes("alice"), no(robot)}, want: Denied},
		"a trusted writer is a quorum":   {votes: votes{yes(robot)}, rules: rules{twoRule, securityRule}, trusted: true, want: Approved},
		"but has maxDuration":            {votes: votes{yes(robot)}, rules: rules{dayRule}, trusted: true, want: Approved, ends: 23 * time.Hour},
		"and does not beat Deny":         {votes: votes{yes(robot)}, rules: rules{denyRule}, trusted: true, want: Denied},
		"listed twice":                   {votes: votes{yes("alice"), yes("alice")}, rules: rules{twoRule}, says: "1 more approval"},
		"flintd is no second person":     {votes: votes{yes("alice"), yes("flintd")}, rules: rules{twoRule}, says: "daemon's token"},
		"each Require must be met":       {votes: votes{yes("alice"), yes("bob")}, rules: rules{twoRule, securityRule}, says: "from security (policy p/security)"},
		"one person can meet two":        {votes: votes{yes("alice", "security"), yes("bob")}, rules: rules{twoRule, securityRule}, want: Approved},
		"Approve":                        {rules: rules{approveRule}, want: Approved},
		"Require beats Approve":          {rules: rules{approveRule, oneRule}},
		"a person beats Approve":         {votes: votes{no("bob")}, rules: rules{approveRule}, want: Denied},
		"a broken Approve":               {rules: rules{failing(approveRule)}, says: "fails to evaluate"},
		"does not stop a person":         {votes: votes{yes("alice")}, rules: rules{failing(approveRule)}, want: Approved},
		"a broken Deny does":             {votes: votes{yes("alice")}, rules: rules{failing(denyRule), approveRule}, says: "fails to evaluate"},
		"a broken Require too":           {votes: votes{yes(robot)}, rules: rules{failing(oneRule)}, trusted: true, says: "fails to evaluate"},
		"expired this instant":           {votes: votes{lasting(yes("alice"), 0)}, want: Expired, says: "expired at"},
		"the longest approval holds":     {votes: votes{lasting(yes("alice"), time.Hour), lasting(yes("bob"), 2*time.Hour)}, want: Approved, ends: 2 * time.Hour},
		"a quorum ends with its weakest": {votes: votes{lasting(yes("alice"), time.Hour), yes("bob")}, rules: rules{twoRule}, want: Approved, ends: time.Hour},
		"the editor, with no rule":       {votes: votes{yes("editor")}, want: Approved},
		"the editor, under Require":      {votes: votes{yes("editor")}, rules: rules{oneRule}, says: "edited the binding"},
		"the editor, allowed":            {votes: votes{yes("editor")}, rules: rules{selfRule}, want: Approved},
	} {
		t.Run(name, func(t *testing.T) {
			request, policies := NewRequest("ns", weather()), Rules{Matched: c.rules}
			request.Spec.Votes = c.votes
			if c.trusted {
				policies.TrustedWriters = []string{robot}
			}
			got := Judge(request, policies, "editor", noon)
			if got.Outcome != c.want || !strings.Contains(got.Missing, c.says) {
				t.Errorf("got %+v, want outcome %d and %q", got, c.want, c.says)
			}
			if got.Approved() && got.ExpiresAt.IsZero() != (c.ends == 0) || c.ends != 0 && !got.ExpiresAt.Equal(noon.Add(c.ends)) {
				t.Errorf("it ends at %v, want in %v", got.ExpiresAt, c.ends)
			}
		})
	}
}

func TestJudgeIgnoresOrderAndChangesOnlyWhenItSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		request := NewRequest("ns", weather())
		for _, user := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"alice", "bob", "editor", "flintd", robot}), rapid.ID).Draw(t, "users") {
			request.Spec.Votes = append(request.Spec.Votes, rapid.SampledFrom([]v1alpha1.Vote{
				yes(user), yes(user, "security"), lasting(yes(user), -time.Minute), lasting(yes(user), time.Hour), no(user),
			}).Draw(t, "vote"))
		}
		rules := Rules{TrustedWriters: rapid.SliceOfN(rapid.Just(robot), 0, 1).Draw(t, "trusted"), Matched: rapid.SliceOfNDistinct(
			rapid.SampledFrom([]MatchedRule{approveRule, oneRule, selfRule, twoRule, securityRule, dayRule, denyRule}), 0, 3, MatchedRule.String).Draw(t, "rules")}
		verdict := Judge(request, rules, "editor", noon)

		request.Spec.Votes = rapid.Permutation(request.Spec.Votes).Draw(t, "votes again")
		rules.Matched = rapid.Permutation(rules.Matched).Draw(t, "rules again")
		later := noon.AddDate(1, 0, 0)
		if !verdict.NextChange.IsZero() {
			later = verdict.NextChange.Add(-time.Nanosecond)
		}
		if again := Judge(request, rules, "editor", later); again != verdict {
			t.Fatalf("first %+v, then %+v", verdict, again)
		}
		if verdict.Approved() && !verdict.ExpiresAt.IsZero() && Judge(request, rules, "editor", verdict.ExpiresAt).Outcome != Expired {
			t.Fatalf("%+v does not expire when it says", verdict)
		}
	})
}
