package approval

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

const (
	// maxApprovals leaves room in spec.votes for denials, which must always fit.
	maxApprovals = 32
	// clockSkew is how far ahead of ours a writer's clock may be.
	clockSkew = time.Minute
)

// Writer is the authenticated user behind a write, and what they write about.
type Writer struct {
	User   string
	Groups []string
	// Backup is true for an identity that may restore other people's votes.
	Backup bool
	// InForce is true if the request's version is in force, so that a denial stops the tool.
	InForce bool
	// Stops are those that the tool has so far.
	Stops []Stop
}

// Needs lists the verbs that a writer must hold for their write to be let in.
type Needs struct {
	Approve  bool
	Override bool
}

// Verbs returns the RBAC verbs that are needed.
func (n Needs) Verbs() (verbs []string) {
	if n.Approve {
		verbs = append(verbs, v1alpha1.VerbApprove)
	}
	if n.Override {
		verbs = append(verbs, v1alpha1.VerbOverride)
	}
	return verbs
}

// Admit rewrites next, which a writer wants to store in place of old (nil on
// creation), so that it records the writer's vote and keeps everyone else's.
func Admit(old, next *v1alpha1.ApprovalRequest, writer Writer, now time.Time) (Needs, error) {
	if err := admitSubject(old, next); err != nil {
		return Needs{}, err
	}
	return admitVotes(old, next, writer, now)
}

// admitVotes is the part of Admit that does not depend on what is asked.
func admitVotes(old, next *v1alpha1.ApprovalRequest, writer Writer, now time.Time) (Needs, error) {
	if err := checkDecisions(next.Spec); err != nil {
		return Needs{}, err
	}
	truncateTimes(&next.Spec)
	if old == nil && writer.Backup {
		restore(&next.Spec, now)
		return Needs{}, nil
	}
	creating := old == nil
	if creating {
		old = &v1alpha1.ApprovalRequest{}
	}
	keepAnnotation(old, next, v1alpha1.RecordedDenialAnnotation)
	keepAnnotation(old, next, v1alpha1.OverriddenByAnnotation)
	was, spec := old.Spec, &next.Spec
	spec.PinnedListing = was.PinnedListing

	entry, err := ownEntry(was.Votes, spec.Votes, writer.User)
	if err != nil {
		return Needs{}, err
	}
	spec.Retries = max(spec.Retries, was.Retries)
	votes := slices.Clone(was.Votes)
	needs := Needs{Approve: entry != nil || spec.Retries != was.Retries || changesBallot(was, *spec)}

	if before := spec.OverrideDenialsBefore; before != nil && !before.Equal(was.OverrideDenialsBefore) {
		if before.After(now.Add(clockSkew)) {
			return Needs{}, fmt.Errorf("spec.overrideDenialsBefore is in the future; it ends denials already cast, so use %s",
				now.UTC().Format(time.RFC3339))
		}
		if needs.Override = !creating; needs.Override {
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, v1alpha1.OverriddenByAnnotation, writer.User)
		}
		votes = slices.DeleteFunc(votes, func(v v1alpha1.Vote) bool {
			return v.Decision == v1alpha1.Denied && !before.Before(v.Time)
		})
	}
	if needs.Approve {
		if votes, err = castOwn(votes, old, *spec, entry, writer, now); err != nil {
			return Needs{}, err
		}
	}
	spec.Votes = votes
	return needs, nil
}

// EndsPersonsDenial reports whether an admitted write drops a denial that is not a service account's.
func EndsPersonsDenial(old, next *v1alpha1.ApprovalRequest) bool {
	return slices.ContainsFunc(old.Spec.Votes, func(v v1alpha1.Vote) bool {
		return isPersonsDenial(v) && voteOf(next.Spec.Votes, v.User) == nil
	})
}

func isPersonsDenial(vote v1alpha1.Vote) bool {
	return vote.Decision == v1alpha1.Denied && !IsServiceAccount(vote.User)
}

// changesBallot reports a change to a field that stands for the writer's vote.
func changesBallot(was, spec v1alpha1.ApprovalRequestSpec) bool {
	return spec.Decision != was.Decision || spec.Note != was.Note || spec.Listing != was.Listing || !spec.ExpiresAt.Equal(was.ExpiresAt)
}

// castOwn applies what the write says about the writer's own vote.
func castOwn(votes []v1alpha1.Vote, old *v1alpha1.ApprovalRequest, spec v1alpha1.ApprovalRequestSpec,
	entry *v1alpha1.Vote, writer Writer, now time.Time) ([]v1alpha1.Vote, error) {
	if writer.User == v1alpha1.DaemonVoter {
		return nil, fmt.Errorf("the user name %q is reserved for decisions made on the daemon; vote as another user", writer.User)
	}
	previous := voteOf(votes, writer.User)
	want, err := wantedVote(old.Spec, spec, previous, entry)
	if err != nil {
		return nil, err
	}
	if want == nil {
		return withoutVote(votes, writer.User), nil
	}
	asksToStop := want.Decision == v1alpha1.Denied && want.StoppedAt != nil &&
		(previous == nil || !want.StoppedAt.Equal(previous.StoppedAt))
	if previous != nil && want.Decision == previous.Decision && !asksToStop && want.Listing == previous.Listing &&
		want.ExpiresAt.Equal(previous.ExpiresAt) && want.Serial <= previous.Serial {
		// The same vote again must not renew an approval or repeat a failed grant.
		previous.Note = want.Note
		return votes, nil
	}
	if previous == nil && want.Decision == v1alpha1.Approved && len(votes) >= maxApprovals {
		return nil, fmt.Errorf("this request has %d votes and takes no more approvals; delete it to start over", len(votes))
	}
	want.User, want.Groups = writer.User, writer.Groups
	vote := withStop(*want, old, writer.Stops, asksToStop || writer.InForce, now)
	return withVote(votes, stamp(vote, old, now)), nil
}

// wantedVote returns the writer's vote as the write means it, or nil for none.
func wantedVote(was, spec v1alpha1.ApprovalRequestSpec, previous, entry *v1alpha1.Vote) (*v1alpha1.Vote, error) {
	decided := spec.Decision != was.Decision
	switch {
	case entry != nil && decided && spec.Decision != "" && spec.Decision != entry.Decision:
		return nil, fmt.Errorf("spec.decision says %s and your entry in spec.votes says %s; make them agree", spec.Decision, entry.Decision)
	case entry != nil:
		return entry, nil
	case decided && spec.Decision == "", !decided && previous == nil:
		return nil, nil
	}
	want := v1alpha1.Vote{Decision: spec.Decision, ExpiresAt: spec.ExpiresAt, Listing: spec.Listing}
	if previous != nil && (!decided || previous.Decision == spec.Decision) {
		want = *previous
	}
	// A note left over from an earlier vote is not the reason for this one.
	if spec.Note != was.Note {
		want.Note = spec.Note
	}
	if !spec.ExpiresAt.Equal(was.ExpiresAt) {
		want.ExpiresAt = spec.ExpiresAt
	}
	if spec.Listing != was.Listing {
		want.Listing = spec.Listing
	}
	return &want, nil
}

// ownEntry returns the writer's entry if the write adds or changes it, and
// refuses a write that adds or changes anyone else's.
func ownEntry(stored, written []v1alpha1.Vote, user string) (*v1alpha1.Vote, error) {
	var entry *v1alpha1.Vote
	for _, vote := range written {
		was := voteOf(stored, vote.User)
		if was != nil && vote.User != user {
			vote.Serial = was.Serial // a restore resets serials, and its file may be applied again
		}
		if was != nil {
			// A client that does not know these fields drops them.
			vote.StoppedAt, vote.AfterStop = cmp.Or(vote.StoppedAt, was.StoppedAt), was.AfterStop
			if vote.Serial <= was.Serial {
				vote.Listing = cmp.Or(vote.Listing, was.Listing)
			}
		}
		switch {
		case was != nil && equality.Semantic.DeepEqual(vote, *was):
		case vote.User != user:
			return nil, fmt.Errorf("spec.votes adds or changes the vote of %q, but you are %q; write only your own entry and the others are kept",
				vote.User, user)
		case entry != nil:
			return nil, fmt.Errorf("spec.votes lists %q twice; each user has one vote", user)
		default:
			entry = &vote
		}
	}
	return entry, nil
}

func admitSubject(old, next *v1alpha1.ApprovalRequest) error {
	if old != nil {
		if !SameSubject(old.Spec.Subject, next.Spec.Subject) {
			return errors.New("spec.subject is immutable; another version is another request, named " + Name(next.Spec.Subject))
		}
		code := next.Spec.Subject.Code
		next.Spec.Subject = old.Spec.Subject
		if code == "" || code == old.Spec.Subject.Code {
			return nil
		}
		next.Spec.Subject.Code = code
	}
	return CheckIdentity(next)
}

func checkDecisions(spec v1alpha1.ApprovalRequestSpec) error {
	check := func(field string, d v1alpha1.Decision) error {
		if d == v1alpha1.Approved || d == v1alpha1.Denied {
			return nil
		}
		return fmt.Errorf(`%s: unsupported value %q: supported values are "Approved" and "Denied"`, field, d)
	}
	for i, vote := range spec.Votes {
		if err := check(fmt.Sprintf("spec.votes[%d].decision", i), vote.Decision); err != nil {
			return err
		}
	}
	if spec.Decision == "" {
		return nil
	}
	return check("spec.decision", spec.Decision)
}

// truncateTimes gives a writer's times the form in which they are stored, or
// each apply of one with a fraction of a second would read as a change.
func truncateTimes(spec *v1alpha1.ApprovalRequestSpec) {
	stored := func(t *metav1.Time) *metav1.Time {
		if t.IsZero() {
			return nil
		}
		return seconds(t.Time)
	}
	spec.ExpiresAt, spec.OverrideDenialsBefore = stored(spec.ExpiresAt), stored(spec.OverrideDenialsBefore)
	for i := range spec.Votes {
		spec.Votes[i].ExpiresAt = stored(spec.Votes[i].ExpiresAt)
	}
}

// restore marks the votes of a backup as old ones, so that none of them counts
// as a reason to try a failed grant again.
func restore(spec *v1alpha1.ApprovalRequestSpec, now time.Time) {
	spec.Retries = 0
	for i := range spec.Votes {
		spec.Votes[i].Serial = 0
		if spec.Votes[i].Time == nil {
			spec.Votes[i].Time = seconds(now)
		}
	}
}

func keepAnnotation(old, next *v1alpha1.ApprovalRequest, key string) {
	delete(next.Annotations, key)
	if value, ok := old.Annotations[key]; ok {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, key, value)
	}
}
