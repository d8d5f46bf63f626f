package approval

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// WithDaemonVote returns a copy of request that records the decision on row, made
// on the daemon itself, as the vote of "flintd".
func WithDaemonVote(request *v1alpha1.ApprovalRequest, row Row, now time.Time) *v1alpha1.ApprovalRequest {
	out := request.DeepCopy()
	note := visible.Clip(visible.Line(row.Note), maxNoteBytes)
	vote := v1alpha1.Vote{User: v1alpha1.DaemonVoter, Decision: v1alpha1.Approved, Note: note}
	if row.Status == RowDenied {
		vote.Decision = v1alpha1.Denied
		metav1.SetMetaDataAnnotation(&out.ObjectMeta, v1alpha1.RecordedDenialAnnotation, row.Decision())
	}
	vote = withStop(vote, request, nil, InForce(request, Verdict{}), now)
	out.Spec.Votes = withVote(out.Spec.Votes, stamp(vote, request, now))
	MarkForArgoCD(request, out)
	return out
}

// stamp makes vote the newest on request. It counts the last grant too, whose
// vote may have been withdrawn since.
func stamp(vote v1alpha1.Vote, request *v1alpha1.ApprovalRequest, now time.Time) v1alpha1.Vote {
	serial := latestSerial(request.Spec.Votes)
	if grant := request.Status.Grant; grant != nil {
		serial = max(serial, grant.Serial)
	}
	vote.Serial, vote.Time = serial+1, seconds(now)
	return vote
}

func latestSerial(votes []v1alpha1.Vote) (serial int64) {
	for _, vote := range votes {
		serial = max(serial, vote.Serial)
	}
	return serial
}

func voteOf(votes []v1alpha1.Vote, user string) *v1alpha1.Vote {
	for i := range votes {
		if votes[i].User == user {
			return &votes[i]
		}
	}
	return nil
}

func withVote(votes []v1alpha1.Vote, vote v1alpha1.Vote) []v1alpha1.Vote {
	return append(withoutVote(votes, vote.User), vote)
}

func withoutVote(votes []v1alpha1.Vote, user string) []v1alpha1.Vote {
	return slices.DeleteFunc(votes, func(v v1alpha1.Vote) bool { return v.User == user })
}

// seconds returns t as the API server will store it.
func seconds(t time.Time) *metav1.Time {
	return &metav1.Time{Time: t.Truncate(time.Second)}
}
