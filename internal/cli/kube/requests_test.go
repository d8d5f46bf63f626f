package kube

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

func at(second int64) *metav1.Time { return &metav1.Time{Time: time.Unix(second, 0)} }

func denial(user string, serial int64) v1alpha1.Vote {
	return v1alpha1.Vote{User: user, Decision: v1alpha1.Denied, Serial: serial, Time: at(100 + serial)}
}

func TestBallotChange(t *testing.T) {
	type spec = v1alpha1.ApprovalRequestSpec
	own := func(serial int64) []v1alpha1.Vote {
		return []v1alpha1.Vote{{User: "alice", Decision: v1alpha1.Approved, Serial: serial}}
	}
	denials := []v1alpha1.Vote{denial("bob", 4), denial("carol", 2), denial("alice", 7)}
	for name, c := range map[string]struct {
		spec     spec
		override bool
		want     Change
	}{
		"first vote":          {spec{}, false, Change{Votes: own(1)}},
		"same decision":       {spec{Decision: v1alpha1.Approved}, false, Change{Votes: own(1)}},
		"other decision":      {spec{Decision: v1alpha1.Denied, Votes: denials}, false, Change{Decision: v1alpha1.Approved, Votes: own(8)}},
		"override":            {spec{Votes: denials}, true, Change{Votes: own(8), OverrideDenialsBefore: at(104)}},
		"nothing to override": {spec{}, true, Change{Votes: own(1)}},
		"override twice in a second": {
			spec{Votes: denials, OverrideDenialsBefore: at(104)}, true, Change{Votes: own(8), OverrideDenialsBefore: at(105)},
		},
	} {
		request := &v1alpha1.ApprovalRequest{Spec: c.spec}
		got, err := Ballot{Vote: own(0)[0], Override: c.override}.Change(request, request)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestOverrideEndsNoDenialThatWasNotSeen(t *testing.T) {
	seen := &v1alpha1.ApprovalRequest{Spec: v1alpha1.ApprovalRequestSpec{Votes: []v1alpha1.Vote{denial("bob", 1)}}}
	current := &v1alpha1.ApprovalRequest{Spec: v1alpha1.ApprovalRequestSpec{Votes: []v1alpha1.Vote{denial("bob", 1), denial("carol", 2)}}}
	_, err := Ballot{Vote: v1alpha1.Vote{User: "alice", Decision: v1alpha1.Approved}, Override: true}.Change(seen, current)
	if err == nil || !strings.Contains(err.Error(), "carol has just denied") {
		t.Errorf("got %v", err)
	}
}
