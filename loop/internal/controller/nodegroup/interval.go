package nodegroup

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// A shared rate limit slows reads by no more than maxSlowdown, and to no less than one in maxPeriod.
	maxSlowdown = 6
	maxPeriod   = time.Minute
	// standbyPause leaves most of a provider's rate limit to Cluster Autoscaler.
	standbyPause = 30 * time.Second
	// manyUnstarted is how many groups with unstarted orders keep the API server busy.
	manyUnstarted = 16
)

// pause is the time until the next read.
func (c *Controller) pause(state *ledger.State) time.Duration {
	pause := c.Options.ScanInterval
	record := state.Records[c.ID]
	readable := c.failedReads == 0
	switch {
	case c.reply.transient() && time.Now().Before(c.reply.retryUntil):
		return min(pause, c.retryPause(time.Now()))
	case c.failedReads == 1 || readable && c.hasWork(state):
		return min(pause, access.BusyInterval)
	case readable && len(record.Upcoming)+max(0, record.Target-len(record.Instances)) > record.GivenUp():
		pause = min(pause, access.BusyInterval)
	}
	if !c.sharedRateLimit || state.Assignment == nil {
		return wake.UntilTick(time.Now(), pause)
	}
	holders := sets.New[string]()
	for _, replica := range state.Assignment.Replicas {
		holders.Insert(replica)
	}
	return untilNextPeriod(time.Now(), pause, holders.Len())
}

// readCanWait says whether a purchase was accepted while many other groups have yet to make theirs.
// The read and the write that confirm it would only delay those, and follow at the next interval instead.
func (c *Controller) readCanWait(called *ledger.Operation) bool {
	if c.reply.err != nil || called.To <= called.From {
		return false
	}
	state, unstarted := c.Store.State(), 0
	for group := range state.Records {
		if state.Unstarted(group) > 0 {
			unstarted++
		}
	}
	return unstarted >= manyUnstarted
}

func (c *Controller) hasWork(state *ledger.State) bool {
	record := state.Records[c.ID]
	return record == nil || record.Operation != nil || state.Unstarted(c.ID) > 0 || len(deletingDrains(state, c.ID)) > 0
}

// untilNextPeriod makes a replica's groups wake together, so that they can share a call,
// and so seldom that all replicas make as many calls as one would.
func untilNextPeriod(now time.Time, pause time.Duration, replicas int) time.Duration {
	period := max(pause, min(pause*time.Duration(min(replicas, maxSlowdown)), maxPeriod))
	return wake.UntilTick(now, period)
}
