package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// A reconcile that overruns its read limit by freezeTime must have been in a frozen process.
	freezeTime = 15 * time.Second
	// callsPerRead is the most calls that a provider makes for one read, one after another.
	callsPerRead = 3
	// describeEvery is the shortest time between fetches of a group's template and options.
	describeEvery = 10 * time.Second
)

// observed is what a group's controller has found out, all of it after the record's present epoch began.
type observed struct {
	// readAt is before the provider was read, and now is after everything was.
	readAt, now time.Time
	view        *view.View
	group       *view.Group
	// groupState is nil when the provider could not be read; readError then may say why.
	groupState *provider.GroupState
	readError  string
	// gone means that the error is provider.ErrGone.
	gone bool
	// description is nil unless it was just fetched.
	description *ledger.Description
	calls

	// deletable has the nodes of Deleting drains that a live read found fit to
	// delete, and needed says, by instance, why others must stay after all.
	deletable []provider.InstanceToDelete
	needed    map[string]string
	// nodeless has the given-up instances that are known to have no Node.
	nodeless map[string]bool
	// handingOver forbids a new call, because the shard is being handed over.
	handingOver bool
	// standby allows nothing but to take in the provider's answers.
	standby bool
}

// observe adds the reads of one reconcile to obs. A provider that cannot be read is an observation, not an error.
func (c *Controller) observe(stop context.Context, state *ledger.State, obs observed) (observed, error) {
	obs.calls = c.calls
	record := state.Records[c.ID]
	// Reads begin on the clock's ticks. Counted from the reply, the tick that is due would come a moment too soon.
	due := time.Since(c.describedAt.Truncate(describeEvery)) >= describeEvery
	// An order does not wait behind a description, unless the record needs its first.
	if record == nil || due && record.Operation == nil && state.Unstarted(c.ID) == 0 {
		obs.description = c.describe(stop, record)
	}

	ctx, cancel := context.WithTimeout(stop, c.readLimit())
	defer cancel()
	if c.readBefore && !c.hasWork(state) && record.GivenUp() == 0 {
		ctx = provider.AllowCached(ctx)
	}
	obs.readAt = wallClock()
	groupState, err := c.Provider.Read(ctx, c.ID)
	if stop.Err() != nil {
		return obs, stop.Err()
	}
	c.readBefore = err == nil
	if err == nil {
		obs.groupState = &groupState
		c.failedReads = 0
		c.sharedRateLimit = groupState.SharedRateLimit
	} else {
		c.Report.Error(ctx, "provider", fmt.Errorf("reading the group: %w", err))
		c.failedReads++
		if c.failedReads > 1 || record == nil {
			obs.readError, obs.gone = err.Error(), errors.Is(err, provider.ErrGone)
		}
	}

	obs.view = c.Views.Recent()
	if obs.view.Group(c.ID) == nil {
		obs.view = c.Views.Latest()
	}
	obs.group = obs.view.Group(c.ID)
	if obs.group == nil {
		return obs, ledger.ErrOutdated
	}
	if obs.groupState != nil && record != nil && !obs.handingOver && !obs.standby && c.slotOpens(record.Operation) {
		// Without these checks nothing is deleted, but growth goes on.
		err := errors.Join(c.checkEmptied(ctx, &obs, record, deletingDrains(state, c.ID)), c.checkGivenUp(ctx, &obs, record))
		if err != nil && stop.Err() == nil {
			c.Report.Error(ctx, "api", err)
		}
	}
	obs.now = wallClock()
	return obs, stop.Err()
}

func (c *Controller) readLimit() time.Duration {
	return max(access.ReadTimeout, callsPerRead*c.Options.Provider.CallTimeout)
}

// slotOpens says whether this reconcile is likely to be free to begin an operation.
func (c *Controller) slotOpens(op *ledger.Operation) bool {
	return op == nil || op.Started.Equal(c.reply.started) && (c.reply.err == nil || c.reply.retriable())
}

// wallClock drops the monotonic clock, which stands still while the host is suspended.
func wallClock() time.Time { return time.Now().Round(0) }
