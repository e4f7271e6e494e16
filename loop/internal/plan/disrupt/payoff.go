package disrupt

import (
	"math"

	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

const (
	// A bill is near its lower bound if gaps keep it above that by less than this share of minSaving.
	nearBound = 0.7
	// A node's waste counts as gaps only if it is less than this share of its price.
	maxGap = 0.5
)

// excess is what the partition must save to be near its lower bound. Only gaps are tolerated: the scheduler leaves new ones
// at the next change of demand, whereas a node that is mostly idle, or dear even when it is full, would be paid for all along.
func (s *partitionSearch) excess() float64 {
	var waste, gaps, tolerated float64
	for _, c := range s.partition.candidates {
		price, wasted := s.price(c), s.waste[c]*s.price(c)
		waste += wasted
		tolerated += nearBound * c.Group.Options.MinSaving.Value * (price - wasted)
		wasteIfFull := s.waste[c] - s.values.OfRoom(c.Group, s.world.Free(c.index))/price
		if s.waste[c] < maxGap && scaleup.WellUsed(c.Group, wasteIfFull) {
			gaps += wasted
		}
	}
	return waste - min(gaps, tolerated)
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
			required += forPods
		}
	}
	payoff := s.payoff.Of(saving)
	if len(steps) == 0 || payoff < required*(1-solverError) {
		return math.Inf(-1)
	}
	return payoff - charge
}

// solverError is the relative error of the pods' values.
const solverError = 1e-6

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
