package plugin

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// This test breaks the shared installation, so it is not parallel, and mends it after.
func TestDoctorOnABrokenInstallation(t *testing.T) {
	ctx, namespace := t.Context(), env.Namespace(t)
	kubeconfig := env.Kubeconfig(t, namespace, "")
	sim := flintdsim.Serve(t, flintdsim.Options{})
	env.Connect(t, env.NewDaemon(t, namespace, "main", sim))
	request := testenv.NameOf("main", sim.Create(flintdsim.Tool{Name: "fetch"}))
	env.AwaitPhase(t, namespace, request, "Pending")

	testenv.Must(t, env.StopManager())
	defer func() { testenv.Must(t, env.StartManager()) }()

	binding := &admissionv1.ValidatingAdmissionPolicyBinding{}
	testenv.Must(t, env.Client.Get(ctx, client.ObjectKey{Name: "flint-keep-denials"}, binding))
	testenv.Must(t, env.Client.Delete(ctx, binding))
	binding.ResourceVersion = ""
	defer func() { testenv.Must(t, env.Client.Create(ctx, binding)) }()

	// No pod ever starts here, so the Deployment has none available.
	testenv.Must(t, env.CreateFrom(ctx, filepath.Join(testenv.Root(), "config", "manager", "deployment.yaml")))
	defer func() {
		testenv.Must(t, env.Client.Delete(ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: testenv.System, Name: "flint-manager"}}))
	}()
	testenv.Must(t, env.Client.Create(ctx, env.NewDaemon(t, namespace, "unseen", sim)))

	for _, c := range []struct{ args, want []string }{
		{[]string{"doctor"}, []string{
			`fail  Deployment flint-manager: 0 of \d replicas are available.*\n +To mend: .*describe pods -l`,
			`fail  Webhook: nobody can vote: .*\n +To mend: check that the manager runs`,
			`fail  ValidatingAdmissionPolicy flint-keep-denials: missing, so a denial can be undone`,
			`fail  FlintDaemon \S+/unseen: the manager has not seen`,
			`found 4 faults`,
		}},
		{[]string{"deny", request}, []string{`Nothing was written, since the manager does not answer`}},
	} {
		out, err := exec.CommandContext(ctx, filepath.Join(bin, "kubectl-flint"), append(c.args, "--kubeconfig", kubeconfig)...).CombinedOutput()
		for _, want := range c.want {
			if err == nil || !regexp.MustCompile(want).Match(out) {
				t.Errorf("%v ended with %v; want a failure that matches %q:\n%s", c.args, err, want, out)
			}
		}
	}
}
