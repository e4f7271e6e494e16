package disrupt

import (
	"math"

	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

const (
	// A bill is near its lower bound if gaps keep it above that by less than this share of minSaving.
	nearBound = 0.7
	// A node's waste counts as gaps only if it is less than this share of its price.
	maxGap = 0.5
	// A saving of this share of the moved pods' own value is enough even near the bound. Dear pods
	// elsewhere, such as those with GPUs, can both make the bill look near it and raise what each pod must save.
	largeSaving = 0.8
	// solverError is the relative error of the pods' values.
	solverError = 1e-6
)

// excess is what the partition's nodes must save to be near their lower bound. Only gaps are tolerated: the scheduler leaves
// new ones at the next change of demand, whereas a node that is mostly idle, or dear even when it is full, would be paid for all along.
func (s *partitionSearch) excess() float64 {
	candidates := map[int]*candidate{}
	for _, c := range s.partition.candidates {
		candidates[c.index] = c
	}
	var wasted, gaps, tolerated float64
	for _, i := range s.partition.nodes {
		g := s.planner.view.Nodes[i].Group
		// All that can be gained from a node that stays is its room.
		idle := s.values.OfRoom(g, s.world.Free(i))
		price, waste := g.Price.Amount()*s.quoter.PriorityFactor(g), idle
		if c := candidates[i]; c != nil {
			// Pods are worth more than their node if its group is cheap and at its maximum. That makes up for no other node's waste.
			price, waste = s.price(c), max(s.waste[c]*s.price(c), idle)
		}
		wasted += waste
		tolerated += nearBound * g.Options.MinSaving.Value * max(price-waste, 0)
		if waste < maxGap*price && scaleup.WellUsed(g, (waste-idle)/price) {
			gaps += waste
		}
	}
	return wasted - min(gaps, tolerated)
}

// score is the payoff of the steps' saving, less their charges. It is the worst possible
// if there are no steps, or if that payoff is less than the pods that they move require.
func (s *partitionSearch) score(steps sequence) float64 {
	var saving, required, charge float64
	for _, e := range steps {
		saving += e.saving
		charge += e.saving - e.score
		for _, c := range e.nodes {
			_, forPods := s.requiredSavings(c)
			required += min(forPods, cost.Payoff{}.Of(largeSaving*s.values.OfPods(c.Moved)))
		}
	}
	payoff := s.payoff.Of(saving)
	if len(steps) == 0 || payoff < required*(1-solverError) {
		return math.Inf(-1)
	}
	return payoff - charge
}

// outscores says whether steps are better than others by more than rounding.
func (s *partitionSearch) outscores(steps, others sequence) bool {
	score := s.score(steps)
	return score-rounding*math.Abs(score) > s.score(others)
}

// betterOf returns the first unless the second outscores it.
func (s *partitionSearch) betterOf(first, second sequence) sequence {
	if s.outscores(second, first) {
		return second
	}
	return first
}

// bestByPayoff returns the nodes of the estimate that would score best as a sequence, or none if no estimate pays.
func (s *partitionSearch) bestByPayoff() []*candidate {
	var best estimate
	bestScore := math.Inf(-1)
	for _, e := range s.estimates {
		if score := s.score(sequence{e}); score > bestScore {
			best, bestScore = e, score
		}
	}
	return best.nodes
}
