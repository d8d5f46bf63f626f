//go:build e2e

package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/e2e/toolpod"
)

func TestEgressMetricsNeedTheRole(t *testing.T) {
	t.Parallel()
	harness.NeedNode(t)
	namespace := harness.Namespace(t)
	token := func(account string) string {
		harness.Kubectl(t, "create", "serviceaccount", account, "--namespace", namespace)
		return harness.Kubectl(t, "create", "token", account, "--namespace", namespace)
	}
	reader, stranger := token("reader"), token("stranger")
	role := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "flint-metrics-reader"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: "reader"}},
	}
	harness.Must(t, harness.Client().Create(t.Context(), role))
	t.Cleanup(func() { harness.Kubectl(t, "delete", "clusterrolebinding", role.Name) })

	pod := toolpod.ReadyPod(t, harness.System, client.MatchingLabels{"app.kubernetes.io/component": "egress"})
	// The proxy reads no Secret, so it signs this port's certificate itself.
	scraper := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	for bearer, want := range map[string]string{"": "Unauthorized", stranger: "denied", reader: `flint_egress_refused_total{reason="host_not_approved"}`} {
		harness.Eventually(t, "the answer "+want, func() error {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+net.JoinHostPort(pod.Status.PodIP, "9090")+"/metrics", nil)
			if bearer != "" {
				request.Header.Set("Authorization", "Bearer "+bearer)
			}
			response, err := scraper.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), want) {
				return fmt.Errorf("got %s: %.200s", response.Status, body)
			}
			return nil
		})
	}
}
