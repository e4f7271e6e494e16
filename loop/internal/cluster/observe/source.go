package observe

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Source lists and watches some objects of one resource.
type Source struct {
	Resource string
	cache.ListerWatcherWithContext
}

// NewSource has the objects that match the options' selectors.
func NewSource(client cache.Getter, resource, namespace string, selected metav1.ListOptions) Source {
	all := cache.NewFilteredListWatchFromClient(client, resource, namespace, func(*metav1.ListOptions) {})
	return Source{resource, all}.narrowed(selected)
}

func (s Source) narrowed(selected metav1.ListOptions) Source {
	narrow := func(o metav1.ListOptions) metav1.ListOptions {
		o.LabelSelector, o.FieldSelector = selected.LabelSelector, selected.FieldSelector
		return o
	}
	return Source{s.Resource, &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			return s.ListWithContext(ctx, narrow(o))
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			return s.WatchWithContext(ctx, narrow(o))
		},
	}}
}

// StateSource has the ConfigMaps of the shared state.
func StateSource(client kubernetes.Interface, namespace string) Source {
	return NewSource(client.CoreV1().RESTClient(), "configmaps", namespace, metav1.ListOptions{LabelSelector: ledger.Label})
}

// ConfigMapSource has the one ConfigMap of a name.
func ConfigMapSource(client kubernetes.Interface, namespace, name string) Source {
	named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
	return NewSource(client.CoreV1().RESTClient(), "configmaps", namespace, named)
}

// Each lists the latest objects page by page, so that few are in memory at once. It returns the list's resourceVersion.
func (s Source) Each(ctx context.Context, visit func(Object)) (version string, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := s.ListWithContext(ctx, options)
		if err == nil {
			version, err = meta.NewAccessor().ResourceVersion(page)
		}
		return page, err
	})
	pages.PageBufferSize = 1
	err = pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		visit(item.(Object))
		return nil
	})
	if err != nil {
		return "", err
	}
	return version, nil
}

// askAgainAfter is how long an API that is not served is taken to stay so, unless there is a hint.
const askAgainAfter, askAtMostEvery = time.Minute, time.Second

// optionalAPI makes an API that the server does not serve look empty.
type optionalAPI struct {
	source   cache.ListerWatcherWithContext
	askEvery time.Duration
	// hint fires when the API may have come.
	hint *wake.Signal
}

func (o optionalAPI) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	list, err := o.source.ListWithContext(ctx, options)
	if apierrors.IsNotFound(err) {
		return &metav1.List{}, nil
	}
	return list, err
}

// WatchWithContext passes on the refusal of a streamed list, so that the reflector asks for a plain one.
// The watch of an API that is not served expires once it is.
func (o optionalAPI) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	watcher, err := o.source.WatchWithContext(ctx, options)
	if !apierrors.IsNotFound(err) || options.SendInitialEvents != nil {
		return watcher, err
	}
	events := make(chan watch.Event, 1)
	proxy := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		hinted := o.hint.Next()
		for wake.Sleep(ctx, askAtMostEvery) && wake.Wait(ctx, hinted, o.askEvery-askAtMostEvery) && !proxy.Stopping() {
			hinted = o.hint.Next()
			if _, err := o.source.ListWithContext(ctx, metav1.ListOptions{Limit: 1}); !apierrors.IsNotFound(err) {
				events <- watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("the API may be served by now").ErrStatus}
				return
			}
		}
	}()
	return proxy, nil
}
