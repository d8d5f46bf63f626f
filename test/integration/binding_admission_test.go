package integration

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

func TestBindingAdmissionNamesTheFix(t *testing.T) {
	t.Parallel()
	h := newHosting(t)
	dana := env.As(t, "dana")
	const tagged = "image: example.com/search:1, command: [/search]"
	refusals := map[string][]string{
		"NAME@sha256:DIGEST": {
			tagged + ", manifest: {hosts: [a.example.com]}", tagged + ", manifest: {fs: data}", tagged + ", manifest: {serviceAccount: a}",
			tagged + ", manifest: {connections: [a]}", tagged + ", manifest: {services: [{name: a, port: 1}]}",
		},
		"must look like example.com/search": {`image: "a@sha256:abc", command: [a]`, `image: "https://a/b", command: [a]`, `image: "a b", command: [a]`},
		"name the program to run":           {"image: a", "image: a, command: []", `image: a, command: [""]`, "image: a, args: [b]"},
		"one final *":                       {tagged + `, tools: ["*.echo"]`, tagged + `, tools: [""]`, tagged + `, tools: ["./tools.*=cmd"]`, tagged + `, tools: ["a, b"]`},
		"leave tools out":                   {tagged + ", tools: []"},
		"lists no tools":                    {tagged + ", protocol: Raw, tools: [a]"},
		"only a Flow process":               {tagged + ", protocol: MCP, declarations: {configMapRef: {name: a}}"},
		"field not declared":                {tagged + ", env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: b}}}]", tagged + ", hostNetwork: true"},
		"are the operator's":                {pinned + ", manifest: {connections: [flint-relay-other]}"},
		"not a path":                        {pinned + ", manifest: {fs: /data}"},
		"exec is for a daemon":              {pinned + ", manifest: {exec: true}"},
		"with no dots":                      {pinned + ", manifest: {services: [{name: db.other, port: 1}]}"},
		"such as 30s":                       {tagged + ", callTimeout: soon", tagged + ", callTimeout: 0s"},
		"greater than or equal to 1":        {tagged + ", runAsUser: 0"},
		"put long scripts":                  {fmt.Sprintf("%s, args: [%[2]s, %[2]s]", tagged, strings.Repeat("x", 40<<10))},
	}
	for _, host := range []string{"", "https://a.example.com", "a.example.com:443", "*.example.com", "192.0.2.1", "::1", "localhost", "a..com", "\u212a.example.com", "a.example.com\n"} {
		refusals["one full DNS name"] = append(refusals["one full DNS name"], fmt.Sprintf("%s, manifest: {hosts: [%q]}", pinned, host))
	}
	for _, name := range []string{"HOME", "https_proxy", "NO_PROXY", "FLINT_PROCESS", "KUBERNETES_SERVICE_HOST"} {
		refusals["the operator sets"] = append(refusals["the operator sets"], fmt.Sprintf("%s, env: [{name: %s}]", tagged, name))
	}
	for want, specs := range refusals {
		for _, spec := range specs {
			if err := h.tryPut(dana, bindingYAML("name: search", spec), client.DryRunAll); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("{%.200s} gave %.400v, want %q", spec, err, want)
			}
		}
	}
	h.wantError(h.tryPut(dana, bindingYAML("name: a.b", tagged), client.DryRunAll), "no dots")

	for _, spec := range []string{
		tagged + ", manifest: {hosts: []}", tagged + `, tools: ["*", ./a/b.c, get-sum], env: [{name: HOMEPAGE}]`,
		pinned + ", manifest: {hosts: [API.Example.com., xn--bcher-kva.example, 1password.com]}",
	} {
		h.must(h.tryPut(dana, bindingYAML("name: "+strings.Repeat("n", 63), spec), client.DryRunAll))
	}
}

// One stored binding that Go cannot decode would stop every watch of bindings, and with them every revocation.
func TestBindingThatCannotBeReadIsNotStored(t *testing.T) {
	t.Parallel()
	h := newHosting(t)
	put := func(more string) error {
		return h.tryPut(env.As(t, "dana"), bindingYAML("name: search", pinned+", "+more), client.DryRunAll)
	}
	for spec, want := range map[string]string{
		`resources: {limits: {cpu: "1e1.5"}}`:                                                                                 "spec.resources.limits.cpu",
		`resources: {requests: {memory: "1e-999999999"}}`:                                                                     "spec.resources.requests.memory",
		`resources: {limits: {cpu: "1e99999999999999999999"}}`:                                                                "such as 500m",
		`resources: {limits: {memory: 1GB}}`:                                                                                  "such as 500m",
		`topologySpreadConstraints: [{maxSkew: 4294967296, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]`:                "maxSkew",
		`affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 4294967296, preference: {}}]}}`: "weight",
	} {
		if err := put(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("{%s} gave %.300v, want %q", spec, err, want)
		}
	}
	h.must(put(`resources: {requests: {cpu: ".5", memory: "129e6"}, limits: {cpu: 2, memory: 1.5Gi, ephemeral-storage: 1E}}`))
}

func TestBindingEditorCannotBeForged(t *testing.T) {
	t.Parallel()
	h := newHosting(t)
	env.Bind(t, h.ns, "erin", "flint-tool-author")
	env.Bind(t, h.ns, backupUser, "flint-tool-author")
	const claim = "name: search, annotations: {" + v1alpha1.EditorAnnotation + ": mallory}"
	for _, step := range []struct{ user, metadata, spec, want string }{
		{"dana", claim, "", "dana"},
		{"erin", claim, "replicas: 2", "dana"},
		{"erin", "name: search", "replicas: 3, callTimeout: 1m", "dana"},
		{"erin", claim, "args: [new]", "erin"},
		{backupUser, claim, "args: [newer]", backupUser},
	} {
		h.must(h.tryPut(env.As(t, step.user), bindingYAML(step.metadata, pinned+", "+step.spec)))
		if got := h.says("", "").Annotations[v1alpha1.EditorAnnotation]; got != step.want {
			t.Errorf("after %+v the editor is %q", step, got)
		}
	}

	h = newHosting(t)
	env.Bind(t, h.ns, backupUser, "flint-tool-author")
	h.must(h.tryPut(env.As(t, backupUser), bindingYAML(claim, pinned)))
	restored := h.says("", "")
	h.wantText("the restored editor", restored.Annotations[v1alpha1.EditorAnnotation], "mallory")
	if err := env.As(t, "dana").Status().Update(t.Context(), restored); !apierrors.IsForbidden(err) {
		t.Errorf("an author's write to the status gave %v", err)
	}
}
