package integration

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	flintd "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// One restart serves every case, since no other test can run meanwhile.
func TestARestartOfTheManager(t *testing.T) {
	quiet, busy := newScene(t), newScene(t)
	quiet.granted("granted")
	quiet.ask("pending")
	denied, failed := quiet.ask("denied"), quiet.ask("failed")
	quiet.sim.FailExamples("failed", "no")
	quiet.decide("alice", denied, v1alpha1.Denied)
	quiet.decide("alice", failed, v1alpha1.Approved)
	quiet.await(denied, v1alpha1.PhaseDenied)
	quiet.await(failed, v1alpha1.PhaseFailed)
	quiet.awaitEvent("GrantFailed")
	quiet.awaitEvent("Normal Denied")
	quiet.polls()

	edited, deleted, inFlight := busy.granted("edited"), busy.granted("deleted"), busy.ask("in_flight")
	busy.ask("outside")
	busy.sim.HoldExamples(true)
	busy.decide("alice", inFlight, v1alpha1.Approved)
	testenv.Until(t, "the grant is in flight", func() bool { return len(busy.sim.Runs("in_flight")) == 1 })

	writes, decisions := len(env.Writes(quiet.ns)), len(quiet.sim.Decisions(""))
	withManagerDown(t, func() {
		busy.refused("bob", edited, `{"decision":"Denied"}`, "failed calling webhook")

		// Deleting needs no manager, even with the finalizer that foreground deletion adds.
		busy.must(env.Client.Delete(t.Context(), busy.object(deleted), client.PropagationPolicy(metav1.DeletePropagationForeground)))
		busy.must(env.Client.Patch(t.Context(), busy.object(deleted), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
		busy.awaitGone(deleted)

		busy.sim.FailExamples("in_flight", "no")
		busy.sim.HoldExamples(false)
		busy.approveOutside("outside", "")
		busy.sim.Edit(flintdsim.Tool{Name: "edited", Body: "return 2"})
	})

	busy.awaitRow("outside", flintd.ApprovalDenied)
	busy.awaitRow("deleted", flintd.ApprovalDenied)
	busy.await(edited, v1alpha1.PhaseSuperseded)
	if old := busy.sim.Rows("edited")[0]; old.Status != flintd.ApprovalDenied {
		t.Errorf("the replaced row is %s", old.Status)
	}
	testenv.Until(t, "the grant in flight is settled", func() bool { return busy.get(inFlight).Status.Grant.State != v1alpha1.GrantSent })
	busy.polls()
	busy.wantRuns("in_flight", 1)

	quiet.polls()
	if extra := env.Writes(quiet.ns)[writes:]; len(extra) > 0 || len(quiet.sim.Decisions("")) != decisions {
		t.Errorf("the restart wrote %v, and the decisions are %+v", extra, quiet.sim.Decisions(""))
	}
}
