// Package monitoring checks the alert rules and the dashboard with promtool.
package monitoring

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode(t *testing.T, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, yaml.Unmarshal(text, into))
}

// promtool runs in a copy of testdata, with rules in the file rules.yaml.
func promtool(t *testing.T, rules []byte, args ...string) {
	t.Helper()
	install := exec.Command("../../hack/tools", "promtool")
	install.Stderr = os.Stderr
	path, err := install.Output()
	must(t, err)
	cmd := exec.Command(strings.TrimSpace(string(path)), args...)
	cmd.Dir = t.TempDir()
	must(t, os.CopyFS(cmd.Dir, os.DirFS("testdata")))
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "rules.yaml"), rules, 0o600))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	var rule struct{ Spec json.RawMessage }
	decode(t, "alerts.yaml", &rule)
	promtool(t, rule.Spec, "test", "rules", "alerts_test.yaml")
}

// The integration tests check that the metrics in these queries exist.
func TestDashboardQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	decode(t, "dashboard.json", &dashboard)
	var rules []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, "{record: query, expr: '"+strings.ReplaceAll(target.Expr, "$__rate_interval", "5m")+"'}")
		}
	}
	if len(rules) == 0 {
		t.Fatal("the dashboard has no query")
	}
	promtool(t, []byte("groups: [{name: dashboard, rules: ["+strings.Join(rules, ", ")+"]}]"), "check", "rules", "rules.yaml")
}
