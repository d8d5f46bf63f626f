package harness

import (
	"fmt"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// As returns a client that acts as another user.
func As(t testing.TB, user string, groups ...string) client.Client {
	t.Helper()
	impersonated := Config()
	impersonated.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	c, err := client.New(impersonated, client.Options{Mapper: admin.RESTMapper()})
	Must(t, err)
	return c
}

// ServiceAccount returns the user name of a service account, for As, Allow and Bind.
func ServiceAccount(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

// Token creates a service account if need be, and returns a token of it for one audience.
func Token(t testing.TB, namespace, serviceAccount, audience string) string {
	t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: serviceAccount}}
	Must(t, client.IgnoreAlreadyExists(admin.Create(t.Context(), account)))
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}}}
	Must(t, admin.SubResource("token").Create(t.Context(), account, request))
	return request.Status.Token
}

// Allow gives a user these rights in a namespace, and returns once they hold.
func Allow(t testing.TB, namespace, user string, rules ...rbacv1.PolicyRule) {
	t.Helper()
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "e2e-"}, Rules: rules}
	Must(t, admin.Create(t.Context(), role))
	bind(t, namespace, user, rbacv1.RoleRef{Kind: "Role", Name: role.Name}, rules[0])
}

// Bind gives a user a ClusterRole's rights in a namespace, and returns once they hold.
func Bind(t testing.TB, namespace, user, clusterRole string) {
	t.Helper()
	var role rbacv1.ClusterRole
	Must(t, admin.Get(t.Context(), client.ObjectKey{Name: clusterRole}, &role))
	bind(t, namespace, user, rbacv1.RoleRef{Kind: "ClusterRole", Name: clusterRole}, role.Rules[0])
}

// bind waits because the API server authorizes from a cache, and its clients cache refusals.
func bind(t testing.TB, namespace, user string, role rbacv1.RoleRef, sample rbacv1.PolicyRule) {
	t.Helper()
	binding := &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "e2e-"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
		RoleRef:    role,
	}
	Must(t, admin.Create(t.Context(), binding))
	right := &authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: sample.Verbs[0], Group: sample.APIGroups[0], Resource: sample.Resources[0],
	}
	if len(sample.ResourceNames) > 0 {
		right.Name = sample.ResourceNames[0]
	}
	Eventually(t, "the rights of "+user, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: right}}
		if err := admin.Create(t.Context(), review); err != nil || review.Status.Allowed {
			return err
		}
		return fmt.Errorf("may not %s %s yet", right.Verb, right.Resource)
	})
}
