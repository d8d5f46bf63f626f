package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/cli/gitfile"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// choice is a flag with a fixed set of values.
type choice struct {
	value   *string
	allowed []string
}

func (c *choice) String() string { return *c.value }

func (c *choice) Type() string { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

// format is the value of --output. The empty one is for people.
type format string

func (f *format) addFlag(cmd *cobra.Command, more ...string) {
	f.addFlagOf(cmd, append([]string{"json", "yaml", "name"}, more...)...)
}

func (f *format) addFlagOf(cmd *cobra.Command, allowed ...string) {
	cmd.Flags().VarP(&choice{(*string)(f), allowed}, "output", "o", "Output format: "+strings.Join(allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

type object interface {
	metav1.Object
	runtime.Object
}

// print writes one object. Another may follow it on the same stream.
func (f format) print(w io.Writer, kind string, o object) error {
	if f == "name" {
		_, err := fmt.Fprintln(w, qualified(kind, o.GetName()))
		return err
	}
	if f == "yaml" {
		fmt.Fprintln(w, "---")
	}
	return f.encode(w, typed(kind, o))
}

// typed puts back the kind that decoding drops, and leaves out managed fields as kubectl does.
func typed[T object](kind string, o T) T {
	o.GetObjectKind().SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	o.SetManagedFields(nil)
	return o
}

func qualified(kind, name string) string {
	return strings.ToLower(kind) + "." + v1alpha1.Group + "/" + name
}

// encode writes value as JSON or YAML. kubectl's printers would let hidden characters through.
func (f format) encode(w io.Writer, value any) error {
	marshal := gitfile.Marshal
	if f == "json" {
		marshal = marshalJSON
	}
	text, err := marshal(value)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, text)
	return err
}

func marshalJSON(value any) (string, error) {
	data, err := json.Marshal(value, jsonv1.DefaultOptionsV1(), jsontext.WithIndent("    "), jsontext.EscapeForHTML(false))
	var out strings.Builder
	out.Grow(len(data) + 1)
	// A newline is layout here. Anything else hidden is inside a string.
	text := strings.ToValidUTF8(string(data), "\ufffd")
	for at := visible.IndexInBlock(text); at >= 0; at = visible.IndexInBlock(text) {
		hidden, size := utf8.DecodeRuneInString(text[at:])
		out.WriteString(text[:at])
		for _, unit := range utf16.AppendRune(nil, hidden) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
		text = text[at+size:]
	}
	out.WriteString(text)
	out.WriteByte('\n')
	return out.String(), err
}

// dryRun is the value of --dry-run. It takes kubectl's words, but always asks the
// server, since only admission knows whether a vote would count.
type dryRun string

func (d *dryRun) addFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&choice{(*string)(d), []string{"server", "client", "true", "none", "false"}}, "dry-run",
		"Have the cluster check the change, but not store it")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = "server"
}

func (d dryRun) on() bool { return d != "" && d != "none" && d != "false" }
