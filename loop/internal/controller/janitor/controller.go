// Package janitor does what a dead or stuck holder leaves undone. The coordinator runs it.
package janitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/history"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// OrderTimeout is how long an order may wait for somebody to start it.
	OrderTimeout = 30 * time.Second
	// RecordRetention outlasts a provider that leaves a group out of its list for a while.
	RecordRetention = time.Hour
	// LeftoverSurgesInterval is the pause between two calls of UndoLeftoverSurges.
	LeftoverSurgesInterval = 10 * time.Second
)

// Options are the limits on a provider's calls, as in config.Provider.
type Options struct {
	SettleTime, CallTimeout time.Duration
}

// Controller is the janitor of one coordinator's term.
type Controller struct {
	Client  kubernetes.Interface
	Store   *ledger.Store
	Views   access.Views
	Report  *report.Reporter
	History *history.Writer
	Options Options

	// orphaned says since when each record has been without its group.
	orphaned map[string]time.Time
}

// Reconcile cancels overdue orders, expires drains, sees cancelled ones undone, and deletes the state of groups that are gone.
func (c *Controller) Reconcile(ctx context.Context) error {
	v := c.Views.Recent()
	if v.Shared.Assignment == nil {
		return c.EnsureObjects(ctx) // Every group would seem to be gone.
	}
	return errors.Join(c.EnsureObjects(ctx), c.cancelOverdueOrders(ctx, v), c.pruneDrains(ctx, v), c.deleteOrphanedRecords(ctx, v),
		c.undoCancelledDrains(ctx, v))
}

// EnsureObjects creates the orders and the drains. If they have gone missing
// since the first assignment, what they recorded may still be in flight, and is given time to settle.
func (c *Controller) EnsureObjects(ctx context.Context) error {
	quietUntil := func(state *ledger.State) time.Time {
		if state.Assignment == nil {
			return time.Time{}
		}
		return time.Now().Add(c.Options.SettleTime)
	}
	var errs []error
	if state := c.Store.State(); state.Orders == nil {
		errs = append(errs, c.Store.UpdateOrders(ctx, func(state *ledger.State, orders *ledger.Orders) error {
			if state.Orders == nil {
				*orders = state.FreshOrders()
				orders.QuietUntil = quietUntil(state)
			}
			return nil
		}))
	}
	if state := c.Store.State(); state.Drains == nil {
		errs = append(errs, c.Store.UpdateDrains(ctx, func(state *ledger.State, drains *ledger.Drains) error {
			if state.Drains == nil {
				drains.QuietUntil = quietUntil(state)
				drains.Watermarks = state.DeletedWatermarks
			}
			return nil
		}))
	}
	return errors.Join(errs...)
}

// cancelOverdueOrders frees their pods to go elsewhere. The group did not fail, so it does not back off.
func (c *Controller) cancelOverdueOrders(ctx context.Context, v *view.View) error {
	overdue := func(state *ledger.State, group string) bool {
		return state.Unstarted(group) > 0 && time.Since(state.Orders.Groups[group].Since) > OrderTimeout &&
			!c.callInProgress(state.Records[group])
	}
	var errs []error
	for _, g := range v.Groups {
		if !overdue(v.Shared, g.ID) {
			continue
		}
		err := c.Store.UpdateRecord(ctx, g.ID, func(state *ledger.State, record *ledger.Record) error {
			if !overdue(state, g.ID) {
				return ledger.ErrOutdated
			}
			record.CancelUnstarted(state.Orders.Groups[g.ID].Ordered)
			return nil
		})
		if err == nil {
			count := v.Shared.Unstarted(g.ID)
			c.Report.OrderCancelled(ctx, g.ID, count)
			c.History.Failed(g.ID, count, ledger.NotStarted, "no holder started the order within "+OrderTimeout.String())
		}
		errs = append(errs, unlessOutdated(err))
	}
	return errors.Join(errs...)
}

// callInProgress is true while the group's call is within the time that the provider's configuration gives it.
// An order behind such a call is only queued, and its holder is not stuck.
func (c *Controller) callInProgress(record *ledger.Record) bool {
	timeout := c.Options.CallTimeout
	return timeout > OrderTimeout && record != nil && record.Operation != nil &&
		time.Since(record.Operation.Started) <= timeout
}

func (c *Controller) pruneDrains(ctx context.Context, v *view.View) error {
	stored := v.Drains()
	if len(stored.Entries)+len(stored.Waiting)+len(stored.Evacuations)+len(stored.Replacements)+len(stored.Proposals)+len(stored.Rolls) == 0 {
		return nil
	}
	return unlessOutdated(c.Store.UpdateDrains(ctx, func(state *ledger.State, drains *ledger.Drains) error {
		// The latest drains may belong to a shard that is newer than the view.
		if state.Drains == nil || state.Assignment != v.Shared.Assignment {
			return ledger.ErrOutdated
		}
		prune(drains, v)
		return nil
	}))
}

// unlessOutdated drops the error of a lost race, which the next reconcile makes up for.
func unlessOutdated(err error) error {
	if errors.Is(err, ledger.ErrOutdated) {
		return nil
	}
	return err
}

// prune removes overdue drains, and what belongs to groups and shards that no longer exist.
func prune(drains *ledger.Drains, v *view.View) {
	for _, drain := range slices.Clone(drains.Entries) {
		groupGone := v.Group(drain.Group) == nil
		if drains.Expire(drain, groupGone, v.Now, v.Position.Changed) {
			disrupt.ReviewDrain(drains, drain, v, nil)
		}
	}
	exists := func(shard string) bool {
		return slices.ContainsFunc(v.Groups, func(g *view.Group) bool { return g.Shard == shard })
	}
	maps.DeleteFunc(drains.Waiting, func(shard string, _ ledger.Waiter) bool { return !exists(shard) })
	maps.DeleteFunc(drains.Rolls, func(group string, _ ledger.Roll) bool { return v.Group(group) == nil })
	evacuable := func(id string) bool { return v.Group(id) != nil && v.Group(id).Evacuable() }
	for shard, evacuation := range drains.Evacuations {
		if !exists(shard) && !slices.ContainsFunc(evacuation.Groups, evacuable) {
			drains.EndEvacuation(shard)
		}
	}
	maps.DeleteFunc(drains.Proposals, func(shard string, _ []ledger.Proposal) bool { return !exists(shard) })
	for shard, replacements := range drains.Replacements {
		if !exists(shard) {
			drains.SetReplacements(shard, slices.DeleteFunc(replacements, func(r ledger.Replacement) bool { return r.Reason != ledger.Evacuated }))
		}
	}
}

func (c *Controller) deleteOrphanedRecords(ctx context.Context, v *view.View) error {
	var errs []error
	orphaned := map[string]time.Time{}
	for id, record := range v.Shared.Records {
		if v.Group(id) != nil {
			continue
		}
		since, known := c.orphaned[id]
		if !known {
			since = v.Now
		}
		orphaned[id] = since
		if v.Now.Sub(since) > RecordRetention {
			errs = append(errs, unlessOutdated(c.Store.DeleteRecord(ctx, record)))
		}
	}
	c.orphaned = orphaned
	return errors.Join(errs...)
}
