package externalgrpc

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func timedWait(ctx context.Context, r *refresher) time.Duration {
	start := time.Now()
	_ = r.wait(ctx)
	return time.Since(start)
}

func TestReadersShareARecentRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		r := &refresher{call: func(ctx context.Context) error {
			calls.Add(1)
			time.Sleep(300 * time.Millisecond)
			return ctx.Err()
		}}
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		equal(t, "a cancelled reader's wait", timedWait(gone, r), 0)
		var readers sync.WaitGroup
		for range 100 {
			readers.Go(func() { equal(t, "wait", timedWait(t.Context(), r), 300*time.Millisecond) })
		}
		readers.Wait()
		time.Sleep(900 * time.Millisecond)
		check(t, r.wait(t.Context()))
		equal(t, "calls within a second", calls.Load(), 1)
		time.Sleep(100 * time.Millisecond)
		check(t, r.wait(t.Context()))
		equal(t, "calls after a second", calls.Load(), 2)
	})
}

func TestAHangingRefreshDelaysReadersOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mended atomic.Bool
		r := &refresher{call: func(context.Context) error {
			if mended.Load() {
				time.Sleep(time.Millisecond)
				return nil
			}
			time.Sleep(defaultTimeout)
			return context.DeadlineExceeded
		}}
		equal(t, "first wait", timedWait(t.Context(), r), refreshPatience)
		for range 20 {
			time.Sleep(700 * time.Millisecond)
			equal(t, "later wait", timedWait(t.Context(), r), 0)
		}
		mended.Store(true)
		for range 2 {
			time.Sleep(time.Minute)
			_ = r.wait(t.Context())
		}
		time.Sleep(time.Minute)
		equal(t, "wait once mended", timedWait(t.Context(), r), time.Millisecond)
	})
}
