// Package plugin tests the built plugin through real kubectl, on a real API server
// with the manager running and the stand-in in place of flintd.
package plugin

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/flint-operator/flint-operator/test/flintdsim"
	"github.com/flint-operator/flint-operator/test/testenv"
)

var (
	env *testenv.Env
	bin string
)

func TestMain(m *testing.M) {
	// The scripts mostly wait, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "4")
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if bin, err = os.MkdirTemp("", "flint-plugin-"); err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", bin, "./cmd/kubectl-flint")
	build.Dir = testenv.Root()
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the plugin: %w\n%s", err, out)
	}
	for _, name := range []string{"kubectl-approve", "kubectl-deny", "kubectl_complete-flint", "kubectl_complete-approve"} {
		if err := os.Symlink("kubectl-flint", filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	if env, err = testenv.Start(testenv.Options{}); err != nil {
		return err
	}
	if m.Run() != 0 {
		err = errors.New("some tests failed")
	}
	return errors.Join(err, env.Stop())
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: commands, Setup: func(e *testscript.Env) error {
		s := &scene{t: e.T().(testing.TB)}
		s.namespace, s.sim = env.Namespace(s.t), flintdsim.Serve(s.t, flintdsim.Options{})
		e.Values[sceneKey{}] = s
		for name, value := range map[string]string{
			"PATH":       bin + string(os.PathListSeparator) + env.Assets + string(os.PathListSeparator) + e.Getenv("PATH"),
			"HOME":       e.WorkDir,
			"KUBECONFIG": env.Kubeconfig(s.t, s.namespace, ""),
			"NAMESPACE":  s.namespace,
			"FLINTD_URL": s.sim.URL,
		} {
			e.Setenv(name, value)
		}
		return errors.Join(
			os.WriteFile(filepath.Join(e.WorkDir, "token"), []byte("\ufeff"+s.sim.Token()+"\r\n"), 0o600),
			os.WriteFile(filepath.Join(e.WorkDir, ".gitconfig"), []byte("[user]\nname = Alice\nemail = alice@example.com\n"), 0o600),
		)
	}})
}
