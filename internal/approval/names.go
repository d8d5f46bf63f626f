package approval

import (
	"k8s.io/utils/lru"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

const rememberedNames = 50_000

// RetiredNames remembers which subject a deleted request's name stood for.
//
// A name holds only 48 bits of hash, so an agent can craft two subjects with one
// name. If the second could take the name, a reviewer who read the first would
// approve it unseen.
type RetiredNames struct{ fingerprints *lru.Cache }

// NewRetiredNames returns an empty memory that is safe for concurrent use.
func NewRetiredNames() *RetiredNames { return &RetiredNames{lru.New(rememberedNames)} }

// Retire notes a request that is about to be deleted.
func (n *RetiredNames) Retire(request *v1alpha1.ApprovalRequest) {
	n.fingerprints.Add(request.Namespace+"/"+request.Name, Fingerprint(request.Spec.Subject))
}

// Taken reports whether a new request's name stood for another subject.
func (n *RetiredNames) Taken(request *v1alpha1.ApprovalRequest) bool {
	was, ok := n.fingerprints.Get(request.Namespace + "/" + request.Name)
	return ok && was != Fingerprint(request.Spec.Subject)
}
