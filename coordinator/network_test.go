package coordinator

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/shard"
)

// live is a value that can be watched.
type live[T any] struct {
	mu      sync.Mutex
	value   T
	changed wake.Signal
}

func (l *live[T]) now() T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.value
}

func (l *live[T]) set(value T) { l.update(func(T) (T, bool) { return value, true }) }

func (l *live[T]) update(change func(T) (next T, differs bool)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	next, differs := change(l.value)
	l.value = next
	if differs {
		l.changed.Fire()
	}
}

// gate holds traffic up, without an error, while it is shut.
type gate struct{ shut live[bool] }

func (v *gate) pass(ctx context.Context) error {
	v.shut.changed.Until(ctx, func() bool { return !v.shut.now() })
	return ctx.Err()
}

// link is one process's connection to the API server.
type link struct {
	reads, writes gate
	// refused makes new requests fail at once.
	refused atomic.Bool
	next    http.RoundTripper
	// requests counts by method.
	requests live[map[string]int]
}

func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.refused.Load() {
		return nil, syscall.ECONNREFUSED
	}
	gate := &l.writes
	if request.Method == http.MethodGet {
		gate = &l.reads
	}
	if err := gate.pass(request.Context()); err != nil {
		return nil, err
	}
	l.requests.update(func(before map[string]int) (map[string]int, bool) {
		after := map[string]int{}
		maps.Copy(after, before)
		after[request.Method]++
		return after, true
	})
	response, err := l.next.RoundTrip(request)
	if err == nil {
		response.Body = gatedBody{response.Body, func() error { return gate.pass(request.Context()) }}
	}
	return response, err
}

type gatedBody struct {
	io.ReadCloser
	pass func() error
}

func (b gatedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err := b.pass(); err != nil {
		return 0, err
	}
	return n, err
}

type sharedStore struct {
	assignment live[shard.Assignment]
	writes     atomic.Int64
	// jam holds up every publication.
	jam gate
}

// storeClient is the shared store as one process reaches it.
type storeClient struct {
	*sharedStore
	link *link
}

func (b storeClient) Assignment() shard.Assignment { return b.assignment.now() }

func (b storeClient) Changed() *wake.Signal { return &b.assignment.changed }

func (b storeClient) Publish(ctx context.Context, change func(shard.Assignment) shard.Assignment) error {
	if err := cmp.Or(b.jam.pass(ctx), b.link.writes.pass(ctx)); err != nil {
		return err
	}
	b.assignment.update(func(before shard.Assignment) (shard.Assignment, bool) {
		after := change(before)
		if after.Equal(before) {
			return before, false
		}
		b.writes.Add(1)
		return after, true
	})
	return nil
}
