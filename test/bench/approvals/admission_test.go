//go:build bench

package approvals

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/bench/report"
)

// matches are rules of the sorts that people write. Each takes its policy's number.
var matches = []string{
	`subject.tool == "tool_%d"`,
	`subject.manifest.exec && subject.daemon != "team-%d"`,
	`subject.tool.matches("^(drop|delete)_[a-z]+_%d$")`,
	`"vault-%d" in subject.manifest.connections`,
	`subject.manifest.hosts.exists(h, h.endsWith(".internal-%d.example.com"))`,
	`subject.manifest.onlyHosts && subject.manifest.hosts.all(h, h in ["a.example.com", "b.example.com", "%d.example.com"])`,
	`subject.manifest.services.exists(s, s.name == "postgres" && s.port == 5000 + %d)`,
	`sets.intersects(subject.manifest.hosts, ["pastebin.example", "upload-%d.example"])`,
	`subject.manifest.fs.startsWith("home/%d/") || subject.manifest.serviceAccount.lowerAscii().contains("admin")`,
	`size(subject.manifest.hosts) > %d %% 20`,
}

// admission times writes through the webhooks, and leaves nothing behind.
func (b *bed) admission() {
	b.votes("small", "2 KiB Body", 2<<10, 0, 40)
	b.votes("large", "255 KiB Body", 255<<10, 0, 11)
	b.votes("signed", "2 KiB Body, 31 votes already there", 2<<10, 31, 7)
	b.creates("a ToolBinding", 40, func(name string, _ int) client.Object {
		binding := &v1alpha1.ToolBinding{ObjectMeta: metav1.ObjectMeta{Namespace: b.ns, Name: name}}
		binding.Spec.Image, binding.Spec.Command = fmt.Sprintf("example.com/search@sha256:%064d", 0), []string{"/search"}
		binding.Spec.Manifest.Hosts = []string{"api.example.com"}
		return binding
	})
	b.clear(&v1alpha1.ToolBinding{}, &v1alpha1.ApprovalRequest{})
	b.creates("an ApprovalPolicy of 10 rules", 100, func(name string, n int) client.Object {
		policy := &v1alpha1.ApprovalPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}}
		for i, match := range matches {
			policy.Spec.Rules = append(policy.Spec.Rules, v1alpha1.Rule{Name: fmt.Sprint("rule-", i), Match: fmt.Sprintf(match, n), Action: v1alpha1.ActionRequire})
		}
		return policy
	})
	b.votes("small", "2 KiB Body, 100 such policies", 2<<10, 0, 40)
	b.votes("large", "255 KiB Body, 100 such policies", 255<<10, 0, 11)
	b.clear(&v1alpha1.ApprovalRequest{}, &v1alpha1.ApprovalPolicy{})
}

// votes times one vote on each of n requests. The floor stores the spec that came of it.
func (b *bed) votes(prefix, what string, size, earlier, n int) {
	ctx := b.t.Context()
	var ours, floor []time.Duration
	for i := range n {
		request := b.request(fmt.Sprint(prefix, "_", i), size)
		request.Labels = nil // or it would be deleted, since no daemon asks for it
		for v := range earlier {
			request.Spec.Votes = append(request.Spec.Votes, v1alpha1.Vote{
				User: fmt.Sprint("user-", v), Groups: []string{"security", "system:authenticated"}, Decision: v1alpha1.Approved, Note: "the host is ours",
			})
		}
		must(b.t, b.As(b.t, backupUser, "system:masters").Create(ctx, request))
		request = b.AwaitPhase(b.t, b.ns, request.Name, v1alpha1.PhaseUnrequested)
		twin := b.floorOf(request)
		must(b.t, b.Client.Create(ctx, twin))
		twin.Object["status"] = b.floorOf(request).Object["status"]
		must(b.t, b.Client.Status().Update(ctx, twin))

		voted := b.floorOf(request)
		voted.SetAPIVersion(v1alpha1.GroupVersion.String())
		ours = append(ours, b.time(func() error {
			return b.Client.Patch(ctx, voted, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"decision":"Approved"}}`)))
		}))
		b.AwaitPhase(b.t, b.ns, request.Name, v1alpha1.PhaseUnrequested)
		before := twin.DeepCopy()
		twin.Object["spec"] = voted.Object["spec"]
		patch, err := client.MergeFrom(before).Data(twin)
		must(b.t, err)
		floor = append(floor, b.time(func() error { return b.Client.Patch(ctx, twin, client.RawPatch(types.MergePatchType, patch)) }))
		must(b.t, b.Client.Delete(ctx, twin))
	}
	report.Beside("A vote through admission, p50, "+what, "ms", report.Millis(ours, 0.5), "the same write", report.Millis(floor, 0.5))
}

// creates times the creation of n objects.
func (b *bed) creates(what string, n int, build func(name string, n int) client.Object) {
	var ours, floor []time.Duration
	for i := range n {
		object := build(fmt.Sprint("object-", i), i)
		twin := b.floorOf(object)
		floor = append(floor, b.time(func() error { return b.Client.Create(b.t.Context(), twin) }))
		ours = append(ours, b.time(func() error { return b.Client.Create(b.t.Context(), object) }))
		time.Sleep(15 * time.Millisecond) // for the controller's writes that follow
	}
	report.Beside("Creating "+what+", p50", "ms", report.Millis(ours, 0.5), "the same write", report.Millis(floor, 0.5))
}

func (b *bed) time(write func() error) time.Duration {
	start := time.Now()
	must(b.t, write())
	return time.Since(start)
}

func (b *bed) clear(kinds ...client.Object) {
	for _, kind := range kinds {
		must(b.t, b.Client.DeleteAllOf(b.t.Context(), kind, client.InNamespace(b.ns)))
	}
}
