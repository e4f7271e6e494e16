package aws

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/shardscaler/shardscaler/internal/recovery"
)

const (
	// maxNames is the most groups that one call can name.
	maxNames = 100
	// batchDelay lets the readers that woke together share a call.
	batchDelay = 25 * time.Millisecond
	// Beyond a burst, batches leave once a second, and grow instead.
	batchesPerSecond, batchBurst = 1, 20
	batchTimeout                 = 20 * time.Second
)

// batcher turns concurrent reads of single groups into few calls. A reader only
// joins a call that has not left yet, so what it gets is never older than its question.
type batcher struct {
	describe func(ctx context.Context, names []string) (map[string]*group, error)
	limiter  *rate.Limiter

	mu      sync.Mutex
	waiting []*batch
}

type batch struct {
	names  []string
	done   chan struct{}
	groups map[string]*group
	err    error
}

// read returns a group as it is now, unless it cannot be scaled.
func (b *batcher) read(ctx context.Context, name string) (*group, error) {
	joined := b.join(name)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-joined.done:
	}
	if joined.err != nil {
		return nil, joined.err
	}
	found := joined.groups[name]
	return found, found.check()
}

func (b *batcher) join(name string) *batch {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		time.AfterFunc(max(batchDelay, b.limiter.Reserve().Delay()), b.send)
	}
	if len(b.waiting) == 0 || len(b.waiting[len(b.waiting)-1].names) == maxNames {
		b.waiting = append(b.waiting, &batch{done: make(chan struct{})})
	}
	last := b.waiting[len(b.waiting)-1]
	last.names = append(last.names, name)
	return last
}

// send does not wait for earlier calls: one that hangs holds up only its own readers.
func (b *batcher) send() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, next := range b.waiting {
		go func() {
			defer close(next.done)
			defer recovery.Into(&next.err)
			ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
			defer cancel()
			next.groups, next.err = b.describe(ctx, next.names)
		}()
	}
	b.waiting = nil
}
