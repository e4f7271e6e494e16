package disrupt

import (
	"cmp"
	"math"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// maxConsolidated is the most nodes in one proposal.
	maxConsolidated = 20
	// maxToggled is how many nodes the local search tries to add to a set or to take out, and maxSweeps how often.
	maxToggled, maxSweeps = 32, 3
	// maxTopUps is how many pods' worth of room may be added to a purchase to allow for the scheduler.
	maxTopUps = 8
	// A moved pod must save leastPodSaving of what the partition's mean pod is worth, however low minSaving is.
	leastPodSaving = 0.02
	// quoteCost is the work of one estimate besides its pods, counted in pods moved.
	quoteCost = 100
	// rounding is the relative error below which two sums of prices are equal.
	rounding = 1e-9
)

// partitionSearch finds the nodes of one partition that are worth replacing.
//
// The dual prices of the linear programme for the partition's pods say what each pod is worth, and so what each node wastes. The search
// estimates the sets of the 1, 2, 3… most wasteful nodes, and improves the best by local search, adding or taking out one node at a time.
// An estimate packs the set's pods onto the other nodes, and asks scale-up for the cheapest new nodes for the rest.
// The whole set is closed before it is cut into proposals, so that no pod is planned onto a node that goes later.
// Each proposal is then simulated as the scheduler would have it, and gets more room until that works.
//
// An estimate costs time in proportion to its pods. The search ends early when its budget is spent.
type partitionSearch struct {
	planner   *planner
	world     *simulator.World
	partition partition
	quoter    scaleup.Quoter
	// headroom is the virtual pods that must still fit afterwards.
	headroom []*simulator.Pod
	// meanValue is what the mean pod is worth, and waste has the share of each node's price that its pods do not need.
	meanValue float64
	waste     map[*candidate]float64
	budget    int
}

// estimate is a set of nodes with the purchase that would replace them.
type estimate struct {
	nodes     []*candidate
	purchases []scaleup.Purchase
	// worthwhile means that it saves enough. The score is the saving, less a charge for each pod moved.
	worthwhile bool
	score      float64
}

var noEstimate = estimate{score: math.Inf(-1)}

func (e estimate) betterThan(other estimate) bool {
	if e.worthwhile != other.worthwhile {
		return e.worthwhile
	}
	return e.score > other.score+rounding*math.Abs(e.score)
}

func (p *planner) newPartitionSearch(partition partition, headroom []*simulator.Pod, budget int) *partitionSearch {
	s := &partitionSearch{
		planner: p, world: p.world, partition: partition, headroom: headroom, budget: budget, waste: map[*candidate]float64{},
		quoter: scaleup.NewQuoter(p.view, p.world, partition.groups, p.options.ScaleUp),
	}
	pods := movedPods(partition.candidates)
	values := s.quoter.Values(pods)
	for _, c := range partition.candidates {
		worth := 0.0
		for _, pod := range c.Moved {
			worth += values[pod.Shape]
		}
		s.waste[c] = 1 - worth/s.price(c)
		s.meanValue += worth / float64(max(len(pods), 1))
	}
	return s
}

func (s *partitionSearch) price(c *candidate) float64 {
	return amount(c.price) * s.quoter.PriorityFactor(c.Group)
}

// run returns proposals with at most limit nodes in all. It leaves their pods moved, and all the partition's nodes closed.
func (s *partitionSearch) run(limit int) (proposals []ledger.Proposal) {
	for _, c := range s.partition.candidates {
		s.world.ReopenNode(c.index)
	}
	s.headroom = s.headroomHere()
	proposals, rest := s.keepOverdue()
	ranked := s.rank(rest)
	best := s.bestPrefix(&ranked, limit)
	best = s.improve(best, ranked)
	if !best.worthwhile {
		best = s.improve(noEstimate, ranked)
	}
	if best.worthwhile {
		for _, c := range best.nodes {
			s.world.CloseNode(c.index)
		}
		parts := (len(best.nodes) + maxConsolidated - 1) / maxConsolidated
		for part := range slices.Chunk(best.nodes, (len(best.nodes)+parts-1)/parts) {
			proposals = append(proposals, s.proposeOrHalve(part)...)
		}
	}
	for _, c := range s.partition.candidates {
		s.world.CloseNode(c.index)
	}
	return proposals
}

// headroomHere leaves out the headroom pods that need the nodes of other partitions, which are closed.
func (s *partitionSearch) headroomHere() (here []*simulator.Pod) {
	defer s.world.Rollback(s.world.Checkpoint())
	classes := s.world.Classify(s.headroom)
	s.world.Order(classes)
	s.world.Pack(classes, simulator.PackHooks{Placed: func(pod *simulator.Pod, _ int) { here = append(here, pod) }})
	return here
}

// keepOverdue proposes again, with no further nodes, each stored set of which a node has waited for its unneeded time.
// Otherwise a newcomer in every search could keep the others waiting for ever.
func (s *partitionSearch) keepOverdue() (proposals []ledger.Proposal, rest []*candidate) {
	rest = slices.Clone(s.partition.candidates)
	tried := map[*ledger.Proposal]bool{nil: true}
	for _, c := range s.partition.candidates {
		if tried[c.Proposal] || s.planner.view.Now.Sub(c.since) < c.Group.Options.ScaleDownUnneededTime.Value {
			continue
		}
		tried[c.Proposal] = true
		others := func(other *candidate) bool { return other.Proposal != c.Proposal }
		set := slices.DeleteFunc(slices.Clone(rest), others)
		start := s.world.Checkpoint()
		for _, other := range rest {
			if other.Proposal != nil {
				s.world.CloseNode(other.index)
			}
		}
		proposal, ok := s.propose(set)
		if !ok {
			s.world.Rollback(start)
			continue
		}
		proposals = append(proposals, proposal)
		rest = slices.DeleteFunc(rest, func(other *candidate) bool { return !others(other) })
		for _, other := range rest {
			s.world.ReopenNode(other.index)
		}
	}
	return proposals, slices.DeleteFunc(rest, func(c *candidate) bool { return s.planner.isDestination[c.index] })
}

// rank returns the nodes that could all go without crossing a minimum, the most wasteful first.
// A node whose timer runs is favoured, so that small changes do not put another in its place.
func (s *partitionSearch) rank(candidates []*candidate) []*candidate {
	const timerBonus = 0.05
	key := func(c *candidate) float64 {
		if c.since.IsZero() {
			return s.waste[c]
		}
		return s.waste[c] + timerBonus
	}
	slices.SortFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(key(b), key(a)), cmp.Compare(b.Group.Staying, a.Group.Staying), cmp.Compare(b.index, a.index))
	})
	s.planner.minimums.zones.alternate(candidates)
	return s.withinMinimums(candidates)
}

func (s *partitionSearch) withinMinimums(candidates []*candidate) []*candidate {
	minimums := s.planner.minimums.clone()
	return slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool {
		if cmp.Or(minimums.check(c.Node), minimums.zones.check(c.Node)) != reason.None {
			return true
		}
		minimums.remove(c.Node)
		return false
	})
}

// bestPrefix tries ever longer fronts of the ranking. It takes a node out of the ranking if one of its pods has nowhere to go.
func (s *partitionSearch) bestPrefix(ranked *[]*candidate, limit int) estimate {
	best := noEstimate
	for size, done := 1, 0; s.budget > 0 && done < min(len(*ranked), limit); {
		size = min(size, len(*ranked), limit)
		e, stuck := s.estimate((*ranked)[:size])
		if stuck != nil {
			i := slices.IndexFunc((*ranked)[:size], func(c *candidate) bool { return c.Name == stuck.Node })
			if i < done { // It had room before, or is headroom, so the later nodes are at fault.
				i = size - 1
			}
			*ranked = slices.Concat((*ranked)[:i], (*ranked)[i+1:])
			size = done + 1
			continue
		}
		if e.betterThan(best) {
			best = e
		}
		done, size = size, size+1+size/2
	}
	return best
}

// improve adds or takes out one node at a time, among those that rank near the end of the set, for as long as that helps.
func (s *partitionSearch) improve(best estimate, ranked []*candidate) estimate {
	first := max(0, min(len(best.nodes)-maxToggled/2, len(ranked)-maxToggled))
	toggled := ranked[first:min(first+maxToggled, len(ranked))]
	for range maxSweeps {
		improved := false
		for _, c := range toggled {
			if s.budget <= 0 {
				return best
			}
			set := slices.DeleteFunc(slices.Clone(ranked), func(other *candidate) bool {
				return slices.Contains(best.nodes, other) == (other == c)
			})
			if len(set) == 0 {
				continue
			}
			if e, stuck := s.estimate(set); stuck == nil && e.betterThan(best) {
				best, improved = e, true
			}
		}
		if !improved {
			break
		}
	}
	return best
}

// estimate packs tightly, and changes nothing. If the nodes cannot go, it returns a pod that would have no room.
func (s *partitionSearch) estimate(nodes []*candidate) (e estimate, stuck *simulator.Pod) {
	defer s.world.Rollback(s.world.Checkpoint())
	purchases, stuck := s.quoter.Quote(s.moveToExistingNodes(nodes))
	if stuck != nil {
		return noEstimate, stuck
	}
	return s.judge(nodes, purchases), nil
}

// moveToExistingNodes deletes the nodes, and returns the pods that then need new ones.
func (s *partitionSearch) moveToExistingNodes(nodes []*candidate) []*simulator.Pod {
	for _, c := range nodes {
		s.world.DeleteNode(c.index)
		for _, pod := range c.Moved {
			s.world.Unplace(pod, c.index)
		}
	}
	pods := movedPods(nodes)
	s.budget -= quoteCost + len(pods) + len(s.headroom)
	return slices.Concat(s.world.PlaceAll(pods), s.world.PlaceAll(s.headroom))
}

// judge weighs what a purchase saves against the pods that must move for it. No node gives way to one of a lower priority.
func (s *partitionSearch) judge(nodes []*candidate, purchases []scaleup.Purchase) estimate {
	var saving, required, charge float64
	pods, highest := 0, math.Inf(1)
	for _, c := range nodes {
		minSaving, moved := c.Group.Options.MinSaving.Value, len(c.Moved)+len(c.Dropped)
		saving += s.price(c)
		required += minSaving * s.price(c)
		charge += max(minSaving, leastPodSaving) * s.meanValue * float64(moved)
		pods += moved
		highest = min(highest, s.quoter.PriorityFactor(c.Group))
	}
	tolerance := rounding * saving
	for _, p := range purchases {
		if s.quoter.PriorityFactor(p.Group) > highest {
			return noEstimate
		}
		saving -= amount(p.Group.Price) * s.quoter.PriorityFactor(p.Group) * float64(p.Count)
	}
	required = max(required, leastPodSaving*s.meanValue*float64(pods))
	return estimate{nodes: nodes, purchases: purchases, worthwhile: saving > tolerance && saving >= required-tolerance, score: saving - charge}
}

// proposeOrHalve tries each half of a set that does not work as a whole.
func (s *partitionSearch) proposeOrHalve(nodes []*candidate) []ledger.Proposal {
	if proposal, ok := s.propose(nodes); ok {
		return []ledger.Proposal{proposal}
	}
	if len(nodes) == 1 {
		s.world.ReopenNode(nodes[0].index)
		return nil
	}
	later := nodes[len(nodes)/2:]
	return slices.Concat(s.proposeOrHalve(nodes[:len(nodes)/2]), s.proposeOrHalve(later))
}

// propose finds a purchase with which the nodes can be drained, whatever the scheduler does. If it is worthwhile, it leaves
// the pods moved. A pod that the simulation leaves without room is bought for twice, which is how the purchase gets its slack.
func (s *partitionSearch) propose(nodes []*candidate) (ledger.Proposal, bool) {
	nodes = inDrainOrder(s.withinMinimums(nodes))
	var extra []*simulator.Pod
	var last []scaleup.Purchase
	var stuck *simulator.Pod
	for attempt := 0; attempt <= maxTopUps && len(nodes) > 0; attempt++ {
		start := s.world.Checkpoint()
		purchases, unserved := s.quoter.Quote(slices.Concat(s.moveToExistingNodes(nodes), extra))
		s.world.Rollback(start)
		if unserved != nil || !s.judge(nodes, purchases).worthwhile {
			break
		}
		if attempt == 0 || !slices.EqualFunc(purchases, last, samePurchase) {
			stuck = s.planner.simulateConsolidation(nodes, purchases, s.headroom)
		}
		if stuck == nil {
			return s.commit(nodes, purchases), true
		}
		extra, last = append(extra, replacementPodOf(stuck)), purchases
	}
	return ledger.Proposal{}, false
}

func samePurchase(a, b scaleup.Purchase) bool { return a.Group == b.Group && a.Count == b.Count }

func (s *partitionSearch) commit(nodes []*candidate, purchases []scaleup.Purchase) ledger.Proposal {
	s.quoter.Reserve(purchases)
	proposal := ledger.Proposal{Consolidation: newConsolidation(nodes, purchases)}
	for _, c := range nodes {
		s.planner.minimums.remove(c.Node)
		s.planner.markDestinations(c.destinations)
		proposal.Nodes = append(proposal.Nodes, ledger.ProposedNode{Name: c.Name, Since: cmp.Or(c.since, s.planner.view.Now)})
	}
	return proposal
}
