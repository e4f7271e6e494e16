package scaledown

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// batch is nodes that go together or not at all: one node, or the whole of an all-or-nothing group.
type batch []*candidate

func (b batch) busy() bool { return slices.ContainsFunc(b, (*candidate).busy) }

// batches keeps the order, and drops all-or-nothing groups that are not there whole.
func batches(candidates []*candidate) []batch {
	var all []batch
	position := map[*view.Group]int{}
	for _, c := range candidates {
		if i, begun := position[c.Group]; begun && c.Group.AllOrNothing {
			all[i] = append(all[i], c)
		} else {
			position[c.Group], all = len(all), append(all, batch{c})
		}
	}
	return slices.DeleteFunc(all, func(b batch) bool { return b[0].Group.AllOrNothing && len(b) < b[0].Group.Wanted })
}

// admit starts as many drains as the slots allow. The leaving nodes' pods are
// already placed in the world; those of the unneeded nodes are not.
func (p *planner) admit(leaving, unneeded []*candidate) {
	if p.Halted != "" || p.Shared.Drains == nil || p.resting(p.Drains().QuietUntil) {
		return
	}
	for _, c := range unneeded {
		p.world.Close(c.index)
	}
	for i := range p.Nodes {
		if p.promised[i] {
			p.world.Close(i)
		}
	}
	slots := newSlots(p.View, p.options.ScaleDown)
	ready := map[string][]batch{}
	for _, b := range batches(slices.DeleteFunc(slices.Concat(leaving, unneeded), func(c *candidate) bool { return !p.ripe(c) })) {
		name := b[0].Group.Shard
		ready[name] = append(ready[name], b)
		waiter, waited := p.Drains().Waiting[name]
		if !waited {
			waiter.Since = p.Now
		}
		waiter.Busy = !slices.ContainsFunc(ready[name], func(b batch) bool { return !b.busy() })
		slots.queue[name] = waiter
	}
	for _, name := range slots.inLine() {
		if len(ready[name]) > 0 {
			p.admitShard(name, ready[name], slots)
		}
	}
}

func (p *planner) admitShard(name string, ready []batch, slots *slots) {
	waiter, admitted := slots.queue[name], len(p.decision.Admit)
	var deniedBusy, deniedEmpty bool
	for _, b := range ready {
		if deniedEmpty || deniedBusy && b.busy() {
			continue
		}
		start := p.world.Mark()
		switch {
		case !p.feasible(b):
		case !slots.available(name, b.busy()):
			deniedBusy, deniedEmpty = true, !b.busy()
		default:
			for _, c := range b {
				slots.take(name, c)
				p.begin(c)
			}
			continue
		}
		p.world.Rollback(start)
	}
	delete(slots.queue, name)
	if deniedBusy {
		if waiter.Busy = !deniedEmpty; len(p.decision.Admit) > admitted {
			waiter.Since = p.Now
		}
		slots.queue[name], p.decision.Waiting[name] = waiter, &waiter
	}
}

// ripe says whether one of our nodes has waited for everything that it must.
func (p *planner) ripe(c *candidate) bool {
	g, timers := c.Group, &c.Group.Record.Timers
	if !g.Held || g.Sluggish || len(c.Awaited) > 0 ||
		p.resting(g.Record.QuietUntil, timers.LastFailedRemoval.Add(p.options.DelayAfterFailure)) {
		return false
	}
	if g.Mode == shard.Evacuate {
		return true
	}
	wait := g.Options.ScaleDownUnneededTime.Value
	if c.State == view.Unready {
		wait = g.Options.ScaleDownUnreadyTime.Value
	}
	return p.Shared.Unstarted(g.ID) == 0 &&
		!p.resting(c.since.Add(wait), timers.LastAdd.Add(g.Options.ScaleDownDelayAfterAdd.Value), p.lastDelete(g).Add(p.options.DelayAfterDelete))
}

func (p *planner) lastDelete(g *view.Group) time.Time {
	if p.options.DelayAfterDelete == 0 {
		return time.Time{}
	}
	last := g.Record.Timers.LastDelete
	for _, other := range p.Groups {
		if deleted := other.Record.Timers.LastDelete; !p.options.DelayPerGroup && deleted.After(last) {
			last = deleted
		}
	}
	return last
}

// resting says whether one of the times is still ahead.
func (p *planner) resting(until ...time.Time) bool {
	last := slices.MaxFunc(until, time.Time.Compare)
	p.wakeAt(last)
	return p.Now.Before(last)
}

// feasible checks a batch against the drains admitted so far, and leaves its pods placed.
func (p *planner) feasible(b batch) bool {
	var evicted []*simulator.Pod
	for _, c := range b {
		evicted = append(evicted, c.Evicted()...)
		if p.promised[c.index] {
			return false
		}
		if c.Group.Mode == shard.Evacuate {
			if slices.ContainsFunc(c.to, func(node int) bool { return p.promised[node] }) {
				return false
			}
			continue
		}
		planned := map[*simulator.Pod]int{}
		for i, pod := range c.Moved {
			planned[pod] = c.to[i]
		}
		to, homeless := p.move(c.index, c.Moved, p.preferring(planned))
		if homeless != nil {
			return false
		}
		c.to = to
	}
	return p.budgets.allow(evicted)
}

func (p *planner) begin(c *candidate) {
	p.budgets.claim(c.Evicted())
	drain := ledger.Drain{
		Node: c.Name, Instance: c.ProviderID, Group: c.Group.ID, Reason: reasonFor(c), Busy: c.busy(),
		Started: p.Now, Deadline: p.Now.Add(ledger.Patience), Replicas: map[types.UID]int{},
	}
	for i, pod := range c.Moved {
		drain.Moves = append(drain.Moves, ledger.Move{Pod: pod.UID, To: p.Nodes[c.to[i]].Name})
		if owner := pod.Traits.Owner.UID; owner != "" {
			drain.Replicas[owner] = p.Owners()[owner].Count
		}
	}
	p.decision.Admit = append(p.decision.Admit, drain)
}

func reasonFor(c *candidate) ledger.Reason {
	switch {
	case c.Group.Mode == shard.Evacuate:
		return ledger.Evacuated
	case c.State == view.Unready:
		return ledger.Unready
	case c.busy():
		return ledger.Underutilized
	}
	return ledger.Empty
}
