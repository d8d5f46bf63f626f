package egress_test

import (
	"net/netip"
	"path/filepath"
	"slices"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/egress"
	"github.com/flint-operator/flint-operator/internal/workload"
	"github.com/flint-operator/flint-operator/test/testenv"
)

// The manager is down throughout, and the proxy has the rights that it is installed with.
func TestClusterFollowsGrants(t *testing.T) {
	t.Parallel()
	const approved = "api.example.com"
	env, err := testenv.Start(testenv.Options{})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, env.Stop()) })
	ctx, admin, namespace := t.Context(), env.Client, env.Namespace(t)
	testenv.Must(t, env.StopManager())
	testenv.Must(t, admin.DeleteAllOf(ctx, &admissionv1.MutatingWebhookConfiguration{}))
	testenv.Must(t, admin.DeleteAllOf(ctx, &admissionv1.ValidatingWebhookConfiguration{}))
	testenv.Must(t, env.CreateFrom(ctx, filepath.Join(testenv.Root(), "config", "egress", "rbac.yaml")))

	version := egress.GrantedVersion("2", approved)
	binding := &v1alpha1.ToolBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "search"},
		Spec:       v1alpha1.ToolBindingSpec{Program: version.Program, Manifest: version.Manifest},
	}
	testenv.Eventually(t, "the binding", func() error { return admin.Create(ctx, binding) })
	newRequest := func() *v1alpha1.ApprovalRequest {
		request := &v1alpha1.ApprovalRequest{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: version.Request.Name},
			Spec:       v1alpha1.ApprovalRequestSpec{Subject: workload.Subject(binding)},
		}
		testenv.Eventually(t, "the request", func() error { return admin.Create(ctx, request) })
		return request
	}
	grant := func(request *v1alpha1.ApprovalRequest) {
		version.Request.UID = request.UID
		binding.Status.Granted = version.DeepCopy()
		testenv.Must(t, admin.Status().Update(ctx, binding))
	}
	request := newRequest()
	version.ExpiresAt = &metav1.Time{Time: time.Now().Add(time.Hour)}
	grant(request)
	pod := egress.PodOf(binding, &version)
	testenv.Must(t, admin.Create(ctx, pod))
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "10.1.0.5", PodIPs: []corev1.PodIP{{IP: "10.1.0.5"}, {IP: "fd00::5"}}}
	testenv.Must(t, admin.Status().Update(ctx, pod))

	watch := func(namespaces ...string) *egress.Cluster {
		options := egress.CacheOptions(namespaces)
		options.Scheme = admin.Scheme()
		objects, err := cache.New(env.ConfigAs("system:serviceaccount:flint-system:flint-egress"), options)
		testenv.Must(t, err)
		cluster, err := egress.NewCluster(ctx, objects)
		testenv.Must(t, err)
		go func() { _ = objects.Start(ctx) }()
		objects.WaitForCacheSync(ctx)
		return cluster
	}
	address := netip.MustParseAddr("fd00::5")
	if caller, known := watch("default").Lookup(address, time.Now()); known {
		t.Errorf("a proxy for another namespace knows %+v", caller)
	}
	clusters := []*egress.Cluster{watch(), watch("default", namespace)}
	expect := func(what string, at time.Time, hosts ...string) {
		t.Helper()
		for _, cluster := range clusters {
			// Waking only on Changed shows that it signals.
			for {
				changed := cluster.Changed()
				caller, _ := cluster.Lookup(address, at)
				if slices.Equal(caller.Hosts, hosts) && caller.Granted == (hosts != nil) {
					break
				}
				select {
				case <-changed:
				case <-time.After(time.Minute):
					t.Fatalf("%s leaves %+v", what, caller)
				}
			}
		}
	}
	now := time.Now()
	expect("the grant", now, approved)
	expect("its expiry", now.Add(2*time.Hour))
	testenv.Must(t, admin.Delete(ctx, request))
	expect("deleting the request", now)
	grant(newRequest())
	expect("a new grant", now, approved)
	pod.Status.Phase = corev1.PodFailed
	testenv.Must(t, admin.Status().Update(ctx, pod))
	expect("the pod's end", now)
}
