package disrupt

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// admit starts as many drains as the slots allow. The replaced nodes' pods are
// already placed in the world; those of the unneeded nodes are not.
func (p *planner) admit(replaced, unneeded []*candidate) {
	if !p.mayAdmit() {
		return
	}
	for _, c := range unneeded {
		p.world.CloseNode(c.index)
	}
	for i, kept := range p.keptForDrain {
		if kept {
			p.world.CloseNode(i)
		}
	}
	p.minimums.zones = newZoneRemovals(p.view) // Without the waves: from here on, only drains count.
	ready := map[string][]batch{}
	whole, _ := batches(p.eligible(slices.Concat(replaced, unneeded)))
	for _, b := range whole {
		name := b[0].Group.Shard
		ready[name] = append(ready[name], b)
	}
	slots := newSlots(p.view, p.options.ScaleDown)
	for name, all := range ready {
		slots.queue[name] = ledger.Waiter{
			Since: cmp.Or(p.view.Drains().Waiting[name].Since, p.view.Now),
			Busy:  !slices.ContainsFunc(all, func(b batch) bool { return !b.busy() }),
		}
	}
	for _, name := range slots.longestWaitingFirst() {
		if len(ready[name]) > 0 {
			p.admitShard(name, ready[name], slots)
		}
	}
}

func (p *planner) mayAdmit() bool {
	return p.view.Halted == "" && p.view.Shared.Drains != nil && !p.requeueIfAhead(p.view.Drains().QuietUntil)
}

// admitShard starts a shard's drains, best first. It leaves the shard in the queue only if it was denied a slot, and at
// the back if it also got one.
func (p *planner) admitShard(name string, ready []batch, slots *slots) {
	waiter := slots.queue[name]
	var deniedBusy, deniedEmpty bool
	var denied batch
	for _, b := range ready {
		if p.checkBudget(b.disruptions()).Reason != reason.None {
			continue
		}
		if deniedEmpty || deniedBusy && b.busy() {
			b.markNotAdmitted(reason.NoSlot)
			continue
		}
		start := p.world.Checkpoint()
		switch {
		case !p.minimums.zones.allowNow(b[0].Node):
			b.markNotAdmitted(reason.OtherZones)
		case b.storedSize() > maxMoves:
			b.markNotAdmitted(reason.TooLarge)
		case !p.placeBatch(b):
			b.markNotAdmitted(reason.OtherDrains)
			p.world.Rollback(start)
		case !slots.available(name, b):
			p.world.Rollback(start)
			b.markNotAdmitted(reason.NoSlot)
			denied = b
			deniedBusy = true
			deniedEmpty = !b.busy()
		case !p.risk.canStart(b, p.admittedNodes, p.drainingPods):
			b.markNotAdmitted(reason.OtherDrains)
			p.world.Rollback(start)
		default:
			waiter.Since = p.view.Now
			p.budgets.Take(b.disruptions()...)
			for _, c := range b {
				slots.take(name, c)
				p.startDrain(c)
			}
		}
	}
	delete(slots.queue, name)
	if deniedBusy {
		waiter = slots.waiting(denied, waiter.Since)
		slots.queue[name] = waiter
		p.decision.Waiting[name] = &waiter
	}
}

func (b batch) markNotAdmitted(why reason.Reason) {
	for _, c := range b {
		c.notAdmitted = why
	}
}

// placeBatch checks a batch against the drains admitted so far, and leaves its pods placed.
func (p *planner) placeBatch(b batch) bool {
	var evicted []*simulator.Pod
	for _, c := range b {
		evicted = append(evicted, c.Evicted()...)
	}
	if !p.pdbs.allow(evicted) {
		return false
	}
	for _, c := range b {
		planned := map[*simulator.Pod]int{}
		for i, pod := range c.Moved {
			planned[pod] = c.destinations[i]
			if c.ReplaceFor != "" {
				// Its replacement may have placed it on a node that is kept for a drain, so it has to be placed again.
				p.world.Unplace(pod, c.destinations[i])
				p.world.Place(pod, c.index)
			}
		}
		to, unplaced := simulateRemoval(p.world, c, preferring(p.world, planned))
		if unplaced != nil || p.keptForDrain[c.index] {
			return false
		}
		c.destinations = to
	}
	return true
}

func (p *planner) startDrain(c *candidate) {
	p.pdbs.charge(c.Evicted())
	p.admittedNodes = append(p.admittedNodes, c.index)
	p.drainingPods = append(p.drainingPods, c.Moved...)
	p.minimums.zones.remove(c.Node)
	drain := ledger.Drain{
		Node: c.Name, Instance: c.ProviderID, Group: c.Group.ID, Reason: reasonFor(c), Busy: c.busy(),
		Started: p.view.Now, Deadline: p.view.Now.Add(ledger.DrainDeadline), Replicas: map[types.UID]int{},
	}
	for i, pod := range c.Moved {
		drain.Moves = append(drain.Moves, ledger.Move{Pod: pod.UID, To: p.view.Nodes[c.destinations[i]].Name})
		if owner := pod.Traits.Owner.UID; owner != "" {
			drain.Replicas[owner] = p.view.Owner(owner).Count
		}
	}
	p.decision.Admit = append(p.decision.Admit, drain)
}

func reasonFor(c *candidate) ledger.Reason {
	switch {
	case c.ReplaceFor != "":
		return c.ReplaceFor
	case c.Proposal != nil:
		return c.Proposal.Reason()
	case c.Group.HalfBuilt:
		return ledger.HalfBuilt
	case c.State == view.Unready:
		return ledger.Unready
	case c.busy():
		return ledger.Underutilized
	}
	return ledger.Empty
}
