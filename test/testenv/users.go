package testenv

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ConfigAs returns the admin's configuration, impersonating a user.
func (e *Env) ConfigAs(user string, groups ...string) *rest.Config {
	config := rest.CopyConfig(e.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	return config
}

// As returns a client that impersonates a user.
func (e *Env) As(t testing.TB, user string, groups ...string) client.WithWatch {
	t.Helper()
	return e.ClientFor(t, e.ConfigAs(user, groups...))
}

// ClientFor returns an uncached client.
func (e *Env) ClientFor(t testing.TB, config *rest.Config) client.WithWatch {
	t.Helper()
	c, err := client.NewWithWatch(config, client.Options{Scheme: e.Scheme, Mapper: e.Client.RESTMapper()})
	Must(t, err)
	return c
}

// Kubeconfig writes a kubeconfig that impersonates a user in a namespace, and
// returns its path. An empty user is the admin.
func (e *Env) Kubeconfig(t testing.TB, namespace, user string, groups ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, writeKubeconfig(path, e.ConfigAs(user, groups...), namespace))
	return path
}

// Bind gives a user a ClusterRole in a namespace, and waits until it counts.
func (e *Env) Bind(t testing.TB, namespace, user, clusterRole string) {
	t.Helper()
	var role rbacv1.ClusterRole
	Must(t, e.Client.Get(t.Context(), client.ObjectKey{Name: clusterRole}, &role))
	Must(t, e.Client.Create(t.Context(), roleBinding(namespace, user, clusterRole)))
	e.awaitRule(t, namespace, user, role.Rules[len(role.Rules)-1])
}

// Allow gives a user rules in a namespace, and waits until they count.
func (e *Env) Allow(t testing.TB, namespace, user string, rules ...rbacv1.PolicyRule) {
	t.Helper()
	binding := roleBinding(namespace, user, "")
	binding.RoleRef.Kind, binding.RoleRef.Name = "Role", binding.Name
	Must(t, e.Client.Create(t.Context(), &rbacv1.Role{ObjectMeta: binding.ObjectMeta, Rules: rules}))
	Must(t, e.Client.Create(t.Context(), binding))
	e.awaitRule(t, namespace, user, rules[len(rules)-1])
}

// awaitRule waits for the authorizer's cache of RBAC objects.
func (e *Env) awaitRule(t testing.TB, namespace, user string, rule rbacv1.PolicyRule) {
	t.Helper()
	attributes := &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: rule.Verbs[len(rule.Verbs)-1]}
	if len(rule.Resources) == 0 {
		attributes.Group, attributes.Resource = "*", "*"
	} else {
		attributes.Group = rule.APIGroups[0]
		attributes.Resource, attributes.Subresource, _ = strings.Cut(rule.Resources[0], "/")
	}
	if len(rule.ResourceNames) > 0 {
		attributes.Name = rule.ResourceNames[0]
	}
	Until(t, user+"'s role counts", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: attributes}}
		return e.Client.Create(context.Background(), review) == nil && review.Status.Allowed
	})
}

func roleBinding(namespace, user, clusterRole string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "test-" + strings.ToLower(rand.Text())},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: clusterRole},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	}
}
