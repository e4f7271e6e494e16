package loop

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// These bound the pause that ends a burst, and how many such are waited for.
	shortestPause, longestPause = 30 * time.Millisecond, 200 * time.Millisecond
	pausesInWindow              = 15
	// A mix is cheap only if it is bought for a whole burst, so buying by price waits longer.
	firstPricedPause, laterPricedPause = 500 * time.Millisecond, time.Second
	pricedPausesInWindow               = 10
	// backlogPausesInWindow replaces that while the scheduler has pods that it has yet to try. Those are part of the burst.
	backlogPausesInWindow = 20

	// A burst is large from largeBurst pods on. It ends with the longer of two pauses:
	// the time in which podsPerPause of its pods came, and its length divided by lengthPerPause.
	largeBurst                   = 200
	podsPerPause, lengthPerPause = 800, 20
	// addedLength counts as part of every burst. Its first pods may come at once, which says nothing of its rate.
	addedLength = 100 * time.Millisecond
	// Pods that follow those of the last pass within sameBurst are part of their burst.
	sameBurst = time.Second
	// Each pod adds windowPerPod to the time for which a large burst may be waited for.
	windowPerPod, longestWindow = time.Millisecond, 10 * time.Second
	// Pods with other node rules may be another shard's. Once they have stopped coming, they wait no longer than beside a small burst.
	longestQuiet = pausesInWindow * longestPause
)

// errBurstResumed ends a pass whose plan is for only a part of a burst.
var errBurstResumed = errors.New("a burst of pods resumed while it was planned")

// batch is the pods that scale-up waits for, or plans for.
type batch struct {
	began time.Time
	// arrivals are those up to the start of the pass.
	arrivals observe.Arrivals
	// resumed means that the batch goes on after a pass.
	resumed bool
}

// awaitBatch waits until no pod has become pending for a moment, or for some seconds at most: the first pod of a
// thousand is a poor guide to which nodes to buy. The moment is longer when passes are slow,
// since every batch costs a pass, and a provider call for each group.
func (s *scaleUp) awaitBatch(ctx context.Context) {
	if !s.batch.resumed {
		s.batch.began = time.Now()
		if !wake.Fired(s.newDemand) {
			return
		}
		s.awaitPause(ctx)
	}
	for {
		left := time.Until(largeBurstEnd(s.batch.began, s.lastPlanned, s.arrivals()))
		if left <= 0 || !wake.Sleep(ctx, left) {
			return
		}
	}
}

// burstResumed says whether a large burst has come during the pass, and may still be waited for. So the time
// of planning adds to the pause. To plan again costs far less than a second round of purchases.
func (s *scaleUp) burstResumed() bool {
	latest := s.arrivals()
	return latest.Pods-s.batch.arrivals.Pods >= largeBurst && time.Now().Before(largeBurstEnd(s.batch.began, s.lastPlanned, latest))
}

func (s *scaleUp) awaitPause(ctx context.Context) {
	pause := min(max(s.lastPass, shortestPause), longestPause)
	laterPause, pauses := pause, pausesInWindow
	if s.byPrice {
		pause, laterPause, pauses = firstPricedPause, laterPricedPause, pricedPausesInWindow
	}
	for waited := 0; wake.Fired(s.newDemand); waited++ {
		if waited >= pauses && (!s.byPrice || waited >= backlogPausesInWindow || !s.schedulerHasBacklog()) {
			return
		}
		s.newDemand = s.demanded.Next()
		wake.Sleep(ctx, pause)
		pause = laterPause
	}
}

func (s *scaleUp) schedulerHasBacklog() bool {
	return slices.ContainsFunc(s.views.Latest().Cluster.Pending, func(pod *simulator.Pod) bool { return !pod.Unschedulable })
}

// largeBurstEnd is when to plan if no more pods arrive. Pods that come at a thousand a second keep the API server busy, and
// reach many groups. To buy for each part of them would multiply the writes and provider calls, and so delay the rest.
func largeBurstEnd(began, lastPlanned time.Time, latest observe.Arrivals) time.Time {
	pods := time.Duration(latest.Pods)
	if pods < largeBurst {
		return began
	}
	length := latest.Last.Sub(began)
	if began.Sub(lastPlanned) < sameBurst {
		length = latest.Last.Sub(lastPlanned) // The last pass took a gap for the end. Counting the gap lengthens the pause.
	}
	length += addedLength
	pause := max(length*podsPerPause/pods, length/lengthPerPause)
	limit := plan.Earliest(began.Add(min(pods*windowPerPod, longestWindow)), latest.Quietest.Add(longestQuiet))
	return plan.Earliest(latest.Last.Add(pause), limit)
}
