package loop

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
)

func TestHowLongABurstIsWaitedFor(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		pods, times int
		every, want time.Duration
		// gap, if set, is the time since the pods of the last pass.
		gap time.Duration
		// bystander means that a pod of another pool comes first.
		bystander bool
	}{
		"one pod":                         {pods: 1, times: 1, every: ms, want: 30 * ms},
		"a trickle that goes on":          {pods: 1, times: 1000, every: 7 * ms, want: 450 * ms},
		"many pods at once":               {pods: 2000, times: 1, every: ms, want: 40 * ms},
		"a large burst with short gaps":   {pods: 400, times: 10, every: 70 * ms, want: 776 * ms},
		"one with long gaps":              {pods: 400, times: 10, every: 250 * ms, want: 200 * ms},
		"the rest of that one":            {pods: 400, times: 10, every: 250 * ms, gap: 250 * ms, want: 2770 * ms},
		"a long one":                      {pods: 400, times: 100, every: 60 * ms, want: 6242 * ms},
		"one that never ends":             {pods: 400, times: 1000, every: 70 * ms, want: 10 * time.Second},
		"a pod of another pool beside it": {pods: 400, times: 1000, every: 70 * ms, bystander: true, want: 3 * time.Second},
		"one that is slower than 1000/s":  {pods: 200, times: 1000, every: 700 * ms, want: 200 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began, demanded := time.Now(), &wake.Signal{}
				s := &scaleUp{demanded: demanded, newDemand: demanded.Next()}
				if c.gap > 0 {
					s.lastPlanned = began.Add(-c.gap)
				}
				s.arrivals = func() observe.Arrivals {
					steps := min(int(time.Since(began)/c.every), c.times-1)
					last := began.Add(time.Duration(steps) * c.every)
					arrivals := observe.Arrivals{Pods: (steps + 1) * c.pods, Last: last, Quietest: last}
					if c.bystander {
						arrivals.Quietest = began
					}
					return arrivals
				}
				demanded.Fire()
				go func() {
					for i := 1; i < c.times && wake.Sleep(t.Context(), c.every); i++ {
						demanded.Fire()
					}
				}()
				s.awaitBatch(t.Context())
				expect.Equal(t, "waited", time.Since(began), c.want)
			})
		})
	}
}

func TestABurstThatResumesWhileItIsPlanned(t *testing.T) {
	for name, c := range map[string]struct {
		// These are as of the end of the planning.
		length, quiet time.Duration
		morePods      int
		resumed       bool
		wait          time.Duration
	}{
		"is waited for":                      {length: 1940 * time.Millisecond, morePods: 400, resumed: true, wait: 102 * time.Millisecond},
		"unless it is a few pods":            {length: 2 * time.Second, morePods: 199},
		"unless it has ended again":          {length: 2 * time.Second, morePods: 400, quiet: 110 * time.Millisecond},
		"no longer than the longest window":  {length: 9900 * time.Millisecond, morePods: 400, resumed: true, wait: 100 * time.Millisecond},
		"unless the longest window has gone": {length: 10 * time.Second, morePods: 400},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				planned := time.Now()
				last := planned.Add(-c.quiet)
				s := &scaleUp{batch: batch{began: planned.Add(-c.length), arrivals: observe.Arrivals{Pods: 20000}}}
				s.arrivals = func() observe.Arrivals { return observe.Arrivals{Pods: 20000 + c.morePods, Last: last, Quietest: last} }
				s.batch.resumed = s.burstResumed()
				expect.Equal(t, "resumed", s.batch.resumed, c.resumed)
				s.awaitBatch(t.Context())
				expect.Equal(t, "waited", time.Since(planned), c.wait)
			})
		})
	}
}
