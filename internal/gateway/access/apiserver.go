package access

import (
	"context"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

// Audience is what a caller's token must have been issued for.
const Audience = "flint-gateway"

// APIServer is the Reviewer of a cluster.
type APIServer struct{ Client kubernetes.Interface }

// Identify makes a TokenReview.
func (s APIServer) Identify(ctx context.Context, token string) (authenticationv1.UserInfo, error) {
	review, err := s.Client.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{Audience}},
	}, metav1.CreateOptions{})
	if err != nil {
		return authenticationv1.UserInfo{}, err
	}
	// An authenticator that knows no audiences accepts a token without naming ours.
	if !review.Status.Authenticated || !slices.Contains(review.Status.Audiences, Audience) {
		return authenticationv1.UserInfo{}, ErrBadToken
	}
	return review.Status.User, nil
}

// Allows makes a SubjectAccessReview.
func (s APIServer) Allows(ctx context.Context, user authenticationv1.UserInfo, right Right) (bool, error) {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	review, err := s.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Group: v1alpha1.Group, Verb: right.Verb, Resource: right.Resource, Namespace: right.Namespace, Name: right.Name,
			},
		},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
