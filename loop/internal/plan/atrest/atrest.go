// Package atrest runs the planners on a copy of a cluster until they have nothing more to do.
//
// It decides nothing itself. It stores each decision as a replica would, and plays the parts of the others: the providers
// deliver at once (nodes.go), drains finish at once, and the scheduler's model binds the pods (scheduler.go). When the
// planners wait for a timer, the clock skips to its end. The same input gives the same result, and is not changed.
package atrest

import (
	"context"
	"errors"
	"math"
	"reflect"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// DefaultMaxSteps is three times what a cluster of 5,000 nodes takes to come to rest.
	DefaultMaxSteps = 1000
	// maxIdleSteps is how many steps in a row may pass without a node coming or going before that counts as rest.
	// An evacuation whose room cannot be bought has a timer running for ever.
	maxIdleSteps = 50
	// nodesPerSlot raises the parallelism of a large cluster's removals, or each node would take a step of its own.
	// Beyond maxSlots, checking the drains against each other costs more than the steps that it saves.
	nodesPerSlot, maxSlots = 25, 50
)

// Result is where a run has ended.
type Result struct {
	// AtRest is false if the run was stopped at its limit.
	AtRest bool
	Steps  int
	// Changes is in the order in which they happened.
	Changes []Change
	// View is the cluster at the end, and Last the scale-down plan for it.
	View *view.View
	Last plan.ScaleDown
	// Gangs is the last step's decision for them.
	Gangs reserve.Decision
	// Planner is the one that was run, whose headroom is that of the start.
	Planner plan.Planner
}

// Change is the purchase of some nodes of a group, or the removal of one.
type Change struct {
	Step  int
	Group string
	Nodes []string
	// Purchase is nil for a removal, and for nodes that were Upcoming when the run began.
	Purchase *scaleup.Purchase
	Upcoming bool
	// Reason and Evictions are for a removal. The Reason is empty if the node was on its way out without a drain.
	Reason    ledger.Reason
	Evictions int
}

// run is the cluster and the shared state between two steps.
type run struct {
	planner plan.Planner
	memory  plan.Memory
	// in has a Shared of its own, whose objects are replaced and never changed, since views keep them.
	in      view.Inputs
	cluster *simulator.Cluster
	now     time.Time
	// v is the view of all the above.
	v *view.View

	// searched means that the proposals are for the nodes as they are.
	searched bool
	// launched numbers the new nodes, and nextScored is where the scheduler's next window begins.
	launched, nextScored int
	result               Result
}

// Run takes at most maxSteps steps, each of which is one pass of each planner. All groups must be held.
// Demand stays as it is at the start, headroom windows too. The context can only end the run, with its error.
func Run(ctx context.Context, planner plan.Planner, in view.Inputs, now time.Time, maxSteps int) (Result, error) {
	if in.Shared.Orders == nil || in.Shared.Drains == nil {
		return Result{}, errors.New("the shared state lacks its orders or its drains")
	}
	planner.Headroom = headroom.FrozenAt(planner.Headroom, now)
	if slots := &planner.Options.ScaleDown; slots.MaxDrains > 0 {
		least := min(len(in.Cluster.Nodes)/nodesPerSlot, maxSlots)
		slots.MaxDrains, slots.MaxRemovals = max(slots.MaxDrains, least), max(slots.MaxRemovals, least)
	}
	r := &run{planner: planner, in: in, cluster: in.Cluster.Edit(), now: now}
	r.refresh()
	r.finishWhatIsInFlight()
	for lastChange := 0; !r.result.AtRest && r.result.Steps < maxSteps; {
		r.result.Steps++
		changes := len(r.result.Changes)
		more, err := r.step()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return Result{}, err
		}
		if len(r.result.Changes) > changes {
			lastChange = r.result.Steps
		}
		r.result.AtRest = !more || r.result.Steps-lastChange >= maxIdleSteps
	}
	r.result.View, r.result.Last = r.v, planner.ScaleDown(r.v)
	r.result.Planner = planner
	return r.result, nil
}

// step reports whether another may do something.
func (r *run) step() (more bool, err error) {
	r.advance(r.now.Add(time.Second)) // A replacement tells its new nodes by the second in which they were made.
	reserved := r.reserve()
	bound := r.scheduleGangs()
	nextUp, bought, err := r.scaleUp()
	if err != nil {
		return false, err
	}
	down, acted := r.scaleDown()
	if reserved || bound || bought || acted {
		r.searched = false
		return true, nil
	}
	next := plan.Earliest(nextUp, down.Next)
	// A search is dear, so there is none while the last one's proposals wait for their timers.
	if !r.searched && (next.IsZero() || len(r.v.Drains().Proposals) == 0) {
		r.searched = true
		if found := r.planner.Propose(r.v); found.Changes(r.v.Drains()) {
			r.editDrains(found.Store)
			r.refresh()
			return true, nil
		}
	}
	if next.IsZero() {
		next = r.nextExpiry(down)
		r.searched = next.IsZero()
	}
	if next.After(r.now) {
		r.advance(next)
		// A proposal that has waited and still does not start is left to the next search. So are nodes that a budget has kept until now.
		r.searched = r.searched && len(r.v.Drains().Proposals) == 0 && len(r.in.Live.Budgets) == 0
	}
	return !next.IsZero(), nil
}

// nextExpiry covers the timers that the planners leave to their periodic passes: the groups' back-off, and the time for which a
// pod keeps its node. A node's back-off is not among them, since what failed once here would fail again.
func (r *run) nextExpiry(down disrupt.Decision) (next time.Time) {
	for _, g := range r.v.Groups {
		if g.Record.Backoff.Active(r.now) {
			next = plan.Earliest(next, g.Record.Backoff.Until)
		}
	}
	for _, keep := range down.Kept {
		if keep.Blocker != nil {
			next = plan.Earliest(next, drainrule.NewOptions(r.planner.Options).BlockedUntil(keep.Blocker))
		}
	}
	return next
}

// reserve reports whether it bought anything. No request's pods are made here, so one that waits at the start is demand throughout.
func (r *run) reserve() (bought bool) {
	if r.v.Halted != "" {
		return false
	}
	decision := r.planner.Reserve(r.v, nil, math.MaxInt)
	r.result.Gangs = decision
	if !decision.Changes(r.v) {
		return false
	}
	r.editOrders(func(orders *ledger.Orders) { orders.Reservations = decision.Reservations })
	for _, purchase := range decision.Purchases {
		r.order(purchase)
		r.refresh()
	}
	r.refresh()
	return len(decision.Purchases) > 0
}

func (r *run) scaleUp() (next time.Time, bought bool, err error) {
	if r.v.Halted != "" {
		return time.Time{}, false, nil
	}
	const coordinator = true
	up := r.planner.ScaleUp(r.v, r.memory, coordinator)
	r.memory = up.Memory
	for id, backoffs := range up.ShapeBackoffs {
		r.editRecord(id, func(record *ledger.Record) { record.ShapeBackoffs = backoffs })
	}
	for _, purchase := range up.Purchases {
		if purchase.Group.Template != nil {
			r.order(purchase)
			bought = true
		}
	}
	if bought {
		r.refresh()
		r.schedule(nil)
	}
	return up.Next, bought, up.Panic
}

// scaleDown also carries out the drains that it admits.
func (r *run) scaleDown() (_ disrupt.Decision, acted bool) {
	decision, before := r.planner.ScaleDown(r.v).Decision, r.v.Drains()
	r.storeTimers(decision)
	r.editDrains(func(drains *ledger.Drains) { decision.Apply(r.v, drains) })
	r.refresh()
	after := r.v.Drains()
	acted = len(after.Entries) > 0 || !reflect.DeepEqual(before.Replacements, after.Replacements) ||
		!reflect.DeepEqual(before.Evacuations, after.Evacuations)
	if len(after.Entries) > 0 {
		r.finishDrains()
	}
	return decision, acted
}

func (r *run) storeTimers(decision disrupt.Decision) {
	for id, timers := range decision.Unneeded {
		if len(timers)+len(r.v.Group(id).Record.Timers.Unneeded) > 0 {
			r.editRecord(id, func(record *ledger.Record) { record.Timers.Unneeded = timers })
		}
	}
}

func (r *run) advance(to time.Time) {
	r.now = to.UTC()
	r.refresh()
}

func (r *run) refresh() {
	r.in.Cluster = r.cluster.Snapshot()
	r.v = view.Build(r.in, view.Options{Group: r.planner.Options.Group, Health: r.planner.Options.Health}, r.now)
}
