package disrupt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// orderTimeout is ample for scale-up to order a wave's room, if it can.
const orderTimeout = 10 * time.Second

// Evacuees returns the pods that evacuations are about to move, which are
// demand for scale-up. Each stops counting when it is evicted, so that it and
// its replacement are never both bought for. Of a node that cannot go, only the pods
// that keep it count: room for the others would stand empty. A node whose room
// has failed to come before counts only if all its pods can get room now.
func Evacuees(v *view.View, o drainrule.Options, limits view.Limits) []*simulator.Pod {
	var names, deferred []string
	for _, evacuation := range v.Drains().Evacuations {
		names = append(names, evacuation.Wave...)
		deferred = append(deferred, evacuation.Deferred...)
	}
	for _, drain := range v.Drains().Entries {
		if drain.Reason == ledger.Evacuated {
			names = append(names, drain.Node)
		}
	}
	slices.Sort(names)
	rules := drainrule.Rules{Options: o, Workloads: v.Workloads, Now: v.Now}
	var pods []*simulator.Pod
	destinations := newDestinationCheck(v, nil)
	for _, name := range slices.Compact(names) {
		i, exists := v.Cluster.Index(name)
		if !exists || !evacuated(&v.Nodes[i]) {
			continue
		}
		moved := rules.Classify(v.Nodes[i].Pods).Moved
		if v.Nodes[i].Drain == nil {
			if barred := destinations.barred(moved, i); len(barred) > 0 {
				moved = barred
			} else if slices.Contains(deferred, name) && !destinations.canBuyForAll(moved, limits) {
				continue
			}
		}
		pods = append(pods, moved...)
	}
	return pods
}

// evacuate reserves room for every shard's wave, brings the held shards'
// evacuations up to date, and returns those of their nodes that can go.
func (p *planner) evacuate() (inEvacuation []*candidate) {
	evacuating := map[string][]*view.Group{}
	for _, g := range p.view.Groups {
		if g.Mode == shard.Evacuate || g.Evacuation != "" {
			evacuating[g.Shard] = append(evacuating[g.Shard], g)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(evacuating)) {
		if groups := evacuating[name]; groups[0].Held {
			inEvacuation = append(inEvacuation, p.advanceEvacuation(name, groups)...)
		} else {
			p.placeOtherWave(p.view.Drains().Evacuations[name])
		}
	}
	p.keepRepinned()
	return inEvacuation
}

// keepRepinned keeps groups that were re-pinned away in our entries until their
// new holder takes them out, so that their evacuation taint is never lifted in between.
func (p *planner) keepRepinned() {
	for _, g := range p.view.Groups {
		next, ours := p.decision.Evacuations[g.Evacuation]
		if !ours || g.Held {
			continue
		}
		if next == nil {
			next = new(p.view.Drains().Evacuations[g.Evacuation])
			next.Groups = nil
			p.decision.Evacuations[g.Evacuation] = next
		}
		next.Groups = append(next.Groups, g.ID)
	}
}

// placeOtherWave places another holder's wave, so that we leave its room alone.
func (p *planner) placeOtherWave(evacuation ledger.Evacuation) {
	var wave []*candidate
	for _, name := range evacuation.Wave {
		i, exists := p.view.Cluster.Index(name)
		if exists && evacuated(&p.view.Nodes[i]) && p.view.Nodes[i].State != view.Removing {
			if c, keep := p.evaluate(i); keep.Reason == reason.None {
				p.minimums.remove(c.Node)
				wave = append(wave, c)
			}
		}
	}
	p.placeWave(wave, evacuation.WaitingSince)
}

// evacuated says whether the node exists and its group is being evacuated.
func evacuated(node *view.Node) bool {
	return node != nil && node.Group != nil && node.Group.Mode == shard.Evacuate
}

// placeWave moves a wave's pods, and sorts its nodes by whether all of theirs found
// room. Pods of the waiting nodes keep what is left, while the rest is on its way.
func (p *planner) placeWave(wave []*candidate, waitingSince time.Time) (placed, waiting []*candidate) {
	for _, c := range wave {
		p.movingPods = append(p.movingPods, c.Moved...)
	}
	// Scale-up packs with more care, and buys nothing for pods that it can arrange.
	arranged := sync.OnceValue(func() nodeFinder { return preferring(p.world, scaleup.Arrange(p.view, p.movingPods)) })
	for _, c := range wave {
		to, unplaced := movePods(p.world, c.index, c.Moved, p.world.FirstFit)
		if unplaced != nil {
			to, unplaced = movePods(p.world, c.index, c.Moved, arranged())
		}
		// Pods that fit only once their Node is deleted are down until then, so buying comes first.
		if unplaced != nil && p.noRoomOrdered(waitingSince) {
			to, unplaced = simulateRemoval(p.world, c, p.world.FirstFit)
		}
		if unplaced != nil {
			waiting = append(waiting, c)
		} else {
			c.destinations = to
			placed = append(placed, c)
			p.markDestinations(to)
		}
	}
	for _, c := range waiting {
		for pod := range slices.Chunk(c.Moved, 1) {
			to, _ := movePods(p.world, c.index, pod, p.world.FirstFit)
			p.markDestinations(to)
		}
	}
	return placed, waiting
}

// noRoomOrdered says whether a wave has waited long enough to conclude that no room will be bought for it.
func (p *planner) noRoomOrdered(waitingSince time.Time) bool {
	return !waitingSince.IsZero() && !p.anyUpcoming() && !p.requeueIfAhead(waitingSince.Add(orderTimeout))
}

func (p *planner) anyUpcoming() bool {
	return slices.ContainsFunc(p.view.Groups, func(g *view.Group) bool { return g.Upcoming > 0 })
}

// advanceEvacuation takes a held shard's evacuation one step on.
func (p *planner) advanceEvacuation(name string, groups []*view.Group) (inEvacuation []*candidate) {
	before := p.storedEvacuation(name, groups)
	next := &ledger.Evacuation{Started: before.Started, Tainted: before.Tainted, Deferred: before.Deferred}
	for _, g := range groups {
		next.Groups = append(next.Groups, g.ID)
	}
	paused := !slices.ContainsFunc(groups, func(g *view.Group) bool { return g.Mode == shard.Evacuate })
	e := evacuationUpdate{planner: p, view: p.view, before: before, next: next, paused: paused}
	wave := e.chooseWave(groups)
	placed, waiting := p.placeWave(wave, before.WaitingSince)
	next.Wave = namesOf(wave)
	for _, c := range placed {
		switch {
		case p.decision.Kept[c.Name].Reason != reason.None:
		case e.atRisk(c):
			waiting = append(waiting, c)
		default:
			inEvacuation = append(inEvacuation, c)
		}
	}

	// The groups are tainted once there is proof of room elsewhere, or no need for any,
	// and before pods that another shard evacuates could land here.
	evicting := slices.ContainsFunc(p.view.Drains().Entries, func(d ledger.Drain) bool {
		return d.Reason == ledger.Evacuated && d.Busy
	})
	switch {
	case e.paused:
	case evicting || batch(inEvacuation).busy() || len(waiting) == 0 && !e.lacksRoom:
		next.Tainted = true
	case len(waiting) > 0 || next.Tainted:
		next.WaitingSince = cmp.Or(before.WaitingSince, p.view.Now)
		e.awaitRoom(namesOf(waiting), groups[0].Options.MaxNodeProvisionTime.Value)
	}
	next.Progress = e.progress()
	p.decision.Evacuations[name] = next
	if len(next.Untainted) > 0 || p.untaintedElsewhere(name) {
		// Evicted pods would take the room that a pending pod is waiting for, and have to move again.
		return slices.DeleteFunc(inEvacuation, (*candidate).busy)
	}
	return inEvacuation
}

func (p *planner) untaintedElsewhere(shard string) bool {
	for name, evacuation := range p.view.Drains().Evacuations {
		if name != shard && len(evacuation.Untainted) > 0 {
			return true
		}
	}
	return false
}

// atRisk says whether a node's pods might not get to the room that they have. Unless
// nodes are on their way that could change that, it is blocked and others go first.
func (e *evacuationUpdate) atRisk(c *candidate) bool {
	blocker := e.planner.risk.mayStrand(c)
	if blocker != nil && !e.planner.anyUpcoming() {
		e.keep(c, Keep{Reason: reason.NoDestination, Blocker: blocker})
		if !slices.Contains(e.next.Deferred, c.Name) {
			e.next.Deferred = append(slices.Clip(e.next.Deferred), c.Name)
		}
	}
	return blocker != nil
}

func namesOf(candidates []*candidate) (all []string) {
	for _, c := range candidates {
		all = append(all, c.Name)
	}
	return all
}

// storedEvacuation returns the evacuation so far, under whichever shard it was begun. If any
// of the groups was tainted, all are. A finished evacuation says nothing about new groups.
func (p *planner) storedEvacuation(name string, groups []*view.Group) ledger.Evacuation {
	joining := slices.ContainsFunc(groups, func(g *view.Group) bool { return g.Evacuation == "" })
	var found *ledger.Evacuation
	tainted := false
	for _, g := range groups {
		earlier, begun := p.view.Drains().Evacuations[g.Evacuation]
		if !begun || joining && earlier.Progress.Left == 0 {
			continue
		}
		tainted = tainted || earlier.Tainted
		if found == nil || g.Evacuation == name {
			found = &earlier
		}
	}
	if found == nil {
		return ledger.Evacuation{Started: p.view.Now}
	}
	found.Tainted = tainted
	return *found
}

// awaitRoom lifts the evacuation taint when room has failed to come, so that pods can use
// the old nodes again, and lets other nodes have their turn.
func (e *evacuationUpdate) awaitRoom(waiting []string, timeout time.Duration) {
	next := e.next
	if !e.planner.requeueIfAhead(next.WaitingSince.Add(timeout)) {
		next.Deferred = append(slices.DeleteFunc(slices.Clone(next.Deferred), func(name string) bool {
			return slices.Contains(waiting, name) || e.view.Node(name) == nil
		}), waiting...)
		next.Tainted = false
		next.Wave = nil
		next.WaitingSince = e.view.Now
	}
	noRoomOrdered := e.planner.noRoomOrdered(next.WaitingSince)
	for _, name := range waiting {
		switch {
		case e.planner.decision.Kept[name].Reason != reason.None:
		case slices.Contains(next.Deferred, name):
			e.block(name, fmt.Sprintf("room for its pods did not come within %s", timeout))
		case noRoomOrdered:
			e.block(name, "no room for its pods is on order, and their events say why")
		}
	}
}
