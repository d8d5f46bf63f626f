//go:build bench

package plugin

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/test/testenv"
)

const (
	// The namespaces "few", "many" and "bindings" hold so many objects.
	few, many, bindings = 10, 10_000, 200
	pendingEvery        = 10

	largeBytes, largeVersions, largeEdits = 255 << 10, 20, 200
)

// corpus is lines of real JavaScript, from the Go distribution: first as people write it, then minified.
type corpus struct {
	lines   []string
	written int
}

func readCorpus(t *testing.T) (c corpus) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)
	const pprof = "src/cmd/vendor/github.com/google/pprof/"
	for _, path := range []string{
		"lib/wasm/wasm_exec.js", pprof + "internal/driver/html/common.js", pprof + "internal/driver/html/stacks.js",
		pprof + "third_party/svgpan/svgpan.js", "src/internal/trace/traceviewer/static/trace_viewer_full.html",
	} {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), path))
		must(t, err)
		if c.written = len(c.lines); strings.HasSuffix(path, ".html") {
			text = text[strings.Index(string(text), "'use strict'"):]
		}
		c.lines = slices.AppendSeq(c.lines, strings.Lines(string(text)))
	}
	return c
}

// subject is the same for the same i. Its code has 5 to 65 lines.
func (c corpus) subject(i int) v1alpha1.Subject {
	random := rand.New(rand.NewPCG(1, uint64(i)))
	length := 5 + random.IntN(61)
	code := "\n" + strings.Join(c.lines[random.IntN(c.written-length):][:length], "")
	manifest := v1alpha1.Manifest{Exec: random.IntN(8) == 0}
	for host := range 1 + random.IntN(3) {
		manifest.Hosts = append(manifest.Hosts, fmt.Sprintf("api%d.team%d.example.com", host, random.IntN(50)))
	}
	return v1alpha1.Subject{Daemon: "main", Library: "user", Tool: fmt.Sprint("tool_", i), Manifest: manifest, Code: code, BodyDigest: approval.Digest(code)}
}

// large is a version of one tool. Any two differ in about largeEdits scattered lines.
func (c corpus) large(version int) v1alpha1.Subject {
	var lines []string
	for size := 0; size+len(c.lines[len(lines)]) < largeBytes; size += len(lines[len(lines)-1]) {
		lines = append(lines, c.lines[len(lines)])
	}
	random := rand.New(rand.NewPCG(2, uint64(version)))
	for range largeEdits / 2 {
		at := random.IntN(len(lines))
		lines[at] = "v=1;" + lines[at]
	}
	subject := c.subject(0)
	subject.Tool, subject.Code = "large", "\n"+strings.Join(lines, "")
	subject.BodyDigest = approval.Digest(subject.Code)
	return subject
}

// request is as the manager would leave it.
func request(namespace string, subject v1alpha1.Subject, phase v1alpha1.Phase) *v1alpha1.ApprovalRequest {
	r := approval.NewRequest(namespace, subject)
	r.Status = approval.Status(r, approval.Verdict{}, approval.Standing{Asked: true, Requester: "session"}, time.Now())
	r.Status.Phase = phase
	for i := range r.Status.Conditions {
		r.Status.Conditions[i].Reason = v1alpha1.ReasonAwaitingDecision
	}
	return r
}

func (b *bed) fill() {
	t, ctx := b.t, b.t.Context()
	for _, name := range []string{"few", "many", "large", "bindings"} {
		must(t, b.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	// The webhook lets the manager's writes pass.
	manager := b.As(t, "system:serviceaccount:"+testenv.System+":flint-manager")
	// Without the status subresource one write makes a whole request, which halves the set-up.
	setSubresources := func(value string, keepsStatus bool) {
		crd := &unstructured.Unstructured{}
		crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
		crd.SetName("approvalrequests." + v1alpha1.Group)
		must(t, b.Client.Patch(ctx, crd, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/spec/versions/0/subresources","value":`+value+`}]`))))
		testenv.Until(t, "the CRD has changed", func() bool {
			probe := request("few", b.subject(many), v1alpha1.PhasePending)
			return manager.Create(ctx, probe, client.DryRunAll) == nil && (probe.Status.Phase != "") == keepsStatus
		})
	}
	setSubresources(`{}`, true)

	var group errgroup.Group
	group.SetLimit(16)
	for namespace, count := range map[string]int{"few": few, "many": many} {
		for i := range count {
			phase := []v1alpha1.Phase{v1alpha1.PhaseApproved, v1alpha1.PhaseDenied, v1alpha1.PhaseApproved}[i%3]
			if i%pendingEvery == 0 {
				phase = v1alpha1.PhasePending
			}
			group.Go(func() error { return manager.Create(ctx, request(namespace, b.subject(i), phase)) })
		}
	}
	for version := range largeVersions {
		r := request("large", b.large(version), v1alpha1.PhasePending)
		if version > 0 {
			r.Status.Phase, r.Status.GrantedAt = v1alpha1.PhaseSuperseded, &metav1.Time{Time: time.Now().Add(-time.Duration(version) * time.Hour)}
		}
		b.largeNames = append(b.largeNames, r.Name)
		group.Go(func() error { return manager.Create(ctx, r) })
	}
	must(t, group.Wait())
	setSubresources(`{"status":{}}`, false)

	path := filepath.Join(b.dir, "bindings.yaml")
	must(t, os.WriteFile(path, b.bindingsFile(), 0o600))
	must(t, b.CreateFrom(ctx, path))
	b.kubectl("get approvals -n few", "\ntool-", few)() // fills kubectl's discovery cache
}

func (c corpus) bindingsFile() (text []byte) {
	for i := range bindings {
		subject := c.subject(i)
		text = fmt.Appendf(text, `---
apiVersion: flint-operator.dev/v1alpha1
kind: ToolBinding
metadata: {name: binding-%d, namespace: bindings}
spec:
  image: example.com/tools/binding-%[1]d@sha256:%s
  command: [node, --eval, %q]
  env: [{name: LOG_LEVEL, value: info}]
  manifest:
    hosts: [%s]
`, i, subject.BodyDigest, subject.Code, strings.Join(subject.Manifest.Hosts, ", "))
	}
	return text
}
