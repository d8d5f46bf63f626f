package kube

import (
	"context"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
)

func TestUntil(t *testing.T) {
	version := func(number string) *v1alpha1.ApprovalRequest {
		return &v1alpha1.ApprovalRequest{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: number}}
	}
	// until has a server send one event for each version that a watch may start from.
	until := func(events map[string]watch.Event) error {
		_, err := Until(t.Context(), func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			event, known := events[options.ResourceVersion]
			if !known {
				event = watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("too old").ErrStatus}
			}
			server := watch.NewRaceFreeFake()
			server.Action(event.Type, event.Object)
			return server, nil
		}, version("5"), func(r *v1alpha1.ApprovalRequest) bool { return r.ResourceVersion == "9" })
		return err
	}
	if err := until(map[string]watch.Event{"5": {Type: watch.Deleted, Object: version("6")}}); err == nil || !strings.Contains(err.Error(), "deleted") {
		t.Errorf("deleted before the watch began: %v", err)
	}
	if err := until(map[string]watch.Event{"": {Type: watch.Added, Object: version("9")}}); err != nil {
		t.Errorf("long at rest: %v", err)
	}
}
