//go:build e2e

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flint-operator/flint-operator/test/e2e/harness"
)

const module = "github.com/flint-operator/flint-operator"

// published commits the work tree to a new repository, which stands in for GitHub. It returns the
// module's version there, and a go command that fetches it, run outside the checkout.
func published(t *testing.T) (version string, goCommand func(args ...string) *exec.Cmd) {
	t.Helper()
	remote, dir := t.TempDir(), t.TempDir()
	git := func(args ...string) string {
		return harness.Run(t, exec.Command("git", append([]string{"--git-dir", remote, "--work-tree", harness.Root(),
			"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"}, args...)...))
	}
	git("init")
	git("add", "--all")
	git("commit", "--message", "Publish")

	// The module cache is the usual one, since another would mean compiling every dependency again.
	cache := harness.Run(t, exec.Command("go", "env", "GOMODCACHE"))
	goCommand = func(args ...string) *exec.Cmd {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOPRIVATE="+module, "GOSUMDB=off", "GOPROXY=file://"+cache+"/cache/download",
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+remote+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
		return cmd
	}
	version = harness.Run(t, goCommand("list", "-m", "-f", "{{.Version}}", module+"@"+git("rev-parse", "HEAD")))
	t.Cleanup(func() {
		unpacked := filepath.Join(cache, module+"@"+version)
		_ = exec.Command("chmod", "-R", "u+w", unpacked).Run()
		downloads, _ := filepath.Glob(filepath.Join(cache, "cache/download", module, "@v", version+".*"))
		for _, path := range append(downloads, unpacked) {
			harness.Must(t, os.RemoveAll(path))
		}
	})
	return version, goCommand
}

func TestLibrariesNeedNoKubernetes(t *testing.T) {
	version, goCommand := published(t)
	harness.Run(t, goCommand("mod", "init", "example.com/tool"))
	program := "package main\n\nimport (\n\t_ \"" + module + "/client\"\n\t_ \"" + module + "/toolkit\"\n)\n\nfunc main() {}\n"
	harness.Must(t, os.WriteFile(filepath.Join(goCommand().Dir, "main.go"), []byte(program), 0o644))
	harness.Run(t, goCommand("get", module+"/client@"+version, module+"/toolkit@"+version))
	harness.Run(t, goCommand("build", "."))
	for dependency := range strings.Lines(harness.Run(t, goCommand("list", "-deps", "."))) {
		if strings.Contains(dependency, "k8s.io/") {
			t.Errorf("it compiles %s", dependency)
		}
	}
}

// TestGoInstall runs the approval flow with the manager and the plugin from "go install".
func TestGoInstall(t *testing.T) {
	needEmptyCluster(t)
	version, goCommand := published(t)
	bin := t.TempDir()
	install := goCommand("install", "-ldflags=-s -w", module+"/cmd/manager@"+version, module+"/cmd/kubectl-flint@"+version)
	install.Env = append(install.Env, "GOBIN="+bin)
	harness.Run(t, install)
	plugin := filepath.Join(bin, "kubectl-flint")
	if got := harness.Run(t, exec.Command(plugin, "--version")); !strings.Contains(got, version) {
		t.Errorf("--version prints %q, not %s", got, version)
	}

	image, archive := repository+":installed", filepath.Join(bin, "image.tar")
	harness.Run(t, exec.Command("go", "run", "./hack/image", "-tag", image, "-output", archive, bin+"/manager=/manager"))
	harness.Cluster(t, "load", archive)
	harness.Run(t, helm(t, "install", "flint-operator", chartSource, "--create-namespace", "--set",
		"image.repository="+repository+",image.tag=installed,gateway.enabled=false,egress.enabled=false"))
	waitFor(t, image, "manager")
	newTenant(t, harness.Namespace(t)).approvalFlow(t, plugin, "fetch_weather")
}
