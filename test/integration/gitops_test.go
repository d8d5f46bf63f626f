package integration

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	flintd "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// awkwardTool has what YAML and GitOps tools are apt to change.
var awkwardTool = flintdsim.Tool{Name: "tool", Body: "  const a = `${1}`; \n\n\treturn \"😀\" + a;"}

// wantSteady checks that applying file again shows no drift and casts no vote.
func (g *gitScene) wantSteady(name, file string, phase v1alpha1.Phase) {
	g.t.Helper()
	before := g.await(name, phase)
	if g.drifts(file) {
		g.t.Error("the applied file shows drift")
	}
	g.must(g.apply(file))
	after := g.await(name, phase)
	if diff := cmp.Diff(before.Spec, after.Spec); diff != "" || after.Generation != before.Generation {
		g.t.Errorf("applying again went from generation %d to %d: %s", before.Generation, after.Generation, diff)
	}
}

func TestGitOpsADecisionCommittedFirstTakesEffectAndIsPruned(t *testing.T) {
	eachApplier(t, func(g *gitScene) {
		name, file := g.commit(awkwardTool, v1alpha1.Approved)
		g.must(g.apply(strings.ReplaceAll(file, "\n", "\r\n")))
		g.await(name, v1alpha1.PhaseUnrequested)

		g.sim.Create(awkwardTool)
		g.wantSteady(name, file, v1alpha1.PhaseApproved)
		g.wantVotes(name, g.writer+":Approved")
		g.wantRuns("tool", 1)

		g.must(g.prune(file))
		g.awaitRow("tool", flintd.ApprovalDenied)
		g.await(name, v1alpha1.PhasePending)
	})
}

func TestGitOpsADecisionCommittedLaterTakesEffectAndIsTurnedRound(t *testing.T) {
	eachApplier(t, func(g *gitScene) {
		g.pending(g.sim.Create(awkwardTool))
		name, approved := g.commit(awkwardTool, v1alpha1.Approved)
		g.must(g.apply(approved))
		g.wantSteady(name, approved, v1alpha1.PhaseApproved)
		uid := g.get(name).UID

		_, denied := g.commit(awkwardTool, v1alpha1.Denied)
		if !g.drifts(denied) {
			g.t.Error("a new decision shows no drift")
		}
		g.must(g.apply(denied))
		g.await(name, v1alpha1.PhaseDenied)
		g.wantVotes(name, g.writer+":Denied")
		if g.sim.Row("tool").Status != flintd.ApprovalDenied || g.get(name).UID != uid {
			g.t.Errorf("the row is %s; want it denied by the same request", g.sim.Row("tool").Status)
		}

		// A denial that Git made, Git may remove.
		g.must(g.prune(denied))
	})
}

func TestGitOpsAnEmergencyDenialSurvives(t *testing.T) {
	eachApplier(t, func(g *gitScene) {
		g.sim.Create(awkwardTool)
		name, file := g.commit(awkwardTool, v1alpha1.Approved)
		g.pending(g.sim.Row("tool"))
		g.must(g.apply(file))
		g.await(name, v1alpha1.PhaseApproved)

		g.decide("alice", name, v1alpha1.Denied)
		g.await(name, v1alpha1.PhaseDenied)
		g.must(g.apply(file))
		if got := g.get(name).Spec.Decision; got != v1alpha1.Approved {
			g.t.Fatalf("the apply left spec.decision at %s, so this test shows nothing", got)
		}
		g.wantSteady(name, file, v1alpha1.PhaseDenied)
		g.wantError(g.prune(file), `"override"`)
		if g.polls(); g.sim.Row("tool").Status != flintd.ApprovalDenied {
			g.t.Errorf("the row is %s", g.sim.Row("tool").Status)
		}
		g.wantRuns("tool", 1)
	})
}

func TestGitOpsTheLargestBodyCanBeApplied(t *testing.T) {
	eachApplier(t, func(g *gitScene) {
		const line = "// \"a\" < \"b\" && \"c\" \\ \"d\" >= 1\n" // it grows in JSON
		tool := flintdsim.Tool{Name: "tool", Body: strings.Repeat(line, 256<<10/len(line)+1)[:256<<10-len("\nreturn 1")] + "\nreturn 1"}
		name, file := g.commit(tool, v1alpha1.Approved)
		g.must(g.apply(file))
		g.sim.Create(tool)
		g.wantSteady(name, file, v1alpha1.PhaseApproved)
	})
}

func TestGitOpsAnEarlierVersionKeepsItsCodeWhenTheFileDropsIt(t *testing.T) {
	eachApplier(t, func(g *gitScene) {
		name, file := g.commit(awkwardTool, v1alpha1.Approved)
		g.must(g.apply(file))
		file, _, _ = strings.Cut(file, "    code:")
		g.must(g.apply(file))
		g.wantSteady(name, file, v1alpha1.PhaseUnrequested)
		if g.get(name).Spec.Subject.Code == "" {
			g.t.Error("the request lost its code")
		}
	})
}

// Argo CD applies nothing after a prune that is refused.
func TestGitOpsArgoCDIsToldWhichRequestsItCannotPrune(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	wantOptions := func(name, want string) {
		t.Helper()
		if got := s.get(name).Annotations["argocd.argoproj.io/sync-options"]; got != want {
			t.Fatalf("%s has the sync options %q, not %q", name, got, want)
		}
	}
	name := s.granted("tool")
	wantOptions(name, "")
	s.decide("bob", name, v1alpha1.Denied)
	wantOptions(name, "Prune=false")
	s.decide("bob", name, v1alpha1.Approved)
	wantOptions(name, "")

	outside := s.ask("denied_on_the_daemon")
	s.denyOutside("denied_on_the_daemon", "")
	s.await(outside, v1alpha1.PhaseDenied)
	wantOptions(outside, "Prune=false")
}
