// Package nodegroup resizes a group at its provider, one operation at a time.
//
// A reconcile reads the provider (observe.go), works out the next group record (update.go), stores
// that with a conditional update, and only then calls the provider. Whoever holds the group next
// therefore finds in the record every call that may still take effect.
package nodegroup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/history"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// HandoverGrace is how long a shard's release waits for a provider call. The
// call may go on after that: its group's record keeps the successor off.
const HandoverGrace = time.Second

// Options are the settings that the controller reads.
type Options struct {
	ScanInterval time.Duration
	Provider     config.Provider
}

// Controller is the only caller of the provider for one group.
type Controller struct {
	ID       string
	Client   kubernetes.Interface
	Provider provider.Provider
	Store    *ledger.Store
	Views    access.Views
	Nodes    access.NodeReader
	Report   *report.Reporter
	History  *history.Writer
	Options  Options

	calls
	// These count the failed reads, and the stale changes, in a row.
	failedReads, staleCalls int
	describedAt             time.Time
	// readBefore is true if this controller's last read was good.
	readBefore bool
	// sharedRateLimit is what the last good read said.
	sharedRateLimit bool
	reported        report.NodeFindings
}

// Trigger is the part of the shared state whose change enqueues a group.
type Trigger struct {
	recorded bool
	ordered  int64
	// deleting sums the serials of the drains that wait for their deletion.
	deleting int64
}

// TriggerOf returns a group's trigger.
func TriggerOf(state *ledger.State, group string) Trigger {
	t := Trigger{recorded: state.Records[group] != nil}
	if state.Orders != nil {
		t.ordered = state.Orders.Groups[group].Ordered
	}
	for _, drain := range deletingDrains(state, group) {
		t.deleting += drain.Serial
	}
	return t
}

// Reconcile observes the group, updates its record, and makes the call that the stored record allows, if any.
func (c *Controller) Reconcile(ctx context.Context) (requeueAfter time.Duration, err error) {
	again, err := c.reconcile(ctx, false)
	if again || err != nil {
		return 0, err
	}
	return c.pause(c.Store.State()), nil
}

// HandOver follows the last reconcile. It writes down what only we know of the
// operation in flight, which saves the successor from waiting out the settle time.
func (c *Controller) HandOver(ctx context.Context) {
	if record := c.Store.State().Records[c.ID]; record != nil && record.Operation != nil {
		if started := record.Operation.Started; started.Equal(c.reply.started) || started.Equal(c.uncalled) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), HandoverGrace)
			defer cancel()
			_, _ = c.reconcile(ctx, true) // Failing only costs the successor that wait.
		}
	}
}

// ReconcileOnStandby stores what the provider says of the group, so that the commands can show what the replicas would do.
// It changes nothing at the provider, and leaves the record marked as unread, since Cluster Autoscaler may resize the group at any time.
func (c *Controller) ReconcileOnStandby(ctx context.Context) (requeueAfter time.Duration, err error) {
	before := c.Store.State()
	obs, err := c.observe(ctx, before, observed{standby: true})
	if err != nil {
		return 0, err
	}
	if _, err := c.storeRecord(ctx, obs, epoch(before.Records[c.ID])); err != nil {
		return 0, err
	}
	return untilNextPeriod(time.Now(), max(c.Options.ScanInterval, standbyPause), 1), nil
}

// reconcile reports whether the next one should follow at once.
func (c *Controller) reconcile(ctx context.Context, handingOver bool) (again bool, err error) {
	before := c.Store.State()
	obs, err := c.observe(ctx, before, observed{handingOver: handingOver})
	if err != nil {
		return false, err
	}
	// From here on a stop must not separate the write from its call.
	ctx = context.WithoutCancel(ctx)
	u, err := c.storeRecord(ctx, obs, epoch(before.Records[c.ID]))
	if err != nil {
		return false, err
	}
	c.Report.Group(ctx, obs.view, obs.group, u.notices)
	for _, notice := range u.notices {
		if notice.FailedPurchase() {
			c.History.Failed(c.ID, notice.Count, ledger.Reason(notice.Kind), notice.Message)
		}
	}
	if u.call != nil {
		again = c.call(ctx, u.call, u.retry) && !c.readCanWait(u.call)
	}
	c.reported = c.Report.Nodes(obs.view, obs.group, c.reported)
	return again, c.advanceDeletingDrains(ctx)
}

// storeRecord makes a conditional update of the record, unless the observations are from
// an earlier epoch, or from before the process was frozen.
func (c *Controller) storeRecord(ctx context.Context, obs observed, began int64) (u *recordUpdate, err error) {
	err = c.Store.UpdateRecord(ctx, c.ID, func(state *ledger.State, record *ledger.Record) error {
		if epoch(state.Records[c.ID]) != began || time.Since(obs.readAt) > c.readLimit()+freezeTime {
			return ledger.ErrOutdated
		}
		u = updateRecord(obs, state, record, c.Options.Provider)
		if u.call != nil && u.call.Started.Equal(obs.now) {
			c.uncalled = obs.now // The write may land in spite of an error.
		}
		return nil
	})
	if err == nil && obs.description != nil {
		c.describedAt = obs.now
	}
	return u, err
}

func epoch(record *ledger.Record) int64 {
	if record == nil {
		return 0
	}
	return record.Epoch
}

// call reports whether its outcome is worth a read at once. A replica that
// was frozen past the deadline does not call at all.
func (c *Controller) call(ctx context.Context, op *ledger.Operation, earlier retryState) (again bool) {
	deadline := callDeadline(op, c.Options.Provider)
	if !time.Now().Before(deadline) {
		return false
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := c.Provider.Apply(ctx, c.ID, op.Change)
	klog.FromContext(ctx).V(1).Info("Called the provider", "from", op.From, "to", op.To, "err", err)

	first := op.Started.Equal(c.uncalled)
	c.calls = calls{reply: reply{
		started: op.Started, ended: wallClock(), repeat: !first, err: err, retryUntil: cmp.Or(earlier.until, deadline),
	}}
	if errors.Is(err, provider.ErrStale) {
		c.staleCalls++
	} else {
		c.staleCalls = 0
	}
	return err == nil || first && c.staleCalls <= 1 && !c.reply.transient()
}

// advanceDeletingDrains moves Deleting drains on, as far as the record has decided them.
func (c *Controller) advanceDeletingDrains(ctx context.Context) error {
	state := c.Store.State()
	record := state.Records[c.ID]
	due := deletingDrains(state, c.ID)
	if record == nil || len(due) == 0 {
		return nil
	}
	var removed []ledger.Drain
	v := c.Views.Recent()
	err := c.Store.UpdateExistingDrains(ctx, func(drains *ledger.Drains) {
		removed = nil
		for _, drain := range due {
			if drains.CancelDeletion(drain, record, v.Position.Changed) {
				disrupt.ReviewDrain(drains, drain, v, nil)
			} else if drains.ConfirmDeletion(drain, record, time.Now()) {
				removed = append(removed, drain)
			}
		}
	})
	if err == nil {
		c.History.Removed(removed)
		c.Report.Removed(ctx, v, removed)
	}
	return err
}

func deletingDrains(state *ledger.State, group string) []ledger.Drain {
	if state.Drains == nil {
		return nil
	}
	return slices.DeleteFunc(state.Drains.InGroup(group), func(d ledger.Drain) bool { return d.Phase != ledger.Deleting })
}
