package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	flintd "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

var auditLine = regexp.MustCompile(`msg=audit .*action=(\w+) namespace=(\S+)(?:.* user=(\S+))?`)

// trail follows a namespace's audit log.
type trail struct {
	*scene
	want []string
}

// adds waits until the log has gained these entries, each "ACTION USER", and no
// others. Votes and grants come from different goroutines, so order is not compared.
func (a *trail) adds(entries ...string) {
	a.t.Helper()
	a.want = slices.Sorted(slices.Values(append(a.want, entries...)))
	var got []string
	testenv.Until(a.t, "the audit log has "+strings.Join(entries, ", "), func() bool {
		got = nil
		for _, match := range auditLine.FindAllStringSubmatch(managerLog.String(), -1) {
			if match[2] == a.ns {
				got = append(got, strings.TrimSpace(match[1]+" "+match[3]))
			}
		}
		return len(got) >= len(a.want)
	})
	if diff := cmp.Diff(a.want, slices.Sorted(slices.Values(got))); diff != "" {
		a.t.Fatalf("the audit log differs (-want +got):\n%s", diff)
	}
}

func TestAuditOfADaemonsTool(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	log := &trail{scene: s}
	name := s.pending(s.sim.Create(flintdsim.Tool{Name: "tool", Body: "return 'unloggable code'"}))
	s.must(env.As(t, "bob").Patch(t.Context(), s.object(name), mergePatch(`{"spec":{"decision":"Denied"}}`), client.DryRunAll))
	s.refused("mallory", name, `{"decision":"Approved"}`, "forbidden")

	s.decide("alice", name, v1alpha1.Approved)
	s.await(name, v1alpha1.PhaseApproved)
	log.adds("VoteCast alice", "Granted alice")
	s.write("alice", name, `{"note":"the host is ours"}`)
	log.adds("VoteChanged alice")
	s.decide("bob", name, v1alpha1.Denied)
	s.await(name, v1alpha1.PhaseDenied)
	log.adds("VoteCast bob", "Revoked")
	s.write("carol", name, fmt.Sprintf(`{"overrideDenialsBefore":%q}`, time.Now().UTC().Format(time.RFC3339)))
	s.await(name, v1alpha1.PhaseApproved)
	log.adds("VoteOverridden bob", "Granted alice")
	s.write("alice", name, `{"decision":null}`)
	s.await(name, v1alpha1.PhasePending)
	log.adds("VoteWithdrawn alice", "Revoked")
	s.decide("alice", name, v1alpha1.Approved)
	s.await(name, v1alpha1.PhaseApproved)
	s.must(env.Client.Delete(t.Context(), s.object(name)))
	s.awaitRow("tool", flintd.ApprovalDenied)
	log.adds("VoteCast alice", "Granted alice", "RequestDeleted", "Revoked")

	for _, secret := range []string{"unloggable code", s.sim.Token()} {
		if strings.Contains(managerLog.String(), secret) {
			t.Errorf("the log holds %q", secret)
		}
	}
}

func TestAuditOfWhatNoAnswerConfirms(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	log, name := &trail{scene: s}, s.ask("tool")
	s.sim.LoseAnswers(1)
	s.decide("alice", name, v1alpha1.Approved)
	s.await(name, v1alpha1.PhaseApproved)
	log.adds("VoteCast alice", "Granted alice")

	s.denyOutside("tool", "")
	s.await(name, v1alpha1.PhaseDenied)
	log.adds("VoteCast flintd", "Revoked")

	failing := s.ask("failing")
	s.sim.FailExamples("failing", "no")
	s.decide("bob", failing, v1alpha1.Approved)
	s.await(failing, v1alpha1.PhaseFailed)
	log.adds("VoteCast bob")
}

func TestAuditTellsAnAdoptedGrantFromAnOutsideOne(t *testing.T) {
	t.Parallel()
	approve := func(s *scene) { s.approveOutside("tool", "") }
	s := newScene(t, func(s *scene) { s.sim.Create(flintdsim.Tool{Name: "tool"}) }, approve)
	log, name := &trail{scene: s}, s.await(testenv.NameOf("main", s.sim.Row("tool")), v1alpha1.PhaseApproved).Name
	s.decide("bob", name, v1alpha1.Denied)
	s.await(name, v1alpha1.PhaseDenied)
	log.adds("VoteCast flintd", "Granted flintd", "VoteCast bob", "Revoked")
	outside := regexp.MustCompile(`namespace=` + s.ns + ` .*granted on the daemon itself`)
	if line := outside.FindString(managerLog.String()); line != "" {
		t.Errorf("a false alarm: %s", line)
	}
	approve(s)
	log.adds("Revoked")
	if !outside.MatchString(managerLog.String()) {
		t.Error("the outside grant is not called one")
	}
}

func TestAuditOfABinding(t *testing.T) {
	t.Parallel()
	h := newHosting(t)
	log := &trail{scene: h.scene}
	binding := h.approved("manifest: {serviceAccount: search}")
	log.adds("VoteCast alice", "Granted")
	h.must(env.Client.Delete(t.Context(), h.object(binding.Status.Request)))
	log.adds("RequestDeleted", "Revoked")
	h.decide("alice", h.await(binding.Status.Request, v1alpha1.PhasePending).Name, v1alpha1.Approved)
	log.adds("VoteCast alice", "Granted")
	h.must(env.Client.Delete(t.Context(), binding))
	log.adds("BindingDeleted", "Revoked")
}

func TestAuditRepeatsNothingAfterARestart(t *testing.T) {
	s := newScene(t)
	log, name := &trail{scene: s}, s.granted("tool")
	withManagerDown(t, func() {})
	s.decide("bob", name, v1alpha1.Denied)
	s.await(name, v1alpha1.PhaseDenied)
	log.adds("VoteCast alice", "Granted alice", "VoteCast bob", "Revoked")
}
