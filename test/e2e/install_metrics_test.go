//go:build e2e

package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/flint-operator/flint-operator/test/e2e/harness"
)

func TestMetricsNeedTheReadersRole(t *testing.T) {
	t.Parallel()
	harness.NeedNode(t)
	namespace := harness.Namespace(t)
	token := func(account string) string {
		harness.Kubectl(t, "create", "serviceaccount", account, "--namespace", namespace)
		return harness.Kubectl(t, "create", "token", account, "--namespace", namespace)
	}
	harness.Kubectl(t, "create", "clusterrolebinding", namespace, "--clusterrole", "flint-metrics-reader", "--serviceaccount", namespace+":reader")
	t.Cleanup(func() { harness.Kubectl(t, "delete", "clusterrolebinding", namespace) })
	callers := map[int]string{http.StatusUnauthorized: "", http.StatusForbidden: token("other"), http.StatusOK: token("reader")}

	// No certificate names a pod's address.
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	defer web.CloseIdleConnections()
	for _, component := range []string{"manager", "gateway", "egress"} {
		for want, token := range callers {
			harness.Eventually(t, fmt.Sprint("status ", want, " from the ", component), func() error {
				addresses := harness.Kubectl(t, "get", "pods", "--namespace", harness.System, "--selector", "app.kubernetes.io/component="+component,
					"--output", `jsonpath={range .items[*]}{.status.podIP}:{.spec.containers[0].ports[?(@.name=="metrics")].containerPort} {end}`)
				address, _, _ := strings.Cut(addresses, " ")
				request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+address+"/metrics", nil)
				harness.Must(t, err)
				if token != "" {
					request.Header.Set("Authorization", "Bearer "+token)
				}
				response, err := web.Do(request)
				if err != nil {
					return err
				}
				defer response.Body.Close()
				if response.StatusCode != want {
					return fmt.Errorf("it answers %s", response.Status)
				}
				return nil
			})
		}
	}
}
