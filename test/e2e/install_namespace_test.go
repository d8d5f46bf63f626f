//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	flint "github.com/flint-operator/flint-operator/client"
	"github.com/flint-operator/flint-operator/test/e2e/harness"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// TestNamespaceDeletion needs the real namespace controller, which deletes the requests and the
// FlintDaemon in no fixed order.
func TestNamespaceDeletion(t *testing.T) {
	t.Parallel()
	for name, down := range map[string]bool{"daemon up": false, "daemon down": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			namespace := harness.Namespace(t)
			daemon := harness.Daemon(t, namespace)
			for tool, decision := range map[string]string{"granted": "Approved", "vetoed": "Denied"} {
				_, err := daemon.Create(flintdsim.Tool{Name: tool})
				harness.Must(t, err)
				harness.Kubectl(t, "patch", "approvalrequest", harness.Request(t, namespace, tool).Name, "--namespace", namespace,
					"--type", "merge", "--patch", `{"spec":{"decision":"`+decision+`"}}`)
			}
			harness.Eventually(t, "both decisions", func() error {
				granted, vetoed := daemon.Row("granted").Status, daemon.Row("vetoed").Status
				if granted != flint.ApprovalApproved || vetoed != flint.ApprovalDenied {
					return fmt.Errorf("the rows are %s and %s", granted, vetoed)
				}
				return nil
			})

			daemon.Hang(down)
			harness.Kubectl(t, "delete", "namespace", namespace, "--timeout", harness.Patience.String())
			daemon.Hang(false)
			if decisions := daemon.Decisions("granted"); len(decisions) != 1 {
				t.Errorf("the grant did not outlive its namespace: %+v", decisions)
			}
		})
	}
}
