package disrupt

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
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
	unlikeCharge = 0.02
	// maxStagingChoices is how many other nodes a search for stages may put pods on.
	maxStagingChoices = 32
	// These are the work of a simulation for each pod, and that of a search for stages, counted in pods moved.
	simulationCost, stagingCost = 15, 64_000
)

// sequence is consolidations that run one after another. Each saves enough by itself, and has been simulated after those before it.
type sequence []estimate

// strategy replaces some or all of some closed nodes. It leaves their pods moved, and its purchases counted.
type strategy func(nodes []*candidate) sequence

// inParts applies a strategy to the nodes, at most so many at a time, and changes nothing.
// All the nodes are closed from the start, so that no pod is planned onto one that goes later.
func (s *partitionSearch) inParts(nodes []*candidate, most int, replace strategy) (steps sequence) {
	defer s.undo(s.world.Checkpoint(), &steps)
	for _, c := range nodes {
		s.world.CloseNode(c.index)
	}
	parts := (len(nodes) + most - 1) / most
	for part := range slices.Chunk(nodes, (len(nodes)+parts-1)/parts) {
		if len(steps) > 0 && s.budget <= 0 {
			break
		}
		steps = append(steps, replace(part)...)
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

func (s *partitionSearch) tryOut(nodes []*candidate, replace strategy) (steps sequence) {
	defer s.undo(s.world.Checkpoint(), &steps)
	return replace(nodes)
}

func (s *partitionSearch) undo(start simulator.Checkpoint, steps *sequence) {
	s.world.Rollback(start)
	for _, e := range *steps {
		s.quoter.Count(e.purchases, -1)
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
		steps = append(steps, s.stepAsPlanned(set, s.quoter.Resolve(proposal.Buy))...)
	}
	return steps
}

// allAtOnce tries each half of a set that does not work as a whole.
func (s *partitionSearch) allAtOnce(nodes []*candidate) sequence {
	if steps := s.step(inDrainOrder(nodes)); len(steps) > 0 || len(nodes) <= 1 {
		return steps
	}
	steps := s.allAtOnce(nodes[:len(nodes)/2])
	if s.budget > 0 {
		steps = append(steps, s.allAtOnce(nodes[len(nodes)/2:])...)
	}
	return steps
}

// inStages follows the best of the plans that cost.Staging finds for the nodes, some of which may stay and take pods.
// It replaces them all at once if the budget does not allow for that search.
func (s *partitionSearch) inStages(nodes []*candidate) sequence {
	if s.budget < stagingCost {
		return s.allAtOnce(nodes)
	}
	s.budget -= stagingCost
	nodes = inDrainOrder(nodes)
	others := choicesFor(s.world, nodes)
	open := slices.Concat(indexesOf(nodes), others[:min(len(others), maxStagingChoices)])
	staging := cost.Staging{MaxOld: s.mostInOneStep(nodes), StageCharge: stepCharge * s.meanValue, Payoff: s.payoff}
	var pods [][]*simulator.Pod
	for _, c := range nodes {
		s.world.ReopenNode(c.index)
		ofPrice, forPods := s.requiredSavings(c)
		staging.Old = append(staging.Old, cost.OldNode{Price: s.price(c), Required: max(ofPrice, forPods), Charge: s.moveCharge(c)})
		pods = append(pods, c.Moved)
	}
	var best sequence
	var bestPlan []scaleup.Stage
	for _, plan := range s.quoter.Plans(staging, pods, s.headroomOn(open), open) {
		steps := s.tryOut(nodes, func(nodes []*candidate) sequence { return s.follow(plan, nodes) })
		if s.outscores(steps, best) {
			best, bestPlan = steps, plan
		}
	}
	return s.follow(bestPlan, nodes)
}

// headroomOn returns the headroom pods that have no room but on some nodes.
func (s *partitionSearch) headroomOn(nodes []int) []*simulator.Pod {
	defer s.world.Rollback(s.world.Checkpoint())
	for _, node := range nodes {
		s.world.DeleteNode(node)
	}
	return s.headroom.unplaced(s.world)
}

// follow returns the steps for those of a plan's stages that work.
func (s *partitionSearch) follow(plan []scaleup.Stage, nodes []*candidate) (steps sequence) {
	drained := make([][]*candidate, len(plan))
	for i, stage := range plan {
		for _, old := range stage.Old {
			drained[i] = append(drained[i], nodes[old])
			s.world.CloseNode(nodes[old].index)
		}
	}
	for i, stage := range plan {
		steps = append(steps, s.stepAsPlanned(drained[i], stage.Purchases)...)
	}
	return steps
}

// stepAsPlanned is step, but keeps a purchase that works even if a cheaper one would. Later steps may count on its room.
func (s *partitionSearch) stepAsPlanned(nodes []*candidate, purchases []scaleup.Purchase) sequence {
	if e := s.judge(nodes, purchases); s.allowed(e) && s.simulate(&e) == nil {
		return sequence{e}
	}
	return s.step(nodes)
}

// step finds the cheapest purchase with which the nodes can be drained, starting from a tight packing.
// A pod that the simulation leaves without room is bought for twice, which is how the purchase gets its slack.
// If the result is worthwhile, step returns it and leaves the pods moved.
func (s *partitionSearch) step(nodes []*candidate) sequence {
	var extra []*simulator.Pod
	var last []scaleup.Purchase
	var stuck *simulator.Pod
	for attempt := 0; attempt <= maxTopUps && len(nodes) > 0; attempt++ {
		start := s.world.Checkpoint()
		purchases, unserved := s.quote(slices.Concat(s.moveToExistingNodes(nodes), extra))
		s.world.Rollback(start)
		e := s.judge(nodes, purchases)
		if unserved != nil || !s.allowed(e) {
			break
		}
		if attempt == 0 || !slices.EqualFunc(purchases, last, samePurchase) {
			stuck = s.simulate(&e)
		}
		if stuck == nil {
			return sequence{e}
		}
		extra, last = append(extra, replacementPodOf(stuck)), purchases
	}
	return nil
}

func (s *partitionSearch) allowed(e estimate) bool {
	return e.worthwhile && s.withinBudgets(newProposal(e.nodes, e.purchases).Reason(), e.nodes)
}

// simulate returns a pod that might get no node in a step. If there is none, it leaves the pods moved
// and the purchase counted, and takes off the score what the scheduler's choices may cost.
func (s *partitionSearch) simulate(e *estimate) (stuck *simulator.Pod) {
	s.budget -= simulationCost * len(movedPods(e.nodes))
	if stuck = s.uncertainPod(*e); stuck != nil {
		return stuck
	}
	if stuck = s.planner.simulateReplacement(e.nodes, e.purchases, s.headroom); stuck != nil {
		return stuck
	}
	s.quoter.Count(e.purchases, 1)
	if s.spreadsOverUnlikeNodes(e.nodes) {
		e.score -= unlikeCharge * s.values.OfPods(movedPods(e.nodes))
	}
	return nil
}

// uncertainPod returns a pod of the last node if that node might have to stay, and the step would then have evicted the others' pods
// for no saving. The node is certain to go if all the pods fit the one new node, or each is assured of some node.
func (s *partitionSearch) uncertainPod(e estimate) *simulator.Pod {
	last := e.nodes[len(e.nodes)-1]
	if len(e.nodes) == 1 || len(last.Moved) == 0 || e.saving > s.price(last)*(1+rounding) {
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
