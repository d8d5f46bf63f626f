package integration

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// pinned starts the spec of a binding that may have a manifest.
var pinned = "image: example.com/search@sha256:" + strings.Repeat("a", 64) + ", command: [/search]"

// hosting is a namespace in which dana writes the binding "search", and alice
// votes. No controller or kubelet runs here, so a test makes the pods it needs.
type hosting struct{ *scene }

func newHosting(t *testing.T) hosting {
	h := hosting{&scene{t: t, ns: env.Namespace(t)}}
	env.Bind(t, h.ns, "dana", "flint-tool-author")
	env.Bind(t, h.ns, "alice", "flint-approver")
	h.put("{apiVersion: v1, kind: ServiceAccount, metadata: {name: search}}")
	return h
}

func (h hosting) tryPut(c client.Client, text string, options ...client.ApplyOption) error {
	object := &unstructured.Unstructured{}
	h.must(yaml.Unmarshal([]byte(text), object))
	object.SetNamespace(h.ns)
	return c.Apply(h.t.Context(), client.ApplyConfigurationFromUnstructured(object), append(options, client.FieldOwner("test"), client.ForceOwnership)...)
}

func (h hosting) put(format string, args ...any) {
	h.t.Helper()
	h.must(h.tryPut(env.Client, fmt.Sprintf(format, args...)))
}

func bindingYAML(metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: ToolBinding, metadata: {%s}, spec: {%s}}", v1alpha1.GroupVersion, metadata, spec)
}

// edit has dana apply the binding with more in its spec, and returns it once its status is current.
func (h hosting) edit(more string) *v1alpha1.ToolBinding {
	h.t.Helper()
	h.must(h.tryPut(env.As(h.t, "dana"), bindingYAML("name: search", pinned+", "+more)))
	return h.says("", "")
}

// approved is edit for a version that alice then approves.
func (h hosting) approved(more string) *v1alpha1.ToolBinding {
	h.t.Helper()
	h.decide("alice", h.await(h.edit(more).Status.Request, v1alpha1.PhasePending).Name, v1alpha1.Approved)
	return h.until("it is granted", func(b *v1alpha1.ToolBinding) bool {
		return meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionApproved)
	})
}

func (h hosting) until(what string, holds func(*v1alpha1.ToolBinding) bool) (binding *v1alpha1.ToolBinding) {
	h.t.Helper()
	testenv.Eventually(h.t, what, func() error {
		binding = &v1alpha1.ToolBinding{}
		h.must(env.Client.Get(h.t.Context(), client.ObjectKey{Namespace: h.ns, Name: "search"}, binding))
		if binding.Status.ObservedGeneration != binding.Generation || !holds(binding) {
			return fmt.Errorf("the status is %+v", binding.Status)
		}
		return nil
	})
	return binding
}

// says waits until the Ready condition has this reason, and this in its message.
func (h hosting) says(reason, message string) *v1alpha1.ToolBinding {
	h.t.Helper()
	return h.until(fmt.Sprintf("it says %s %q", reason, message), func(b *v1alpha1.ToolBinding) bool {
		ready := meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ConditionReady)
		return (reason == "" || ready.Reason == reason) && strings.Contains(ready.Message, message)
	})
}

// runs waits until the granted versions of these bindings, and no others, have a
// Deployment and a NetworkPolicy, and returns the Deployments in that order.
func (h hosting) runs(granted ...*v1alpha1.ToolBinding) []appsv1.Deployment {
	h.t.Helper()
	found := make([]appsv1.Deployment, len(granted))
	testenv.Eventually(h.t, fmt.Sprintf("%d versions run", len(granted)), func() error {
		var deployments appsv1.DeploymentList
		var policies networkingv1.NetworkPolicyList
		for _, list := range []client.ObjectList{&deployments, &policies} {
			h.must(env.Client.List(h.t.Context(), list, client.InNamespace(h.ns), client.HasLabels{v1alpha1.VersionLabel}))
		}
		if len(deployments.Items) != len(granted) || len(policies.Items) != len(granted) {
			return fmt.Errorf("there are %d Deployments and %d policies", len(deployments.Items), len(policies.Items))
		}
		for i, binding := range granted {
			if err := env.Client.Get(h.t.Context(), h.childKey(binding), &found[i]); err != nil {
				return err
			}
		}
		return nil
	})
	return found
}

func (h hosting) childKey(binding *v1alpha1.ToolBinding) client.ObjectKey {
	return client.ObjectKey{Namespace: h.ns, Name: binding.Name + "-" + binding.Status.Granted.Version[:10]}
}

// readyPod stands in for the ReplicaSet controller and the kubelet. Nothing
// listens behind it, so it is for a Raw binding, whose tools are not asked for.
func (h hosting) readyPod(deployment appsv1.Deployment) *corev1.Pod {
	h.t.Helper()
	template := deployment.Spec.Template
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: h.ns, GenerateName: deployment.Name + "-", Labels: template.Labels, Annotations: template.Annotations},
		Spec:       template.Spec,
	}
	h.must(env.Client.Create(h.t.Context(), pod))
	h.must(env.Client.Status().Patch(h.t.Context(), pod, mergePatch(`{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)))
	return pod
}

func mergePatch(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
