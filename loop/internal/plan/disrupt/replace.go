package disrupt

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// orderTimeout is ample for scale-up to order a replacement's room, if it can.
const orderTimeout = 10 * time.Second

// replace keeps room for every shard's replacements, in the same order in every replica. For the held shards it
// asks the sources, which bring theirs up to date. It returns the nodes whose room is there.
//
// A mandatory source chooses nodes of its own shard, places their pods, and appends a ledger.Replacement to the decision, in every
// plan. The others are stored once, by startProposal or roll, and followed here.
func (p *planner) replace() (ready []*candidate) {
	shards := map[string][]*view.Group{}
	for _, g := range p.view.Groups {
		shards[g.Shard] = append(shards[g.Shard], g)
	}
	names := slices.Sorted(maps.Keys(shards))
	ready = p.replaceInterrupted()
	for _, name := range names {
		if groups := shards[name]; groups[0].Held {
			ready = append(ready, p.evacuate(name, groups)...)
		} else {
			p.placeMandatory(name)
		}
	}
	p.placeInterruptedPods()
	p.keepRepinned()
	p.closeProposed()
	for _, name := range names {
		for _, r := range p.view.Drains().Replacements[name] {
			if r.Reason.Consolidates() {
				ready = append(ready, p.followConsolidation(r, shards[name][0])...)
			}
		}
	}
	return append(ready, p.followRolls()...)
}

func (p *planner) addReplacements(shard string, added ...ledger.Replacement) {
	p.decision.Replacements[shard] = append(p.decision.Replacements[shard], added...)
}

// placeMandatory places the mandatory replacements of another holder's shard, so that we leave their room alone.
func (p *planner) placeMandatory(shard string) {
	for _, r := range p.view.Drains().Replacements[shard] {
		if !r.Reason.Mandatory() {
			continue
		}
		// A group that has moved to another shard is placed with that.
		nodes := slices.DeleteFunc(p.remainingNodes(r), func(c *candidate) bool { return c.Group.Shard != shard })
		for _, c := range nodes {
			p.minimums.remove(c.Node)
		}
		p.placeReplacement(nodes, r.WaitingSince)
	}
}

// remainingNodes returns the nodes of a stored replacement that have yet to go, and can.
func (p *planner) remainingNodes(r ledger.Replacement) (nodes []*candidate) {
	for _, name := range r.Nodes {
		i, exists := p.view.Cluster.Index(name)
		if !exists || r.Reason == "" || p.view.Nodes[i].ReplaceFor != r.Reason || p.view.Nodes[i].State == view.Removing {
			continue
		}
		if c, keep := p.evaluate(i); keep.Reason == reason.None {
			slices.SortStableFunc(c.Moved, simulator.LargerFirst) // The drain evicts in this order, and the plan packs in it.
			nodes = append(nodes, c)
		}
	}
	return nodes
}

// placeReplacement moves a replacement's pods, and sorts its nodes by whether all of theirs found
// room. Pods of the waiting nodes keep what is left, while the rest is on its way.
func (p *planner) placeReplacement(nodes []*candidate, waitingSince time.Time) (placed, waiting []*candidate) {
	for _, c := range nodes {
		p.movingPods = append(p.movingPods, c.Moved...)
	}
	// Scale-up packs with more care, and buys nothing for pods that it can arrange.
	arranged := sync.OnceValue(func() nodeFinder { return preferring(p.world, scaleup.Arrange(p.view, p.movingPods)) })
	for _, c := range nodes {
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
		p.moveWhatFits(c.index, c.Moved)
	}
	return placed, waiting
}

// moveWhatFits moves as many of a node's pods as have room.
func (p *planner) moveWhatFits(from int, pods []*simulator.Pod) {
	for pod := range slices.Chunk(pods, 1) {
		to, _ := movePods(p.world, from, pod, p.world.FirstFit)
		p.markDestinations(to)
	}
}

// noRoomOrdered says whether a replacement has waited long enough to conclude that no room will be bought for it.
func (p *planner) noRoomOrdered(waitingSince time.Time) bool {
	return !waitingSince.IsZero() && !anyUpcoming(p.view.Groups) && !p.requeueIfAhead(waitingSince.Add(orderTimeout))
}

func anyUpcoming(groups []*view.Group) bool {
	return slices.ContainsFunc(groups, func(g *view.Group) bool { return g.Upcoming > 0 })
}

func namesOf(candidates []*candidate) (all []string) {
	for _, c := range candidates {
		all = append(all, c.Name)
	}
	return all
}
