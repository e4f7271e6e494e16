package kube

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// errListAgain makes an informer start over with a list.
var errListAgain = apierrors.NewResourceExpired("etcd may have been restored since the last event")

// NewInformer takes a client's List and Watch methods, and an example of what they yield.
func NewInformer[List runtime.Object](list func(context.Context, metav1.ListOptions) (List, error),
	follow cache.WatchFuncWithContext,
	selector fields.Selector, example runtime.Object) cache.SharedIndexInformer {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = selector.String()
			return list(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = selector.String()
			return follow(ctx, options)
		},
	}
	return cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: source.ListWithContextFunc,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				return streamList(ctx, source, options)
			}
			watcher, err := resume(ctx, source, options)
			if utilnet.IsConnectionRefused(err) {
				// A restore stops the API server. By the next attempt its revision may have passed ours again.
				return nil, errListAgain
			}
			return watcher, err
		},
	}, example, 0, cache.Indexers{})
}

func streamList(ctx context.Context, source *cache.ListWatch, options metav1.ListOptions) (watch.Interface, error) {
	options.ResourceVersion = "" // The latest. The informer's own may be from before a restore of etcd.
	watcher, err := source.WatchWithContext(ctx, options)
	if utilnet.IsConnectionRefused(err) {
		// The informer would retry this error without reporting it. After any other it tries a plain list, whose failure it reports.
		return nil, errors.New(err.Error())
	}
	return watcher, err
}

// resume goes on with a watch, unless the server's revision has fallen. An API server
// accepts a version that it has yet to reach, and leaves out every change before it.
func resume(ctx context.Context, source *cache.ListWatch, options metav1.ListOptions) (watch.Interface, error) {
	page, err := source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	revision, err := meta.NewAccessor().ResourceVersion(page)
	if err != nil {
		return nil, err
	}
	if order, err := resourceversion.CompareResourceVersion(revision, options.ResourceVersion); err == nil && order < 0 {
		return nil, errListAgain
	}
	return source.WatchWithContext(ctx, options)
}
