package client_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/flint-operator/flint-operator/client"
)

func TestManifestHash(t *testing.T) {
	t.Parallel()
	m := client.Manifest{
		FS:          "./x/../d<é>&\u2028\"\n\x01\x7f/",
		Hosts:       []string{"b.example.com", "A.example.com", "b.example.com"},
		Connections: []string{"github"},
		Exec:        true,
	}
	want := `{"connections":["github"],"exec":true,"fs":"d<é>&` + "\u2028" + `\"\n\u0001` + "\x7f" + `","hosts":["a.example.com","b.example.com"]}`
	if got := string(m.CanonicalJSON()); got != want {
		t.Errorf("canonical JSON = %s, want %s", got, want)
	}
	if got := m.Hash(); got != "d8e048f6da61ff1c2f6e376a1255a158e9b0bcbb9f936991daea1ba222301360" {
		t.Errorf("hash = %s", got)
	}
	if m.Hosts[1] != "A.example.com" {
		t.Errorf("the caller's hosts became %q", m.Hosts)
	}
	if empty := (client.Manifest{Hosts: []string{}}); !empty.IsEmpty() || string(empty.CanonicalJSON()) != "{}" {
		t.Errorf("an empty Manifest is %s", empty.CanonicalJSON())
	}
	if got := client.BodyDigest("\nreturn 1\n"); got != "6efb7932d8f32ca72d1719b347c97620baac2370e382e633d0dd452dfe107f7d" {
		t.Errorf("digest = %s", got)
	}
}

func TestTheCanonicalFormIgnoresOrderAndRepeats(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		m := rapid.Make[client.Manifest]().Draw(t, "manifest")
		other := m.Canonical()
		other.Hosts = append(other.Hosts, m.Hosts...)
		other.Connections = rapid.Permutation(m.Connections).Draw(t, "connections")
		if diff := cmp.Diff(m.Canonical(), other.Canonical()); diff != "" || m.Hash() != other.Hash() {
			t.Fatal(diff)
		}
		if other.Exec = !m.Exec; m.Hash() == other.Hash() {
			t.Fatal("exec is not in the hash")
		}
	})
}

func TestNames(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]bool{
		"a": true, "a__1_": true, "fl": true, strings.Repeat("a", 60): true, strings.Repeat("a", 61): false,
		"": false, "1a": false, "_a": false, "aB": false, "a-b": false, "aéa": false, "a\n": false, "fl_a": false,
	} {
		if client.ValidName(name) != want {
			t.Errorf("ValidName(%q) = %t", name, !want)
		}
	}
	for name, exported := range map[string]string{"echo": "fl_echo", "tool_run": "tool_run", "tool_other": "fl_tool_other"} {
		if client.ExportName(name) != exported || client.ImportName(exported) != name {
			t.Errorf("%s and %s are not each other's", name, exported)
		}
	}
	if got := client.ImportName("fl_tool_retire"); got != "fl_tool_retire" {
		t.Errorf("fl_tool_retire comes back as %s", got)
	}
}
