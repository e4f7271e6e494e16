// Package reconcile runs controllers on client-go's workqueue. An event enqueues a key, and the key's
// reconcile says when to come back. A key has one reconcile at a time, and events that arrive during
// it cause one more. An error or a panic is reported, and the key is tried again after a back-off.
package reconcile

import (
	"cmp"
	"context"
	"math"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/internal/wake"
)

// Func is one reconcile. Unless it fails, the next follows after requeueAfter at the latest, and so at once for zero.
type Func func(ctx context.Context) (requeueAfter time.Duration, err error)

// Never is the requeueAfter of a reconcile that only waits for an event.
const Never = time.Duration(math.MaxInt64)

// Retry says what follows a failed reconcile. An event cuts the back-off short.
type Retry struct {
	// Backoff is the first pause, by default a second. It doubles up to MaxBackoff, if that is set.
	Backoff, MaxBackoff time.Duration
	// Report, if set, hears of each failure that was not caused by a stop.
	Report func(context.Context, error)
}

// Loop is a controller with a single key.
type Loop struct {
	Reconcile Func
	// Watches each enqueue the key.
	Watches []*wake.Signal
	Retry   Retry
}

// Every returns a loop that runs a task at each tick of a period, and also after each event. After a failure it pauses for a whole period.
func Every(period time.Duration, task func(context.Context) error, report func(context.Context, error), watches ...*wake.Signal) Loop {
	return Loop{
		Reconcile: func(ctx context.Context) (time.Duration, error) {
			err := task(ctx)
			return wake.UntilTick(time.Now(), period), err
		},
		Watches: watches,
		Retry:   Retry{Backoff: period, Report: report},
	}
}

// Run reconciles at once, and goes on until ctx ends.
func (l Loop) Run(ctx context.Context) {
	var key struct{}
	q := newQueue[struct{}](l.Retry)
	context.AfterFunc(ctx, q.ShutDown)
	for _, watch := range l.Watches {
		watch.OnFire(ctx, func() { q.Add(key) })
	}
	q.Add(key)
	for q.Get(); ctx.Err() == nil; q.Get() {
		q.process(ctx, key, l.Reconcile)
		q.Done(key)
	}
}

type queue[K comparable] struct {
	workqueue.TypedRateLimitingInterface[K]
	report func(context.Context, error)
}

func newQueue[K comparable](retry Retry) queue[K] {
	backoff := cmp.Or(retry.Backoff, time.Second)
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[K](backoff, cmp.Or(retry.MaxBackoff, backoff))
	return queue[K]{workqueue.NewTypedRateLimitingQueue(limiter), retry.Report}
}

// process makes one reconcile, and enqueues the key for the next.
func (q queue[K]) process(ctx context.Context, key K, reconcile Func) {
	requeueAfter, err := recovery.Get(func() (time.Duration, error) { return reconcile(ctx) })
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		if q.report != nil {
			q.report(ctx, err)
		}
		q.AddRateLimited(key)
		return
	}
	q.Forget(key)
	if requeueAfter != Never {
		q.AddAfter(key, requeueAfter)
	}
}
