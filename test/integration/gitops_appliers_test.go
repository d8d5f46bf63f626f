package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/internal/cli/gitfile"
	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// applier is one way to bring a file from Git to the cluster.
type applier interface {
	apply(file string) error
	drifts(file string) bool
	prune(file string) error
}

// gitScene is a scene with the identity, the rights and the policy of the Flux example.
type gitScene struct {
	*scene
	applier
	writer string
}

// eachApplier runs test with Flux's apply engine and with both kinds of kubectl apply.
func eachApplier(t *testing.T, test func(*gitScene)) {
	t.Parallel()
	for name, with := range map[string]func(*gitScene) applier{
		"flux":        func(g *gitScene) applier { return newFlux(g) },
		"client-side": func(g *gitScene) applier { return newKubectl(g) },
		"server-side": func(g *gitScene) applier { return newKubectl(g, "--server-side", "--force-conflicts") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGitScene(t)
			g.applier = with(g)
			test(g)
		})
	}
}

func newGitScene(t *testing.T) *gitScene {
	g := &gitScene{scene: newScene(t)}
	g.writer = "system:serviceaccount:" + g.ns + ":flux-approvals"
	example, err := os.ReadFile(filepath.Join(testenv.Root(), "examples/gitops/flux/access.yaml"))
	g.must(err)
	path := filepath.Join(t.TempDir(), "access.yaml")
	g.must(os.WriteFile(path, bytes.ReplaceAll(example, []byte("agents"), []byte(g.ns)), 0o600))
	g.must(env.CreateFrom(t.Context(), path))
	t.Cleanup(func() {
		_ = env.Client.Delete(context.Background(), &v1alpha1.ApprovalPolicy{ObjectMeta: metav1.ObjectMeta{Name: g.ns + "-from-git"}})
	})
	// Admission warns of a vote that does not count, until it knows the role and the policy.
	testenv.Eventually(t, "the example's rights count", func() error {
		var warnings warningList
		config := env.ConfigAs(g.writer)
		config.WarningHandlerWithContext = &warnings
		request := gitfile.New(g.ns, v1alpha1.Subject{Daemon: "main", Library: "user", Tool: "probe", BodyDigest: approval.Digest("")})
		request.Spec.Decision = v1alpha1.Approved
		if err := env.ClientFor(t, config).Create(t.Context(), request, client.DryRunAll); err != nil || len(warnings.texts) > 0 {
			return errors.Join(err, errors.New(strings.Join(warnings.texts, "; ")))
		}
		return nil
	})
	return g
}

// commit returns the name and the exported file of a tool's request. It asks a daemon
// that the cluster does not know, so the decision can come first.
func (g *gitScene) commit(tool flintdsim.Tool, decision v1alpha1.Decision) (name, file string) {
	subject := testenv.SubjectOf("main", flintdsim.Serve(g.t, flintdsim.Options{}).Create(tool))
	subject.Code = "\n" + tool.Body + "\n"
	request := gitfile.New(g.ns, subject)
	request.Spec.Decision = decision
	file, err := gitfile.Marshal(request)
	g.must(err)
	return request.Name, file
}

// flux uses its apply engine as kustomize-controller does.
type flux struct {
	*gitScene
	engine *ssa.ResourceManager
}

func newFlux(g *gitScene) flux {
	c := env.As(g.t, g.writer)
	poller := polling.NewStatusPoller(c, c.RESTMapper(), polling.Options{})
	return flux{g, ssa.NewResourceManager(c, poller, ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"})}
}

func (f flux) objects(file string) []*unstructured.Unstructured {
	objects, err := ssautils.ReadObjects(strings.NewReader(file))
	f.must(err)
	f.engine.SetOwnerLabels(objects, "approvals", f.ns)
	return objects
}

func (f flux) apply(file string) error {
	options := ssa.DefaultApplyOptions()
	options.Cleanup.FieldManagers = []ssa.FieldManager{
		{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply},
		{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationUpdate},
	}
	changes, err := f.engine.ApplyAll(f.t.Context(), f.objects(file), options)
	// An undecided request stays in progress. Any other must become healthy by kstatus.
	if err != nil || !strings.Contains(file, "decision:") {
		return err
	}
	return f.engine.WaitForSetWithContext(f.t.Context(), changes.ToObjMetadataSet(),
		ssa.WaitOptions{Interval: 100 * time.Millisecond, Timeout: 2 * time.Minute, FailFast: true})
}

func (f flux) drifts(file string) bool {
	return slices.ContainsFunc(f.objects(file), func(object *unstructured.Unstructured) bool {
		change, _, _, err := f.engine.Diff(f.t.Context(), object, ssa.DefaultDiffOptions())
		f.must(err)
		return change.Action != ssa.UnchangedAction
	})
}

func (f flux) prune(file string) error {
	options := ssa.DefaultDeleteOptions()
	options.Inclusions = f.engine.GetOwnerLabels("approvals", f.ns)
	_, err := f.engine.DeleteAll(f.t.Context(), f.objects(file), options)
	return err
}

type kubectlApply struct {
	*gitScene
	flags, common []string
}

func newKubectl(g *gitScene, flags ...string) kubectlApply {
	return kubectlApply{g, flags, []string{"-f", "-", "--kubeconfig", env.Kubeconfig(g.t, g.ns, g.writer), "--cache-dir", g.t.TempDir()}}
}

func (k kubectlApply) run(verb, file string, flags ...string) error {
	cmd := exec.CommandContext(k.t.Context(), filepath.Join(env.Assets, "kubectl"), slices.Concat([]string{verb}, k.common, flags)...)
	cmd.Stdin = strings.NewReader(file)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %s: %w: %.2000s", verb, err, out)
	}
	return nil
}

func (k kubectlApply) apply(file string) error { return k.run("apply", file, k.flags...) }

func (k kubectlApply) drifts(file string) bool {
	err := k.run("diff", file, k.flags...)
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && exit.ExitCode() == 1 {
		return true
	}
	k.must(err)
	return false
}

func (k kubectlApply) prune(file string) error { return k.run("delete", file, "--wait=false") }
