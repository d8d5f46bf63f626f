package conform

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"go.uber.org/goleak"

	"github.com/flint-operator/flint-operator/internal/listing"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// runPython checks the Python example, after replacing each old text with its new one.
func runPython(t *testing.T, oldNew ...string) (report string, err error) {
	t.Parallel()
	source, err := os.ReadFile("../../../examples/python/tool.py")
	if err != nil {
		t.Fatal(err)
	}
	var declarations, out bytes.Buffer
	if err := WriteListing(&declarations); err != nil {
		t.Fatal(err)
	}
	save := func(name, content string) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	command := []string{"python3", save("tool.py", strings.NewReplacer(oldNew...).Replace(string(source))), save("listing.json", declarations.String())}
	err = Run(t.Context(), Options{Command: command, Timeout: 2 * time.Minute, Report: &out})
	return out.String(), err
}

func TestPythonExampleConforms(t *testing.T) {
	if report, err := runPython(t); err != nil {
		t.Fatalf("%v\n%s", err, report)
	}
}

func TestFaultsAreFound(t *testing.T) {
	report, err := runPython(t,
		`a, b: a + b`, `a, b: int(float(a) + b)`,
		`os.dup2(2, 1)`, `pass`,
		`self.refuse(None, "a call with these ids is running")`, `self.reply(self.running[ids], {"NotRun": "repeated"})`,
		`daemon=False`, `daemon=True`,
		`float(duration)`, `3600`, // so that a slow exit cannot pass for a drain
	)
	for _, want := range []string{"FAIL add ", "FAIL print ", "FAIL a repeated call id", "FAIL at the end of input"} {
		if err == nil || !strings.Contains(report, want) {
			t.Errorf("want %q in the report, which ended with %v:\n%s", want, err, report)
		}
	}
}

func TestSilentProcessTimesOut(t *testing.T) {
	var report bytes.Buffer
	err := Run(t.Context(), Options{Command: []string{"sleep", "600"}, Timeout: 50 * time.Millisecond, Report: &report})
	if err == nil || !strings.Contains(report.String(), "did not finish") {
		t.Errorf("got %v: %s", err, &report)
	}
}

func derived(t *testing.T) map[string]listing.Tool {
	l, err := listing.Parse(listingFile)
	if err != nil {
		t.Fatal(err)
	}
	for i := range l.Tools {
		l.Tools[i].Fingerprint = ""
	}
	if err := l.Complete(); err != nil {
		t.Fatal(err)
	}
	tools := map[string]listing.Tool{}
	for _, tool := range l.Tools {
		tools[tool.Identity] = tool
	}
	return tools
}

// Derived fingerprints end up in users' declarations, so they must never change.
func TestFingerprintsArePinned(t *testing.T) {
	declared, err := listing.Declarations(listingFile)
	if err != nil {
		t.Fatal(err)
	}
	tools := derived(t)
	for _, d := range declared {
		if got := tools[d.Identity].Fingerprint; got != d.Fingerprint {
			t.Errorf("%s: its signature gives %s", d.Identity, got)
		}
	}
}

func TestSchemasAgreeWithTheCases(t *testing.T) {
	tools := derived(t)
	validate := func(schema []byte, text string) error {
		var s jsonschema.Schema
		var value any
		if err := json.Unmarshal(schema, &s); err != nil {
			t.Fatal(err)
		}
		resolved, err := s.Resolve(nil)
		if err != nil {
			t.Fatalf("%s: %v", schema, err)
		}
		// The validator works in float64, which has no 1E400.
		if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "1E400", "1")), &value); err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(value)
	}
	for line := range strings.Lines(Cases) {
		call, outcome, _ := strings.Cut(line, " => ")
		name, args, _ := strings.Cut(call, " ")
		tool := tools[module+"."+name]
		kind, value, _ := strings.Cut(outcome, " ")
		for _, pair := range map[string][][2]string{
			"Ok":     {{string(tool.Parameters), args}, {string(tool.Result), value}},
			"Failed": {{string(tool.Error), value}},
		}[kind] {
			if err := validate([]byte(pair[0]), pair[1]); err != nil {
				t.Errorf("%s: %v", call, err)
			}
		}
		wrongShape := strings.HasPrefix(outcome, "NotRun /") || strings.HasPrefix(line, "echo_shape ") && outcome == "NotRun\n"
		if wrongShape && validate(tool.Parameters, args) == nil {
			t.Errorf("%s: the schema accepts it", call)
		}
	}
}
