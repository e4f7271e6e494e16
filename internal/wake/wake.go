// Package wake lets loops sleep until something changes.
package wake

import (
	"context"
	"sync"
	"time"
)

// Signal wakes every waiter at once. The zero value is ready for use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next returns a channel that closes at the next Fire. Take it before reading
// what it guards, and no change is missed.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Fire wakes the waiters.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// OnFire calls handler after each Fire from now on, until ctx ends. The handler has a goroutine
// of its own, so it may take the lock of whoever fired. Fires in quick succession may share a call.
func (s *Signal) OnFire(ctx context.Context, handler func()) {
	next := s.Next()
	go func() {
		for await(ctx, next) {
			next = s.Next()
			handler()
		}
	}()
}

// Until checks a condition now and after each Fire, until it holds. It reports false if ctx ends first.
func (s *Signal) Until(ctx context.Context, condition func() bool) bool {
	for ctx.Err() == nil {
		next := s.Next()
		if condition() {
			return true
		}
		await(ctx, next)
	}
	return false
}

// Relay is a Signal that passes on a Fire of another only when asked to. The zero value is ready for use.
type Relay struct {
	Signal
	awaited <-chan struct{}
}

// PassOn fires the relay when a channel from Next closes, or has closed. Calls must not overlap.
func (r *Relay) PassOn(ctx context.Context, next <-chan struct{}) {
	if next == r.awaited {
		return
	}
	r.awaited = next
	go func() {
		if await(ctx, next) {
			r.Fire()
		}
	}()
}

func await(ctx context.Context, next <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-next:
	}
	return ctx.Err() == nil
}

// Fired says whether a channel from Next has closed.
func Fired(next <-chan struct{}) bool {
	select {
	case <-next:
		return true
	default:
		return false
	}
}

// Wait sleeps until changed closes, for the given time at most. A nil channel
// never closes. It reports false once ctx has ended.
func Wait(ctx context.Context, changed <-chan struct{}, most time.Duration) bool {
	timer := time.NewTimer(most)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-changed:
	case <-timer.C:
	}
	return ctx.Err() == nil
}

// Sleep is Wait with nothing to wait for.
func Sleep(ctx context.Context, duration time.Duration) bool { return Wait(ctx, nil, duration) }

// UntilTick is the time until the clock next shows a multiple of period. Loops that wait so long wake together,
// which costs less than to wake the process for each.
func UntilTick(now time.Time, period time.Duration) time.Duration {
	return period - now.Sub(now.Truncate(period))
}
