// Package drain empties a node: it waits for the taint, checks that the plan still holds, and evicts the pods.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// liveReadInterval is the pause between live reads of the node.
const liveReadInterval = 500 * time.Millisecond

// Options are the settings that the controller reads.
type Options struct {
	Eviction config.Eviction
	// MaxDrains is how many nodes may have their pods evicted at once.
	MaxDrains int
}

// Controller takes one drain through its phases, except Deleting, which is the node group controller's.
// A successor starts the waits again, which is always safe.
type Controller struct {
	// Drain need only identify the stored entry at first, and then follows it.
	Drain   ledger.Drain
	Client  kubernetes.Interface
	Store   *ledger.Store
	Views   access.Views
	Nodes   access.NodeReader
	Report  *report.Reporter
	Options Options
	// Planner returns one with the present settings.
	Planner func() plan.Planner

	began time.Time
	// These are when the wait that each names began, or zero.
	taintedSince, refusedSince, emptySince, failingSince time.Time
	// lastEnding is when a pod was last evicted, or seen to be ending.
	lastEnding time.Time
	blockage   blockage
	// daemons is the DaemonSet pods that were evicted, and nil before that was tried.
	daemons []*simulator.Pod
}

// Reconcile moves the deadline or makes one step. If steps keep failing it gives the drain up, and its slot.
func (c *Controller) Reconcile(ctx context.Context) (requeueAfter time.Duration, err error) {
	drains := c.Store.State().Drains
	if drains == nil || drains.Find(c.Drain) == nil {
		return access.PollInterval, nil // The entry may be back before its shard notices.
	}
	c.Drain = *drains.Find(c.Drain)
	if c.began.IsZero() {
		c.began, c.lastEnding = time.Now(), time.Now()
	}
	if c.Drain.Phase.Cancellable() && time.Until(c.Drain.Deadline) < ledger.DrainDeadline/2 {
		return 0, c.advance(ctx, (*ledger.Drains).ExtendDeadline)
	}
	// A panic counts as a failed step.
	pause, err := recovery.Get(func() (time.Duration, error) { return c.step(ctx) })
	if err == nil || ctx.Err() != nil {
		c.failingSince = time.Time{}
		return pause, nil
	}
	c.failingSince = cmp.Or(c.failingSince, time.Now())
	if c.Drain.Phase.Cancellable() && time.Since(c.failingSince) > ledger.DrainDeadline {
		err = errors.Join(err, c.fail(ctx, err))
	}
	return 0, err
}

// step does what can be done now, and returns how long to wait before the next.
func (c *Controller) step(ctx context.Context) (time.Duration, error) {
	ctx, stop := context.WithTimeout(ctx, access.ReadTimeout)
	defer stop()
	switch c.Drain.Phase {
	case ledger.Tainting:
		return c.awaitTaint(ctx)
	case ledger.Evicting:
		return c.evict(ctx)
	case ledger.Deleted:
		// Only the entry tells the budgets why a Node that lingers has gone.
		v := c.Views.Recent()
		if rescheduled(v, c.Drain) && !budget.NewGate(v).Counts(c.Drain.Node) || v.Now.After(c.Drain.Deadline) {
			failure := c.Planner().CheckHeadroom(v, c.Drain)
			return access.PollInterval, c.end(ctx, (*ledger.Drains).Finish, v, failure, func() {})
		}
	case ledger.Deleting: // The node group controller moves it on.
	}
	return access.PollInterval, nil
}

// awaitTaint gives the scheduler time to notice the taint, then checks that the plan still holds.
func (c *Controller) awaitTaint(ctx context.Context) (time.Duration, error) {
	v := c.Views.Recent()
	if v.Node(c.Drain.Node) == nil {
		return access.PollInterval, c.cancel(ctx, errNodeGone)
	}
	if err := overBudget(v, c.Drain); err != nil {
		return access.PollInterval, c.cancel(ctx, err)
	}
	if !taintsSet(v, c.Drain) {
		c.taintedSince = time.Time{}
		if time.Since(c.began) > ledger.DrainDeadline {
			return access.PollInterval, c.fail(ctx, errors.New("its taints could not be set"))
		}
		return access.PollInterval, nil
	}
	if c.taintedSince.IsZero() {
		c.taintedSince = time.Now()
	}
	if left := c.Options.Eviction.DelayAfterTaint - time.Since(c.taintedSince); left > 0 {
		return min(left, access.BusyInterval), nil
	}
	// A group that goes as a whole may have more nodes than there are slots.
	if c.Drain.Busy && v.Drains().BusyAhead(c.Drain) >= max(1, c.Options.MaxDrains) {
		return access.PollInterval, nil
	}
	live, err := c.Nodes.Read(ctx, c.Drain)
	if err != nil {
		return 0, err
	}
	if err := revalidate(live, c.Drain); err != nil {
		return access.PollInterval, c.cancel(ctx, err)
	}
	return 0, c.advance(ctx, (*ledger.Drains).StartEviction)
}

// taintsSet says whether the taints are there that keep evicted pods from being scheduled where they must not.
func taintsSet(v *view.View, drain ledger.Drain) bool {
	node := v.Node(drain.Node)
	return view.HasTaint(node.Taints, view.DrainTaint) && (!drain.Busy || v.ReplacedNodesTainted(node))
}

var errNodeGone = errors.New("the node is gone")

// revalidate returns what the plan did not foresee, such as a pod that was bound just before the taint.
func revalidate(live access.LiveNode, drain ledger.Drain) error {
	switch {
	case live.Node == nil && (live.NameReused || !drain.DeletesNode):
		return errNodeGone
	case live.Node != nil && !view.HasTaint(live.Node.Spec.Taints, view.DrainTaint):
		return errors.New("its taint was removed")
	case live.Node != nil && drainrule.Disabled(simulator.NewNode(live.Node)):
		return access.ErrDisabled
	case live.DuplicateProviderID:
		return access.ErrDuplicateProviderID
	case live.Blocker != nil:
		return live.Blocker
	}
	present := slices.Concat(live.Moved, live.Surged, live.Ending)
	if !drain.Busy {
		present = append(present, live.Returned...) // They replace nothing, and would come back after each eviction.
	}
	for _, pod := range present {
		if !pod.Terminating() && !drain.Plans(pod.UID) {
			return fmt.Errorf("pod %s/%s arrived after the plan", pod.Namespace(), pod.Name)
		}
	}
	return nil
}

// rescheduled says whether the controllers have made up for the evicted pods, and the scheduler has placed the new ones.
func rescheduled(v *view.View, drain ledger.Drain) bool {
	if node := v.Node(drain.Node); node != nil && slices.ContainsFunc(node.Pods, func(pod *simulator.Pod) bool {
		return !pod.Terminating() && drain.Plans(pod.UID)
	}) {
		return false // The view is from before the evictions.
	}
	for owner, replicas := range drain.Replicas {
		pods := v.Owner(owner)
		if pods.Count < v.ExpectedReplicas(owner, replicas) || drain.MayReplace(owner, pods.NewestPending) {
			return false
		}
	}
	return true
}

// advance stores a transition that keeps the entry.
func (c *Controller) advance(ctx context.Context, transition func(*ledger.Drains, ledger.Drain, time.Time) bool) error {
	return c.Store.UpdateExistingDrains(ctx, func(drains *ledger.Drains) { transition(drains, c.Drain, time.Now()) })
}

// ending is a transition that removes the entry.
type ending func(*ledger.Drains, ledger.Drain, ledger.Watermarks) bool

// end calls announce if it was we who ended the drain. The failure may be nil.
func (c *Controller) end(ctx context.Context, transition ending, v *view.View, failure error, announce func()) error {
	ended := false
	// This very write cancels ctx, if the watch delivers it before the answer comes. So only the next attempt heeds ctx.
	err := c.Store.UpdateExistingDrains(context.WithoutCancel(ctx), func(drains *ledger.Drains) {
		ended = ctx.Err() == nil && transition(drains, c.Drain, v.Position.Changed)
		if ended {
			disrupt.ReviewDrain(drains, c.Drain, v, failure)
		}
	})
	if err == nil && ended {
		announce()
	}
	return err
}

// cancel ends a drain that has done no harm yet. The taint controller then lifts its taint.
func (c *Controller) cancel(ctx context.Context, why error) error {
	v := c.Views.Latest()
	return c.end(ctx, (*ledger.Drains).Cancel, v, nil, func() { c.Report.DrainCancelled(ctx, c.Drain, why.Error()) })
}

// fail also pauses scale-down in the group, so that the same pods are not disturbed again at once.
// A record that cannot be written does not keep the drain alive.
func (c *Controller) fail(ctx context.Context, why error) error {
	err := c.Store.UpdateRecord(ctx, c.Drain.Group, func(state *ledger.State, record *ledger.Record) error {
		if state.Records[c.Drain.Group] == nil {
			return ledger.ErrOutdated
		}
		record.Timers.LastFailedRemoval = time.Now()
		return nil
	})
	v := c.Views.Latest()
	announce := func() { c.Report.RemovalFailed(ctx, c.Drain.Node, why.Error()) }
	return errors.Join(err, c.end(ctx, (*ledger.Drains).Fail, v, why, announce))
}
