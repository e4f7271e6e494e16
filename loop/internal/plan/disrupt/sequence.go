package disrupt

import (
	"math"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// maxConsolidated is the most nodes in one proposal.
	maxConsolidated = 20
	// maxTopUps is how many pods' worth of room may be added to a purchase to allow for the scheduler.
	maxTopUps = 8
	// unlikeCharge is the share of the pods' worth that a step is expected to lose if the scheduler may choose among unlike nodes.
	unlikeCharge = 0.05
	// These are the work of a simulation for each pod, and that of a search for stages, counted in pods moved.
	simulationCost, stagingCost = 15, 30_000
)

// sequence is consolidations that run one after another. Each saves enough by itself, and has been simulated after those before it.
type sequence []estimate

func (steps sequence) score() (sum float64) {
	for _, e := range steps {
		sum += e.score
	}
	return sum
}

func (steps sequence) betterThan(other sequence) bool {
	return len(steps) > 0 && (len(other) == 0 || steps.score() > other.score()+rounding*math.Abs(other.score()))
}

// sequenceFor returns the best way that it finds to replace some or all of the nodes. It changes nothing.
//
// The scheduler spreads pods over all the new nodes, so a mix of unlike ones needs much slack. But it has no choice while there is
// only one. So besides buying everything at once, this tries to buy one node at a time, each for the old nodes whose pods fill it best.
// All the nodes are closed from the start, so that no pod is planned onto one that goes later.
func (s *partitionSearch) sequenceFor(nodes []*candidate) (steps sequence) {
	defer s.undo(s.world.Checkpoint(), &steps)
	for _, c := range nodes {
		s.world.CloseNode(c.index)
	}
	most := s.mostInOneStep(nodes)
	parts := (len(nodes) + most - 1) / most
	for part := range slices.Chunk(nodes, (len(nodes)+parts-1)/parts) {
		if len(steps) > 0 && s.budget <= 0 {
			break
		}
		best := s.tryOut(part, s.allAtOnce)
		if len(part) > 1 && s.budget > stagingCost {
			if staged := s.tryOut(part, s.oneNodeAtATime); staged.betterThan(best) {
				best = staged
			}
		}
		for _, e := range best {
			s.planner.repeatConsolidation(e.nodes, e.purchases)
			s.quoter.Reserve(e.purchases, 1)
		}
		steps = append(steps, best...)
	}
	return steps
}

// mostInOneStep is how many of the nodes, from the first, the disruption budgets let go together.
func (s *partitionSearch) mostInOneStep(nodes []*candidate) int {
	for size := 2; size <= min(len(nodes), maxConsolidated); size++ {
		if !s.withinBudgets(ledger.Cheaper, nodes[:size]) && !s.withinBudgets(ledger.Underutilized, nodes[:size]) {
			return size - 1
		}
	}
	return maxConsolidated
}

func (s *partitionSearch) withinBudgets(why ledger.Reason, nodes []*candidate) bool {
	return s.planner.idleBudgets.Check(goingFor(why, nodes...)...) == nil
}

func (s *partitionSearch) tryOut(nodes []*candidate, strategy func([]*candidate) sequence) (steps sequence) {
	defer s.undo(s.world.Checkpoint(), &steps)
	return strategy(nodes)
}

func (s *partitionSearch) undo(start simulator.Checkpoint, steps *sequence) {
	s.world.Rollback(start)
	for _, e := range *steps {
		s.quoter.Reserve(e.purchases, -1)
	}
}

// asProposed repeats the stored proposals, with those of their nodes that are among the given ones.
func (s *partitionSearch) asProposed(nodes []*candidate) (steps sequence) {
	byName := map[string]*candidate{}
	for _, c := range nodes {
		if c.Proposal != nil {
			byName[c.Name] = c
			s.world.CloseNode(c.index)
		}
	}
	for _, proposal := range s.planner.view.Drains().Proposals[s.partition.lead.Shard] {
		var set []*candidate
		for _, node := range proposal.Nodes {
			if c := byName[node.Name]; c != nil {
				set = append(set, c)
				delete(byName, node.Name)
			}
		}
		steps = append(steps, s.step(set, s.quoter.Resolve(proposal.Buy))...)
	}
	return steps
}

// allAtOnce tries each half of a set that does not work as a whole.
func (s *partitionSearch) allAtOnce(nodes []*candidate) sequence {
	if steps := s.step(inDrainOrder(nodes), nil); len(steps) > 0 || len(nodes) <= 1 {
		return steps
	}
	steps := s.allAtOnce(nodes[:len(nodes)/2])
	if s.budget > 0 {
		steps = append(steps, s.allAtOnce(nodes[len(nodes)/2:])...)
	}
	return steps
}

// oneNodeAtATime first fills the nodes that exist, and then a new one in each step. What is left of steps that fail goes all at once.
func (s *partitionSearch) oneNodeAtATime(nodes []*candidate) (steps sequence) {
	var sets [][]*simulator.Pod
	for _, c := range nodes {
		sets = append(sets, slices.SortedStableFunc(slices.Values(c.Moved), simulator.LargerFirst))
	}
	s.budget -= stagingCost
	left := slices.Clone(nodes)
	for _, stage := range s.quoter.Stages(sets, choicesFor(s.world, nodes)) {
		var set []*candidate
		for _, i := range stage.Sets {
			set = append(set, nodes[i])
		}
		next := s.step(set, stage.Purchases)
		if len(next) == 0 {
			continue
		}
		steps = append(steps, next...)
		left = slices.DeleteFunc(left, func(c *candidate) bool { return slices.Contains(set, c) })
	}
	if len(steps) == 0 {
		return nil
	}
	return append(steps, s.allAtOnce(left)...)
}

// step finds the cheapest purchase with which the nodes can be drained, starting from a tight packing or else from the one suggested.
// A pod that the simulation leaves without room is bought for twice, which is how the purchase gets its slack.
// If the result is worthwhile, step returns it and leaves the pods moved.
func (s *partitionSearch) step(nodes []*candidate, suggested []scaleup.Purchase) sequence {
	var extra []*simulator.Pod
	var last []scaleup.Purchase
	var stuck *simulator.Pod
	for attempt := 0; attempt <= maxTopUps && len(nodes) > 0; attempt++ {
		start := s.world.Checkpoint()
		purchases, unserved := s.quote(slices.Concat(s.moveToExistingNodes(nodes), extra))
		s.world.Rollback(start)
		e := noEstimate
		if unserved == nil {
			e = s.judge(nodes, purchases)
		}
		if other := s.judge(nodes, suggested); len(suggested) > 0 && !e.betterThan(other) {
			e, suggested = other, nil
		}
		if !e.worthwhile || !s.withinBudgets(newConsolidation(nodes, e.purchases).Reason(), nodes) {
			break
		}
		if attempt == 0 || !slices.EqualFunc(e.purchases, last, samePurchase) {
			s.budget -= simulationCost * len(movedPods(nodes))
			if stuck = s.uncertainPod(e); stuck == nil {
				stuck = s.planner.simulateConsolidation(nodes, e.purchases, s.headroom)
			}
		}
		if stuck == nil {
			s.quoter.Reserve(e.purchases, 1)
			if s.spreadsOverUnlikeNodes(nodes) {
				e.score -= unlikeCharge * s.worth(movedPods(nodes))
			}
			return sequence{e}
		}
		extra, last = append(extra, replacementPodOf(stuck)), e.purchases
	}
	return nil
}

// uncertainPod returns a pod of the last node if that node might have to stay, and the step would then have evicted the others' pods
// for a higher bill. The node is certain to go if all the pods fit the one new node, or each is assured of some node.
func (s *partitionSearch) uncertainPod(e estimate) *simulator.Pod {
	last := e.nodes[len(e.nodes)-1]
	if len(e.nodes) == 1 || len(last.Moved) == 0 || e.saving >= s.price(last)*(1-rounding) {
		return nil
	}
	defer s.world.Rollback(s.world.Checkpoint())
	added, pods := addNodes(s.world, e.purchases), movedPods(e.nodes)
	var requested simulator.Resources
	for _, pod := range pods {
		requested = requested.Plus(pod.Shape.Requests, 1)
	}
	for _, c := range e.nodes {
		s.world.DeleteNode(c.index)
	}
	if len(added) == 1 && new(s.world.Free(added[0])).Covers(&requested) || every(s.world.Assured(pods)) {
		return nil
	}
	return slices.MinFunc(last.Moved, simulator.LargerFirst)
}

// spreadsOverUnlikeNodes says whether no size of node gets three quarters of the pods that were just moved.
func (s *partitionSearch) spreadsOverUnlikeNodes(nodes []*candidate) bool {
	bySize, most, all := map[[2]int64]int{}, 0, 0
	for _, c := range nodes {
		for _, to := range c.destinations {
			size := s.world.Node(to).Capacity
			key := [2]int64{size.MilliCPU, size.Memory >> 30}
			bySize[key]++
			most, all = max(most, bySize[key]), all+1
		}
	}
	return 4*most < 3*all
}

func samePurchase(a, b scaleup.Purchase) bool { return a.Group == b.Group && a.Count == b.Count }
