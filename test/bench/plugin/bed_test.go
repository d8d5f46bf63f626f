//go:build bench

// Package plugin measures the kubectl plugin beside kubectl itself. Both run through
// real kubectl, so a figure of the plugin's includes the start of two programs.
package plugin

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/flint-operator/flint-operator/test/bench/report"
	"github.com/flint-operator/flint-operator/test/testenv"
)

var must = testenv.Must

// served is the one namespace whose requests the manager judges. In the others it only admits votes.
const served = "default"

// bed is a filled API server, and a folder to run kubectl in.
type bed struct {
	*testenv.Env
	corpus
	t           *testing.T
	dir         string
	environment []string
	// largeNames are the versions of the tool "large", newest first.
	largeNames []string
}

func newBed(t *testing.T) *bed {
	bin := t.TempDir()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", bin, "./cmd/kubectl-flint")
	build.Dir, build.Stderr = testenv.Root(), os.Stderr
	must(t, build.Run())
	for _, name := range []string{"kubectl-approve", "kubectl-deny", "kubectl_complete-flint"} {
		must(t, os.Symlink("kubectl-flint", filepath.Join(bin, name)))
	}

	env, err := testenv.Start(testenv.Options{ManagerFlags: []string{"--namespaces=" + served}})
	must(t, err)
	t.Cleanup(func() { must(t, env.Stop()) })
	b := &bed{Env: env, corpus: readCorpus(t), t: t, dir: t.TempDir()}
	b.environment = append(os.Environ(), "PATH="+bin, "HOME="+t.TempDir(), "KUBECONFIG="+env.Kubeconfig(t, served, ""))
	b.fill()
	return b
}

// A run does something once, and returns how long that took.
type run func() time.Duration

// kubectl runs with args, and must print want so many times.
func (b *bed) kubectl(args, want string, times int, options ...func(*exec.Cmd)) run {
	return func() time.Duration {
		var stderr bytes.Buffer
		cmd := exec.Command(filepath.Join(b.Assets, "kubectl"), strings.Fields(args)...)
		cmd.Dir, cmd.Env, cmd.Stderr = b.dir, b.environment, &stderr
		for _, option := range options {
			option(cmd)
		}
		start := time.Now()
		out, err := cmd.Output()
		took := time.Since(start)
		if got := bytes.Count(out, []byte(want)); err != nil || got != times {
			b.t.Fatalf("kubectl %s printed %q %d times, want %d: %v\n%.2000s\n%.2000s", args, want, got, times, err, out, &stderr)
		}
		return took
	}
}

// answer gives a command a terminal at which line has been typed.
func (b *bed) answer(line string) func(*exec.Cmd) {
	return func(cmd *exec.Cmd) {
		keyboard, terminal, err := pty.Open()
		must(b.t, err)
		b.t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
		_, err = keyboard.WriteString(line + "\n")
		must(b.t, err)
		cmd.Stdin = terminal
	}
}

// medians interleaves two runs, and returns their medians in milliseconds.
func medians(runs int, ours, floor run) (float64, float64) {
	var a, b []time.Duration
	for range runs {
		a, b = append(a, ours()), append(b, floor())
	}
	return report.Millis(a, 0.5), report.Millis(b, 0.5)
}

func compare(what string, runs int, ours run, floorName string, floor run) {
	a, b := medians(runs, ours, floor)
	report.Beside(what, "ms", a, floorName, b)
}
