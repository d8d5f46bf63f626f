package testenv

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/approval"
	"github.com/flint-operator/flint-operator/test/flintdsim"
)

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually calls check until it returns nil, and fails the test if it never does.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waiting until %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

// Until is Eventually for a condition that has nothing more to say.
func Until(t testing.TB, what string, condition func() bool) {
	t.Helper()
	Eventually(t, what, func() error {
		if !condition() {
			return errors.New("it never happened")
		}
		return nil
	})
}

// Namespace creates a namespace for one test. Its FlintDaemons go when the test ends.
func (e *Env) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	Must(t, e.Client.Create(t.Context(), namespace))
	t.Cleanup(func() {
		_ = e.Client.DeleteAllOf(context.Background(), &v1alpha1.FlintDaemon{}, client.InNamespace(namespace.Name))
	})
	return namespace.Name
}

// NewDaemon creates the Secret for a stand-in, and returns a FlintDaemon that
// polls it quickly and is not yet created.
func (e *Env) NewDaemon(t testing.TB, namespace, name string, sim *flintdsim.Server) *v1alpha1.FlintDaemon {
	t.Helper()
	object := metav1.ObjectMeta{Namespace: namespace, Name: name}
	Must(t, e.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: object, StringData: map[string]string{"token": sim.Token() + "\n"}}))
	return &v1alpha1.FlintDaemon{ObjectMeta: object, Spec: v1alpha1.FlintDaemonSpec{
		URL: sim.URL, TokenSecretRef: v1alpha1.SecretKeyRef{LocalRef: v1alpha1.LocalRef{Name: name}},
		Interval: &metav1.Duration{Duration: 100 * time.Millisecond},
	}}
}

// Connect creates a FlintDaemon, from NewDaemon, and waits for its first sync.
func (e *Env) Connect(t testing.TB, fd *v1alpha1.FlintDaemon) {
	t.Helper()
	Must(t, e.Client.Create(t.Context(), fd))
	Eventually(t, "FlintDaemon "+fd.Name+" has synced", func() error {
		if err := e.Client.Get(t.Context(), client.ObjectKeyFromObject(fd), fd); err != nil {
			return err
		}
		if sync := fd.Status.FirstSync; sync == nil || !sync.Done || !meta.IsStatusConditionTrue(fd.Status.Conditions, v1alpha1.ConditionReady) {
			return fmt.Errorf("its status is %+v", fd.Status)
		}
		return nil
	})
}

// Policy creates an ApprovalPolicy for one namespace, until the test ends.
func (e *Env) Policy(t testing.TB, namespace string, spec v1alpha1.ApprovalPolicySpec) *v1alpha1.ApprovalPolicy {
	t.Helper()
	spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}}
	policy := &v1alpha1.ApprovalPolicy{ObjectMeta: metav1.ObjectMeta{GenerateName: namespace + "-"}, Spec: spec}
	Must(t, e.Client.Create(t.Context(), policy))
	t.Cleanup(func() { _ = e.Client.Delete(context.Background(), policy) })
	return policy
}

// SubjectOf returns the subject, without code, of a stand-in's row under a FlintDaemon.
func SubjectOf(daemon string, row flintdsim.Row) v1alpha1.Subject {
	m := row.Manifest
	return v1alpha1.Subject{
		Daemon: daemon, Library: row.Library, Tool: row.Tool, BodyDigest: row.BodyDigest,
		Manifest: v1alpha1.Manifest{Hosts: m.Hosts, Connections: m.Connections, FS: m.FS, Exec: m.Exec},
	}
}

// NameOf returns the name of the request for a stand-in's row under a FlintDaemon.
func NameOf(daemon string, row flintdsim.Row) string { return approval.Name(SubjectOf(daemon, row)) }

// AwaitPhase waits until a request's status is current, at rest and in a phase.
func (e *Env) AwaitPhase(t testing.TB, namespace, name string, phase v1alpha1.Phase) *v1alpha1.ApprovalRequest {
	t.Helper()
	var request v1alpha1.ApprovalRequest
	Eventually(t, fmt.Sprintf("request %s is %s", name, phase), func() error {
		request = v1alpha1.ApprovalRequest{}
		if err := e.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &request); err != nil {
			return err
		}
		status := request.Status
		if status.Phase != phase || status.ObservedGeneration != request.Generation ||
			meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReconciling) {
			return fmt.Errorf("it is %q at generation %d of %d: %+v", status.Phase, status.ObservedGeneration, request.Generation,
				meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady))
		}
		return nil
	})
	return &request
}
