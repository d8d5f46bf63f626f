package rewatch

import (
	"context"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// triesDuringTenMinutesOf returns how often an informer asks a server that always fails.
func triesDuringTenMinutesOf(t *testing.T, fault error) (tries int64) {
	synctest.Test(t, func(t *testing.T) {
		var count atomic.Int64
		informer := NewInformer(&cache.ListWatch{
			WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
				count.Add(1)
				return nil, fault
			},
		}, &corev1.Pod{}, 0, nil)
		ctx, stop := context.WithTimeout(t.Context(), 10*time.Minute)
		defer stop()
		informer.RunWithContext(ctx)
		tries = count.Load()
	})
	return tries
}

func TestTheWaitDoesNotGrowDuringAnOutage(t *testing.T) {
	for _, fault := range []error{syscall.ECONNREFUSED, apierrors.NewServiceUnavailable("starting")} {
		if tries := triesDuringTenMinutesOf(t, fault); tries < 300 || tries > 602 {
			t.Errorf("%v: %d tries, want one every second or two", fault, tries)
		}
	}
}

func TestAnOverloadedServerIsSpared(t *testing.T) {
	if tries := triesDuringTenMinutesOf(t, apierrors.NewTooManyRequests("busy", 1)); tries > 100 {
		t.Errorf("%d tries", tries)
	}
}
