package externalgrpc

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/klog/v2"
)

const (
	// refreshLife is how long after its end a Refresh still serves new readers.
	refreshLife = time.Second
	// refreshPatience is how long after its start readers wait for one.
	refreshPatience = 2 * time.Second
)

var errSlowRefresh = errors.New("no answer yet")

// refresher shares Refresh calls among readers. A server may answer from a cache
// until it gets one, and each can cost it a listing of its whole cloud.
type refresher struct {
	call func(context.Context) error

	mu     sync.Mutex
	latest *refresh
}

type refresh struct {
	started time.Time
	giveUp  time.Time
	done    chan struct{}
	// These are written under the refresher's lock, before done is closed.
	ended time.Time
	err   error
}

// wait returns once a recent Refresh has ended or has taken too long. Its error
// is already logged, and readers may go on in spite of it.
func (r *refresher) wait(ctx context.Context) error {
	current := r.recent(ctx)
	patience := time.NewTimer(time.Until(current.giveUp))
	defer patience.Stop()
	select {
	case <-current.done:
	case <-patience.C:
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if current.ended.IsZero() {
		return errSlowRefresh
	}
	return current.err
}

// recent returns the Refresh that is running or has just ended, starting one if need be.
func (r *refresher) recent(ctx context.Context) *refresh {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, now := r.latest, time.Now()
	if last != nil && (last.ended.IsZero() || now.Sub(last.ended) < refreshLife) {
		return last
	}
	r.latest = &refresh{started: now, giveUp: now.Add(refreshPatience), done: make(chan struct{})}
	if last != nil && last.hung() {
		r.latest.giveUp = now
	}
	// The call belongs to all readers, so the first one's leaving must not end it.
	go r.run(context.WithoutCancel(ctx), r.latest)
	return r.latest
}

func (r *refresher) run(ctx context.Context, current *refresh) {
	err := r.call(ctx)
	if err != nil {
		klog.FromContext(ctx).Error(err, "The externalgrpc server did not refresh; its answers may be out of date")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	current.ended, current.err = time.Now(), err
	close(current.done)
}

func (r *refresh) hung() bool { return r.err != nil && r.ended.Sub(r.started) >= refreshPatience }
