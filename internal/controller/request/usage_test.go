package request

import (
	"slices"
	"testing"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
)

func TestRoomWakesThoseWhoWereTurnedAway(t *testing.T) {
	request := func(tool, code string) *v1alpha1.ApprovalRequest {
		return approval.NewRequest("ns", v1alpha1.Subject{Daemon: "main", Tool: tool, Code: code})
	}
	u := newUsage(Limits{Requests: 10, CodeBytes: 4})
	large, codeless, unmade, gone := request("large", "1234"), request("codeless", ""), request("unmade", ""), request("gone", "")
	u.observe(codeless, false)
	u.observe(large, false)
	if u.roomForCode(codeless) || u.reserve(unmade) == "" || u.exhausted(gone) == "" {
		t.Fatal("there is room past the limit")
	}
	u.forget(approval.DaemonOf(gone), gone.Name)
	if names := u.observe(large, false); len(names) > 0 {
		t.Errorf("%v were woken with no room", names)
	}

	names := u.observe(large, true)
	if slices.Sort(names); !slices.Equal(names, []string{codeless.Name, unmade.Name}) {
		t.Errorf("%v were woken", names)
	}
	if again := u.observe(large, true); len(again) > 0 {
		t.Errorf("%v were woken twice", again)
	}
}
