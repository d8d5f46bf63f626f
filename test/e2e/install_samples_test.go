//go:build e2e

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/flint-operator/flint-operator/test/e2e/harness"
)

// TestSamplesPassADryRun sends every sample through the API server's validation and the webhook.
func TestSamplesPassADryRun(t *testing.T) {
	t.Parallel()
	namespace := harness.Namespace(t)
	placed := regexp.MustCompile(`(?m)^  namespace: .*$`)
	root, samples := os.DirFS(harness.Root()), 0
	for _, dir := range []string{"config/samples", "examples"} {
		harness.Must(t, fs.WalkDir(root, dir, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "node_modules":
				return fs.SkipDir
			case filepath.Ext(path) != ".yaml" && filepath.Ext(path) != ".yml":
				return nil
			}
			samples++
			t.Run(path, func(t *testing.T) {
				text, err := fs.ReadFile(root, path)
				harness.Must(t, err)
				if entry.Name() == "kustomization.yaml" {
					text = []byte(harness.Kubectl(t, "kustomize", filepath.Dir(path)))
				}
				// A dry run creates no namespace, so a sample's own is replaced.
				harness.Apply(t, namespace, placed.ReplaceAllString(string(text), ""), "--dry-run=server", "--validate=strict")
			})
			return nil
		}))
	}
	if samples == 0 {
		t.Error("found no sample")
	}
}
