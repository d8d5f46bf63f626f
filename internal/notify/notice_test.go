package notify

import (
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
)

var start = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

func newRequest(manifest v1alpha1.Manifest) *v1alpha1.ApprovalRequest {
	return approval.NewRequest("agents", v1alpha1.Subject{Daemon: "main", Library: "user", Tool: "fetch_weather", Manifest: manifest, BodyDigest: approval.Digest("")})
}

type state struct {
	outcome  approval.Outcome
	standing approval.Standing
}

var (
	waiting  = state{approval.Undecided, approval.Standing{Asked: true}}
	granting = state{approval.Approved, approval.Standing{Asked: true}}
	granted  = state{approval.Approved, approval.Standing{Asked: true, InForce: true}}
	revoking = state{approval.Undecided, approval.Standing{Asked: true, InForce: true}}
	denied   = state{approval.Denied, approval.Standing{Asked: true}}
	expired  = state{approval.Expired, approval.Standing{Asked: true}}
	replaced = state{approval.Approved, approval.Standing{}}
	failed   = state{approval.Approved, approval.Standing{Asked: true, Failure: "no"}}
	orphaned = state{approval.Approved, approval.Standing{Absent: "there is no FlintDaemon"}}
)

func TestEachChangeIsDueOnce(t *testing.T) {
	for name, steps := range map[string][]struct {
		state
		want Kind
	}{
		"denied with no grant":        {{waiting, Waiting}, {waiting, ""}, {denied, ""}, {waiting, Waiting}},
		"approved by a rule":          {{granting, ""}, {granted, ""}, {replaced, ""}},
		"withdrawn":                   {{granted, ""}, {revoking, ""}, {waiting, Revoked}, {denied, ""}},
		"expired twice":               {{granted, ""}, {expired, Revoked}, {granted, ""}, {expired, Revoked}},
		"a veto that comes and goes":  {{granted, ""}, {denied, Revoked}, {waiting, Waiting}, {denied, ""}},
		"retried":                     {{granting, ""}, {failed, Failed}, {granting, ""}, {failed, Failed}},
		"its FlintDaemon was deleted": {{granted, ""}, {orphaned, ""}},
	} {
		request := newRequest(v1alpha1.Manifest{Exec: true})
		for i, step := range steps {
			now := start.Add(time.Duration(i) * time.Minute)
			request.Status = approval.Status(request, approval.Verdict{Outcome: step.outcome}, step.standing, now)
			if _, due := Due(request, now.Add(MaxAge+time.Second)); due {
				t.Errorf("%s, step %d: an old notice is due", name, i)
			}
			var got Kind
			if notice, due := Due(request, now); due {
				got, request.Status.Notified = notice.Kind, notice.Mark()
			}
			if _, again := Due(request, now); got != step.want || again {
				t.Errorf("%s, step %d: got %q (again: %t), want %q once", name, i, got, again, step.want)
			}
		}
	}
}
