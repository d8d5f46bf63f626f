package kube

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// Watcher starts a watch.
type Watcher func(context.Context, metav1.ListOptions) (watch.Interface, error)

// Follow hands each change after options.ResourceVersion to handle, until that returns
// true or an error. It reconnects when the server ends the watch.
func Follow(ctx context.Context, start Watcher, options metav1.ListOptions, handle func(watch.Event) (bool, error)) error {
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, options.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, resume metav1.ListOptions) (watch.Interface, error) {
			options.ResourceVersion, options.AllowWatchBookmarks = resume.ResourceVersion, true
			return start(ctx, options)
		},
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return cmp.Or(context.Cause(ctx), apierrors.FromObject(event.Object))
		}
		if done, err := handle(event); done || err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Until follows one object until done is true of it, and returns its last state, even with an error.
func Until[T interface {
	metav1.Object
	runtime.Object
}](ctx context.Context, start Watcher, object T, done func(T) bool) (T, error) {
	if done(object) {
		return object, nil
	}
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + object.GetName(), ResourceVersion: object.GetResourceVersion()}
	handle := func(event watch.Event) (bool, error) {
		if event.Type == watch.Deleted || event.Object.(T).GetUID() != object.GetUID() {
			return false, fmt.Errorf("%s has been deleted meanwhile", object.GetName())
		}
		object = event.Object.(T)
		return done(object), nil
	}
	err := Follow(ctx, start, options, handle)
	if apierrors.IsResourceExpired(err) {
		// An object at rest has a version too old to watch from, so start with its state now.
		err = Follow(ctx, func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.ResourceVersion = ""
			return start(ctx, options)
		}, options, handle)
	}
	return object, err
}
