package disrupt

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// maxToggled is how many nodes the local search tries to add to a set or to take out, and maxSweeps how often.
	maxToggled, maxSweeps = 32, 3
	// newcomerGrace lets all the nodes of one scale-in be planned together, however short the unneeded time is.
	newcomerGrace = 10 * time.Second
	// maxSimulated is how many of the best estimates are simulated.
	maxSimulated = 4
	// A moved pod must save minSaving of what the partition's mean pod is worth, and at least leastPodSaving of it.
	leastPodSaving = 0.02
	// maxMoveCharge is the most that a node's pods must save, as a share of its price. A few pods with GPUs can
	// make the mean pod worth more than a whole ordinary node.
	maxMoveCharge = 1.0 / 3
	// Among worthwhile choices, each moved pod and each step counts as this share of what the mean pod is worth.
	podCharge, stepCharge = 0.1, 0.1
	// These say what work takes, counted in pods moved.
	estimateCost, quoteCostOfGroup, quoteCostOfPod = 50, 3, 6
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
// Estimates pack more tightly than the scheduler, so the best set and the nodes that rank next are also searched with a model of that (see inStages).
// The resulting sequences are compared by their payoff, in which savings near the lower bound count for less (payoff.go).
//
// An estimate costs time in proportion to its pods. The search ends early when its budget is spent.
type partitionSearch struct {
	planner   *planner
	world     *simulator.World
	partition partition
	quoter    scaleup.Quoter
	headroom  keptHeadroom
	values    scaleup.Values
	// meanValue is what the mean pod is worth, and waste has the share of each node's price that its pods do not need.
	meanValue float64
	waste     map[*candidate]float64
	payoff    cost.Payoff
	// budget is the work that is left, and reserve the part of it that estimates leave to simulations.
	budget, reserve int

	// estimates are the worthwhile ones so far.
	estimates []estimate
	proposals []ledger.Proposal
	proposed  map[*candidate]bool
}

// estimate is a set of nodes with the purchase that would replace them.
type estimate struct {
	nodes     []*candidate
	purchases []scaleup.Purchase
	// worthwhile means that it saves enough. The score is the saving, less a charge for each pod moved.
	worthwhile    bool
	saving, score float64
}

var noEstimate = estimate{score: math.Inf(-1)}

func (e estimate) losses() map[*view.Group]int {
	losses := map[*view.Group]int{}
	for _, c := range e.nodes {
		losses[c.Group]++
	}
	return losses
}

func (e estimate) betterThan(other estimate) bool {
	if e.worthwhile != other.worthwhile {
		return e.worthwhile
	}
	return e.score > other.score+rounding*math.Abs(e.score)
}

func (p *planner) newPartitionSearch(partition partition, quoter scaleup.Quoter, headroom keptHeadroom, budget int) *partitionSearch {
	s := &partitionSearch{
		planner: p, world: p.world, partition: partition, quoter: quoter, headroom: headroom, budget: budget,
		waste: map[*candidate]float64{}, proposed: map[*candidate]bool{},
	}
	pods := movedPods(partition.candidates)
	s.values = s.quoter.Values(pods)
	for _, c := range partition.candidates {
		worth := s.values.OfPods(c.Moved)
		s.waste[c] = 1 - worth/s.price(c)
		s.meanValue += worth / float64(max(len(pods), 1))
	}
	s.payoff = cost.Payoff{Excess: s.excess()}
	return s
}

// quote is Quoter.Quote, charged to the budget.
func (s *partitionSearch) quote(pods []*simulator.Pod) ([]scaleup.Purchase, *simulator.Pod) {
	if len(pods) > 0 {
		s.budget -= quoteCostOfGroup*len(s.partition.groups) + quoteCostOfPod*len(pods)
	}
	return s.quoter.Quote(pods)
}

func (s *partitionSearch) price(c *candidate) float64 {
	return c.price.Amount() * s.quoter.PriorityFactor(c.Group)
}

// run returns proposals with at most limit nodes in all. It leaves their pods moved, and all the partition's nodes closed.
func (s *partitionSearch) run(limit int) []ledger.Proposal {
	for _, c := range s.partition.candidates {
		s.world.ReopenNode(c.index)
	}
	firstNew := s.world.NodeCount()
	steps := s.bestSequence(s.unproposed(), limit)
	// Nodes that have waited for twice their unneeded time go without newcomers, which could keep them waiting for ever.
	overdue := slices.DeleteFunc(s.unproposed(), func(c *candidate) bool {
		return !s.proposedFor(c, 2*c.Group.Options.ScaleDownUnneededTime.Value+newcomerGrace)
	})
	if len(overdue) == 0 || s.startsAtOnce(steps) {
		s.commit(steps)
	} else {
		ofOverdue := s.bestSequence(overdue, limit)
		heldUp := s.heldUpByOtherProposals(ofOverdue)
		s.commit(ofOverdue)
		if !heldUp {
			s.commit(s.bestSequence(s.unproposed(), limit-len(s.proposed)))
		}
	}
	for _, c := range s.partition.candidates {
		s.world.CloseNode(c.index)
	}
	for node := firstNew; node < s.world.NodeCount(); node++ {
		s.world.CloseNode(node)
	}
	return s.proposals
}

// proposedFor says whether a node has been in some proposal for so long.
func (s *partitionSearch) proposedFor(c *candidate, length time.Duration) bool {
	return c.Proposal != nil && s.planner.view.Now.Sub(c.since) >= length
}

// startsAtOnce says whether there is a first step, and the unneeded time of all its nodes is over.
func (s *partitionSearch) startsAtOnce(steps sequence) bool {
	waits := func(c *candidate) bool { return !s.proposedFor(c, c.Group.Options.ScaleDownUnneededTime.Value) }
	return len(steps) > 0 && !slices.ContainsFunc(steps[0].nodes, waits)
}

// unproposed returns the candidates that this search has neither proposed nor planned pods onto.
func (s *partitionSearch) unproposed() []*candidate {
	return slices.DeleteFunc(slices.Clone(s.partition.candidates), func(c *candidate) bool {
		return s.proposed[c] || s.planner.isDestination[c.index]
	})
}

// heldUpByOtherProposals says whether the first step needs room on other nodes that are proposed now.
// Those are closed when its start is checked, so it would never start if each search proposed them again.
func (s *partitionSearch) heldUpByOtherProposals(steps sequence) bool {
	proposed := slices.DeleteFunc(s.unproposed(), func(c *candidate) bool { return c.Proposal == nil })
	inSteps := 0
	for _, e := range steps {
		inSteps += len(e.nodes)
	}
	if inSteps == 0 || inSteps == len(proposed) {
		return false
	}
	defer s.world.Rollback(s.world.Checkpoint())
	for _, c := range proposed {
		s.world.CloseNode(c.index)
	}
	return s.planner.simulateReplacement(steps[0].nodes, steps[0].purchases, s.headroom) != nil
}

// bestSequence searches some nodes for a set of at most limit, and cuts that into steps.
func (s *partitionSearch) bestSequence(candidates []*candidate, limit int) sequence {
	ranked := s.rank(candidates)
	s.estimates, s.reserve = nil, s.budget/2
	estimated := s.improve(s.bestPrefix(&ranked, limit), ranked)
	if !estimated.worthwhile {
		estimated = s.improve(noEstimate, ranked)
	}
	// The search is a heuristic, so what an earlier one has found stays until a better is.
	best := s.betterOf(nil, s.tryOut(ranked, s.asProposed))
	for i, e := range s.shortlist() {
		if i > 0 && s.budget <= 0 {
			break
		}
		best = s.betterOf(best, s.inParts(e.nodes, s.mostInOneStep(e.nodes), s.allAtOnce))
	}
	if nodes := withNextRanked(estimated.nodes, ranked, limit); len(nodes) > 0 && s.budget >= stagingCost {
		best = s.betterOf(best, s.inParts(nodes, maxConsolidated, s.inStages))
	}
	if len(best) > 0 {
		return best
	}
	// Near the lower bound, a dear node may pay by itself, but not together with all the gaps that the best estimates close too.
	if nodes := s.bestByPayoff(); len(nodes) > 0 {
		best = s.betterOf(nil, s.inParts(nodes, s.mostInOneStep(nodes), s.allAtOnce))
	}
	return best
}

// withNextRanked fills a set up to the size of one proposal, or to the limit, with the first of the other ranked nodes.
func withNextRanked(nodes, ranked []*candidate, limit int) []*candidate {
	nodes = slices.Clone(nodes)
	for _, c := range ranked {
		if len(nodes) < min(maxConsolidated, limit) && !slices.Contains(nodes, c) {
			nodes = append(nodes, c)
		}
	}
	return nodes
}

// shortlist returns the best estimates that differ in how many nodes each group loses, and the one with the most nodes.
// That leaves the scheduler the fewest nodes to spread over, and so may do better than its estimate suggests.
func (s *partitionSearch) shortlist() (list []estimate) {
	if len(s.estimates) == 0 {
		return nil
	}
	slices.SortStableFunc(s.estimates, func(a, b estimate) int { return cmp.Compare(b.score, a.score) })
	add := func(e estimate) {
		if !slices.ContainsFunc(list, func(other estimate) bool { return maps.Equal(e.losses(), other.losses()) }) {
			list = append(list, e)
		}
	}
	for _, e := range s.estimates {
		if len(list) < maxSimulated {
			add(e)
		}
	}
	add(slices.MaxFunc(s.estimates, func(a, b estimate) int { return cmp.Compare(len(a.nodes), len(b.nodes)) }))
	return list
}

// rank returns the nodes that are not well used, and could all go without crossing a minimum, the most wasteful first.
func (s *partitionSearch) rank(candidates []*candidate) []*candidate {
	candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return scaleup.WellUsed(c.Group, s.waste[c]) })
	slices.SortFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(s.waste[b], s.waste[a]), cmp.Compare(b.Group.Staying, a.Group.Staying), cmp.Compare(b.index, a.index))
	})
	s.planner.minimums.zones.alternate(candidates)
	return s.planner.withinMinimums(candidates)
}

func (p *planner) withinMinimums(candidates []*candidate) []*candidate {
	minimums := p.minimums.clone()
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
	for size, done := 1, 0; s.budget > s.reserve && done < min(len(*ranked), limit); {
		size = min(size, len(*ranked), limit)
		e, stuck := s.estimate((*ranked)[:size], noEstimate)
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
			if s.budget <= s.reserve {
				return best
			}
			set := slices.DeleteFunc(slices.Clone(ranked), func(other *candidate) bool {
				return slices.Contains(best.nodes, other) == (other == c)
			})
			if len(set) == 0 {
				continue
			}
			if e, stuck := s.estimate(set, best); stuck == nil && e.betterThan(best) {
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
// It takes the pods' values for the price of the purchase if that is large, or if even so the set would be no match for the rival.
func (s *partitionSearch) estimate(nodes []*candidate, rival estimate) (e estimate, stuck *simulator.Pod) {
	defer s.world.Rollback(s.world.Checkpoint())
	pods := s.moveToExistingNodes(nodes)
	e = s.weigh(nodes, s.values.OfPods(pods))
	if !e.worthwhile || !e.betterThan(rival) {
		e.worthwhile = false
		return e, nil
	}
	if i := slices.IndexFunc(pods, s.quoter.CannotBuyFor); i >= 0 {
		return noEstimate, pods[i]
	}
	if len(nodes) <= maxConsolidated {
		purchases, stuck := s.quote(pods)
		if stuck != nil {
			return noEstimate, stuck
		}
		e = s.judge(nodes, purchases)
	}
	if e.worthwhile && !slices.ContainsFunc(s.estimates, func(known estimate) bool { return slices.Equal(known.nodes, nodes) }) {
		s.estimates = append(s.estimates, e)
	}
	return e, nil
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
	s.budget -= estimateCost + len(pods) + s.headroom.cost()
	return slices.Concat(s.world.PlaceAll(pods), s.headroom.unplaced(s.world))
}

// judge weighs a purchase. No node gives way to one of a lower priority.
func (s *partitionSearch) judge(nodes []*candidate, purchases []scaleup.Purchase) estimate {
	price := 0.0
	for _, p := range purchases {
		factor := s.quoter.PriorityFactor(p.Group)
		if slices.ContainsFunc(nodes, func(c *candidate) bool { return s.quoter.PriorityFactor(c.Group) < factor }) {
			return noEstimate
		}
		price += p.Group.Price.Amount() * factor * float64(p.Count)
	}
	e := s.weigh(nodes, price)
	e.purchases = purchases
	return e
}

// weigh sets what the nodes cost against the price of what replaces them, and against the pods that must move.
func (s *partitionSearch) weigh(nodes []*candidate, newPrice float64) estimate {
	var oldPrice, requiredOfPrice, requiredForPods float64
	charge := stepCharge * s.meanValue
	for _, c := range nodes {
		ofPrice, forPods := s.requiredSavings(c)
		oldPrice += s.price(c)
		requiredOfPrice += ofPrice
		requiredForPods += forPods
		charge += s.moveCharge(c)
	}
	saving, tolerance := oldPrice-newPrice, rounding*oldPrice
	return estimate{
		nodes: nodes, worthwhile: saving > tolerance && saving >= max(requiredOfPrice, requiredForPods)-tolerance,
		saving: saving, score: saving - charge,
	}
}

// requiredSavings returns what a replacement must save on account of a node's price, and on account of its pods.
func (s *partitionSearch) requiredSavings(c *candidate) (ofPrice, forPods float64) {
	minSaving := c.Group.Options.MinSaving.Value
	return minSaving * s.price(c), s.chargeForPods(c, max(minSaving, leastPodSaving))
}

// moveCharge is what it counts as costing to move a node's pods.
func (s *partitionSearch) moveCharge(c *candidate) float64 { return s.chargeForPods(c, podCharge) }

// chargeForPods is a share of what the mean pod is worth for each of a node's pods, within maxMoveCharge.
func (s *partitionSearch) chargeForPods(c *candidate, share float64) float64 {
	return min(share*s.meanValue*float64(len(c.Moved)+len(c.Dropped)), maxMoveCharge*s.price(c))
}

// commit makes a proposal of each step, and leaves its pods moved.
func (s *partitionSearch) commit(steps sequence) {
	for _, e := range steps {
		for _, c := range e.nodes {
			s.world.CloseNode(c.index)
		}
	}
	for i, e := range steps {
		// The steps were simulated with more nodes closed than go in the end. The first must hold as its start will check it.
		if i > 0 {
			s.planner.repeatReplacement(e.nodes, e.purchases)
		} else if s.planner.simulateReplacement(e.nodes, e.purchases, s.headroom) != nil {
			return
		}
		s.quoter.Count(e.purchases, 1)
		proposal := *newProposal(e.nodes, e.purchases)
		proposal.Load = loadOf(e.nodes)
		for _, c := range e.nodes {
			s.proposed[c] = true
			s.planner.minimums.remove(c.Node)
			s.planner.markDestinations(c.destinations)
			proposal.Nodes = append(proposal.Nodes, ledger.ProposedNode{Name: c.Name, Since: cmp.Or(c.since, s.planner.view.Now)})
		}
		s.proposals = append(s.proposals, proposal)
	}
}
