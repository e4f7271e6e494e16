package observe

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/shardscaler/shardscaler/internal/wake"
)

// askAgainAfter is how long an API that is not served is taken to stay so.
const askAgainAfter = time.Minute

// optionalAPI makes an API that the server does not serve look empty.
type optionalAPI struct {
	source cache.ListerWatcherWithContext
}

func (o optionalAPI) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	list, err := o.source.ListWithContext(ctx, options)
	if apierrors.IsNotFound(err) {
		return &metav1.List{}, nil
	}
	return list, err
}

// WatchWithContext passes on the refusal of a streamed list, so that the reflector asks for a plain one.
func (o optionalAPI) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	watcher, err := o.source.WatchWithContext(ctx, options)
	if !apierrors.IsNotFound(err) || options.SendInitialEvents != nil {
		return watcher, err
	}
	events := make(chan watch.Event, 1)
	go func() {
		defer close(events)
		if wake.Sleep(ctx, askAgainAfter) {
			events <- watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("the API may be served by now").ErrStatus}
		}
	}()
	return watch.NewProxyWatcher(events), nil
}
