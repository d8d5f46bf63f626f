//go:build bench

package generator

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flint-operator/flint-operator/test/bench/report"
)

func run(t *testing.T, name string, args ...string) (output string, took time.Duration) {
	t.Helper()
	began := time.Now()
	out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%.1000s", name, args, err, out)
	}
	return string(out), time.Since(began)
}

// workload is a listing on disk, with the times taken on it.
type workload struct {
	tools                  int
	listing, code          string
	generate, check, gofmt []time.Duration
}

func newWorkload(t *testing.T, tools int) *workload {
	dir := t.TempDir()
	w := &workload{tools: tools, listing: filepath.Join(dir, "tools.json"), code: filepath.Join(dir, "tools_gen.go")}
	data, err := varied(tools).Format()
	if err == nil {
		err = os.WriteFile(w.listing, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// round times each side once. The floor is gofmt on the result, which is the least
// that a generator of formatted code must do.
func (w *workload) round(t *testing.T, toolgen, gofmt string) {
	if err := os.RemoveAll(w.code); err != nil {
		t.Fatal(err)
	}
	_, generate := run(t, toolgen, "-o", w.code, w.listing)
	_, check := run(t, toolgen, "--check", "-o", w.code, w.listing)
	unformatted, floor := run(t, gofmt, "-l", w.code)
	if unformatted != "" {
		t.Fatalf("gofmt would change %s", unformatted)
	}
	w.generate, w.check, w.gofmt = append(w.generate, generate), append(w.check, check), append(w.gofmt, floor)
}

func TestGenerator(t *testing.T) {
	toolgen := filepath.Join(t.TempDir(), "flint-toolgen")
	run(t, "go", "build", "-o", toolgen, "../../../cmd/flint-toolgen")
	goroot, _ := run(t, "go", "env", "GOROOT")
	gofmt := filepath.Join(strings.TrimSpace(goroot), "bin", "gofmt")

	small, large, largest := newWorkload(t, 5), newWorkload(t, 500), newWorkload(t, 5000)
	for range 3 {
		for _, w := range []*workload{small, large, small, largest, small, large} {
			w.round(t, toolgen, gofmt)
		}
	}
	median := func(samples []time.Duration) float64 { return report.Millis(samples, 0.5) }
	for _, w := range []*workload{small, large, largest} {
		code, err := os.Stat(w.code)
		if err != nil {
			t.Fatal(err)
		}
		what := fmt.Sprintf("%d tools and as many types, %d KiB of code", w.tools, code.Size()>>10)
		report.Beside("generator: write "+what, "ms", median(w.generate), "gofmt", median(w.gofmt))
		report.Beside("generator: --check "+what, "ms", median(w.check), "gofmt", median(w.gofmt))
	}
	report.AtMost("generator: write 5000 tools", "ms", median(largest.generate), "10 runs of 500", 10*median(large.generate), 1.5)
}
