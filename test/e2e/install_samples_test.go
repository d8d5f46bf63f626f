//go:build e2e

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/ssa/utils"

	"github.com/flint-operator/flint-operator/test/e2e/harness"
)

// notObjects are the YAML files that no API server could take.
var notObjects = map[string]bool{
	"examples/gitops/github":             true, // workflows
	"examples/gitops/argocd/health.yaml": true, // a patch for Argo CD's ConfigMap
}

// TestSamplesPassADryRun sends every sample through the API server's validation and admission.
func TestSamplesPassADryRun(t *testing.T) {
	t.Parallel()
	namespace := harness.Namespace(t)
	root, samples := os.DirFS(harness.Root()), 0
	for _, dir := range []string{"config/samples", "examples"} {
		harness.Must(t, fs.WalkDir(root, dir, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "node_modules":
				return fs.SkipDir
			case notObjects[path] || notObjects[filepath.Dir(path)]:
			case filepath.Ext(path) == ".yaml" || filepath.Ext(path) == ".yml":
				samples++
				t.Run(path, func(t *testing.T) { dryRunSample(t, namespace, path) })
			}
			return nil
		}))
	}
	if samples == 0 {
		t.Error("found no sample")
	}
}

func dryRunSample(t *testing.T, namespace, path string) {
	text, err := os.ReadFile(harness.Root(path))
	harness.Must(t, err)
	if filepath.Base(path) == "kustomization.yaml" {
		text = []byte(harness.Kubectl(t, "kustomize", filepath.Dir(path)))
	}
	objects, err := utils.ReadObjects(strings.NewReader(string(text)))
	harness.Must(t, err)
	if len(objects) == 0 {
		t.Fatal("it holds no Kubernetes object; list it in notObjects if that is meant")
	}
	for _, object := range objects {
		t.Run(object.GetKind(), func(t *testing.T) {
			if group := object.GroupVersionKind().Group; group == "argoproj.io" || strings.HasSuffix(group, ".fluxcd.io") {
				t.Skip("the test cluster has neither Flux nor Argo CD")
			}
			object.SetNamespace("") // A dry run would not create the sample's own.
			sample, err := object.MarshalJSON()
			harness.Must(t, err)
			harness.Apply(t, namespace, string(sample), "--dry-run=server", "--validate=strict")
		})
	}
}
