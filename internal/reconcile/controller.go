package reconcile

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/internal/wake"
)

// Controller reconciles a changing set of keys. It has no fixed pool of workers: each
// reconcile gets a goroutine, so however many keys hang, they delay no other.
type Controller[K, Trigger comparable] struct {
	// List returns the keys that should be reconciled now. A key is enqueued when it is new, or its trigger has changed.
	List func() map[K]Trigger
	// Watches each cause a List.
	Watches []*wake.Signal
	// New is called for each new key. For one that comes back, it waits until the previous Reconciler has stopped.
	New   func(K) Reconciler
	Retry Retry
}

// Reconciler serves one key. Its context ends when the key is no longer listed, or the controller stops.
type Reconciler struct {
	Reconcile Func
	// Stop, if set, follows the last reconcile.
	Stop func(context.Context)
	// LogValues are added to the context's logger.
	LogValues []any
}

// Run returns when ctx has ended, and every Reconciler has stopped.
func (c Controller[K, Trigger]) Run(ctx context.Context) {
	r := &controllerRun[K, Trigger]{controller: c, queue: newQueue[K](c.Retry), active: map[K]*activeKey[Trigger]{}}
	defer r.queue.ShutDown()
	go r.dispatch()
	Loop{Reconcile: r.syncKeys, Watches: append(slices.Clone(c.Watches), &r.stopped), Retry: c.Retry}.Run(ctx)
	r.unstopped.Wait()
}

// controllerRun is the state of one call of Run.
type controllerRun[K, Trigger comparable] struct {
	controller Controller[K, Trigger]
	queue      queue[K]
	// unstopped counts the active keys, and stopped fires when one has gone.
	unstopped sync.WaitGroup
	stopped   wake.Signal

	mu     sync.Mutex
	active map[K]*activeKey[Trigger]
}

// activeKey is a key whose Reconciler has not stopped yet.
type activeKey[Trigger comparable] struct {
	Reconciler
	ctx     context.Context
	cancel  context.CancelFunc
	trigger Trigger
}

// syncKeys cancels the keys that are no longer listed, and enqueues those that are new or changed.
func (r *controllerRun[K, Trigger]) syncKeys(ctx context.Context) (time.Duration, error) {
	listed := r.controller.List()
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, active := range r.active {
		if _, wanted := listed[key]; !wanted {
			active.cancel()
		}
	}
	for key, trigger := range listed {
		if r.active[key] == nil {
			r.activate(ctx, key)
		} else if r.active[key].trigger == trigger {
			continue
		}
		r.active[key].trigger = trigger
		r.queue.Add(key)
	}
	return Never, nil
}

func (r *controllerRun[K, Trigger]) activate(ctx context.Context, key K) {
	reconciler := r.controller.New(key)
	ctx, cancel := context.WithCancel(klog.NewContext(ctx, klog.FromContext(ctx).WithValues(reconciler.LogValues...)))
	r.active[key] = &activeKey[Trigger]{Reconciler: reconciler, ctx: ctx, cancel: cancel}
	r.unstopped.Add(1)
	// The stop goes through the queue too, so that it cannot overlap a reconcile.
	context.AfterFunc(ctx, func() { r.queue.Add(key) })
}

func (r *controllerRun[K, Trigger]) dispatch() {
	for {
		key, shutDown := r.queue.Get()
		if shutDown {
			return
		}
		go r.process(key)
	}
}

func (r *controllerRun[K, Trigger]) process(key K) {
	defer r.queue.Done(key)
	r.mu.Lock()
	active := r.active[key]
	r.mu.Unlock()
	switch {
	case active == nil: // The queue cannot take back a delayed key.
	case active.ctx.Err() == nil:
		r.queue.process(active.ctx, key, active.Reconcile)
	default:
		r.stop(key, active)
	}
}

func (r *controllerRun[K, Trigger]) stop(key K, active *activeKey[Trigger]) {
	if active.Stop != nil {
		_ = recovery.Do(func() error { active.Stop(active.ctx); return nil }) // The panic is logged, and a stop is not repeated.
	}
	r.queue.Forget(key)
	r.mu.Lock()
	delete(r.active, key)
	r.mu.Unlock()
	r.stopped.Fire()
	r.unstopped.Done()
}
