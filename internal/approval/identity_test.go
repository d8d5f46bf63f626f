package approval

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

func weather() v1alpha1.Subject {
	return v1alpha1.Subject{
		Daemon: "main", Library: "user", Tool: "fetch_weather", BodyDigest: Digest("\nreturn 1\n"),
		Manifest: v1alpha1.Manifest{Hosts: []string{"api.example.com"}},
	}
}

// These names are in users' Git repositories. Never change an expected value:
// each was worked out with sha256sum from the form that Fingerprint documents.
func TestNamesNeverChange(t *testing.T) {
	everything := weather()
	everything.Library = "project"
	everything.Manifest = v1alpha1.Manifest{Hosts: []string{"b.example", "a.example"}, Connections: []string{"github"}, FS: "wörk <&>", Exec: true}
	binding := v1alpha1.Subject{ToolBinding: "search", Tool: "search", BodyDigest: Digest("\nreturn 1\n"), Manifest: v1alpha1.Manifest{
		Services: []v1alpha1.ServicePort{{Name: "postgres", Port: 5432}}, ServiceAccount: "search",
	}}
	for want, subject := range map[string]v1alpha1.Subject{
		"fetch-weather-688f90960104a57e612b561535f1f0fa": weather(),
		"fetch-weather-20955d6a8ac323760875015f4a0c02e6": everything,
		"search-cd8ea68f56b379722e68e24787a4e19d":        binding,
	} {
		if got := Name(subject); got != want {
			t.Errorf("Name(%+v) = %s, want %s", subject, got, want)
		}
	}
	if got := Digest("\nreturn 1\n"); got != "6efb7932d8f32ca72d1719b347c97620baac2370e382e633d0dd452dfe107f7d" {
		t.Errorf("Digest = %s", got)
	}
}

func TestEachToolNameGivesAValidDistinctName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tools := rapid.SliceOfNDistinct(rapid.StringMatching(`[a-z][ab0_]{0,59}`), 2, 2, rapid.ID).Draw(t, "tools")
		a, b := weather(), weather()
		a.Tool, b.Tool = tools[0], tools[1]
		if faults := validation.IsDNS1123Subdomain(Name(a)); len(faults) > 0 || Name(a) == Name(b) {
			t.Fatalf("%s and %s: %v", Name(a), Name(b), faults)
		}
	})
}

func TestOrderAndCodeAreNotIdentity(t *testing.T) {
	a, b := weather(), weather()
	a.Manifest.Hosts, b.Manifest.Hosts, b.Code = []string{"a", "b"}, []string{"b", "a", "b"}, "anything"
	if !SameSubject(a, b) {
		t.Error("the subjects differ")
	}
}

// No text in one field can pass for another field.
func FuzzFingerprint(f *testing.F) {
	f.Add("a", "b", "a\nconnections:1:b", "")
	f.Add("a,b", "", "a", "b")
	f.Fuzz(func(t *testing.T, hostsA, fsA, hostsB, fsB string) {
		a, b := weather(), weather()
		a.Manifest = v1alpha1.Manifest{Hosts: strings.Split(hostsA, ","), FS: fsA}
		b.Manifest = v1alpha1.Manifest{Hosts: strings.Split(hostsB, ","), FS: fsB}
		set := func(s []string) []string { return slices.Compact(slices.Sorted(slices.Values(s))) }
		if want := fsA == fsB && slices.Equal(set(a.Manifest.Hosts), set(b.Manifest.Hosts)); SameSubject(a, b) != want {
			t.Fatalf("SameSubject(%+v, %+v) is not %v", a.Manifest, b.Manifest, want)
		}
	})
}
