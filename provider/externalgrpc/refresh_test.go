package externalgrpc

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

const scanInterval = 10 * time.Second

func newRefresher(call func(context.Context) error) *refresher {
	return &refresher{call: call, interval: scanInterval, connections: func() int64 { return 1 }}
}

func nothing() error { return nil }

func timedWait(ctx context.Context, r *refresher) time.Duration {
	start := time.Now()
	_ = r.after(ctx, nothing)
	return time.Since(start)
}

func TestReadersShareARefreshHoweverSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		r := newRefresher(func(ctx context.Context) error {
			calls.Add(1)
			time.Sleep(4 * time.Second)
			return ctx.Err()
		})
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		expect.Equal(t, "a cancelled reader's wait", timedWait(gone, r), 0)
		var readers sync.WaitGroup
		for range 100 {
			readers.Go(func() { expect.Equal(t, "wait", timedWait(t.Context(), r), 4*time.Second) })
		}
		readers.Wait()
		time.Sleep(5 * time.Second)
		expect.NoError(t, r.after(t.Context(), nothing))
		expect.Equal(t, "calls within the interval", calls.Load(), 1)

		time.Sleep(time.Second)
		readers.Go(func() { expect.Equal(t, "wait after the interval", timedWait(t.Context(), r), 4*time.Second) })
		synctest.Wait()
		expect.Equal(t, "a routine reader's wait meanwhile", timedWait(provider.AllowCached(t.Context()), r), 0)
		readers.Wait()
	})
}

// Cluster Autoscaler would send 60.
func TestRefreshesOfThreeReplicasThatAwaitNodesForTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		count := func(context.Context) error { calls++; return nil }
		replicas := []*refresher{newRefresher(count), newRefresher(count), newRefresher(count)}
		for second := range 600 {
			if second%10 == 0 {
				expect.NoError(t, replicas[0].after(t.Context(), nothing)) // Discovery.
			}
			for _, r := range replicas {
				expect.NoError(t, r.after(provider.AllowCached(t.Context()), nothing))
			}
			time.Sleep(time.Second)
		}
		expect.Equal(t, "calls", calls, 80)
	})
}

func TestAFailingRefreshIsRepeatedEverMoreSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls, failure := 0, errors.New("throttled")
		r := newRefresher(func(context.Context) error { calls++; return failure })
		for range 600 {
			if err := r.after(provider.AllowCached(t.Context()), nothing); !errors.Is(err, failure) {
				t.Fatalf("got %v, want the failure", err)
			}
			time.Sleep(100 * time.Millisecond)
		}
		expect.Equal(t, "calls in a minute", calls, 11)
		failure = nil
		time.Sleep(scanInterval)
		expect.NoError(t, r.after(t.Context(), nothing))
	})
}

func TestAnAnswerOnANewConnectionIsAskedForAgainAfterARefresh(t *testing.T) {
	var (
		steps      []string
		connection int64
	)
	r := newRefresher(func(context.Context) error { steps = append(steps, "refresh"); return nil })
	r.connections = func() int64 { return connection }
	expect.NoError(t, r.after(t.Context(), func() error {
		steps, connection = append(steps, "ask"), 1
		return nil
	}))
	expect.Equal(t, "steps", steps, []string{"refresh", "ask", "refresh", "ask"})
}

func TestNothingIsReadAfterAFailedRefresh(t *testing.T) {
	for code, fails := range map[codes.Code]bool{codes.Unknown: true, codes.Unimplemented: false} {
		s := serve(t, handlers{"Refresh": fail(code), "NodeGroups": reply(empty), "NodeGroupTargetSize": reply(empty), "NodeGroupNodes": reply(empty)})
		p := s.connect(t)
		_, listErr := p.Groups(t.Context())
		_, describeErr := p.Describe(t.Context(), "g")
		_, readErr := p.Read(t.Context(), "g")
		expect.Equal(t, "failures after "+code.String(), []bool{listErr != nil, describeErr != nil, readErr != nil}, []bool{fails, fails, fails})
	}
}
