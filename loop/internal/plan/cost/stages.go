package cost

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// Stages builds at most maxRestarts sequences, and fewer if restarts × sets × pods would pass maxStagingWork.
	maxRestarts, maxStagingWork = 250, 250_000
	// ordersPerStage is how many orders of the sets are tried for each stage.
	ordersPerStage = 3
	// One stage tries stageTypes of the maxStageTypes types that are worth most.
	stageTypes, maxStageTypes = 12, 48
)

// Stage is one new node, and the sets of pods that move once it is there. The first stage may have none, and then its Type is negative.
type Stage struct {
	Type int
	Sets []int
}

// Stages returns the cheapest order that it finds in which to buy single nodes and move whole sets of pods, or nil if it finds none.
// A set has the position of each pod's class, the largest pod first. Types without a price are nodes that are there from the start.
// The sizes are the types' allocatable resources.
//
// A scheduler spreads pods over all the empty nodes that it has, and so spoils a packing onto unlike ones. While there is only one,
// the choice of the sets decides what lands on it. This is a greedy randomized search (GRASP). Each stage takes the type and the
// random order of sets that put the most value on a node for its price, and at each stage the cheapest node that would take all the
// rest ends one sequence. The seed is fixed, so the result is repeatable. It costs about restarts × stages × types × pods placements.
func (p Problem) Stages(sets [][]int, sizes []simulator.Resources) []Stage {
	s := stageSearch{model: newModel(p), sets: sets, random: rand.New(rand.NewPCG(0, 0)), bestPrice: math.Inf(1)}
	if s.unfit > 0 {
		return nil
	}
	s.byPosition = make([]*podClass, len(p.Classes))
	for i := range s.classes {
		s.byPosition[s.classes[i].position] = &s.classes[i]
	}
	var start staging
	for t, offer := range p.Types {
		s.size = append(s.size, s.vectorOf(sizes[t]))
		if offer.Price == 0 {
			start.bins = append(start.bins, bin{nodeType: t, free: slices.Clone(s.free[t])})
			s.room[t] = 0
		}
	}
	s.valueSets()
	for i := range sets {
		start.left = append(start.left, i)
	}
	for range min(maxRestarts, 1+maxStagingWork/(1+len(sets)*s.left)) {
		s.extend(start)
	}
	return s.best
}

type stageSearch struct {
	*model
	sets       [][]int
	byPosition []*podClass
	// size has what a node of each type has in all.
	size []vector
	// values has what each set is worth, and types those that are worth trying.
	values []float64
	types  []int
	random *rand.Rand

	best      []Stage
	bestPrice float64
}

// staging is a sequence of stages so far.
type staging struct {
	stages []Stage
	bins   []bin
	// left has the sets that have yet to move, and moved is the value of those that the last stage took.
	left         []int
	price, moved float64
}

// bin is a node with what is free on it.
type bin struct {
	nodeType int
	free     vector
	// apart has the one-per-node classes of which it has a pod.
	apart []*podClass
}

// valueSets prices the sets as if all their pods needed new nodes, and picks the types that hold the most of that value for their price.
func (s *stageSearch) valueSets() {
	prices := s.lowerBound().unitPrices()
	s.values = make([]float64, len(s.sets))
	for i, set := range s.sets {
		for _, position := range set {
			class := s.byPosition[position]
			s.values[i] += prices[class.set.position].dot(class.request)
		}
	}
	worth := make([]float64, len(s.Types))
	for t := range s.Types {
		for _, set := range s.model.sets {
			if set.has[t] && s.room[t] > 0 {
				worth[t] = max(worth[t], prices[set.position].dot(s.free[t])/s.Types[t].Price)
			}
		}
		if s.room[t] > 0 && !slices.ContainsFunc(s.types, func(other int) bool { return s.alike(t, other) }) {
			s.types = append(s.types, t)
		}
	}
	slices.SortStableFunc(s.types, func(a, b int) int { return cmp.Compare(worth[b], worth[a]) })
	s.types = s.types[:min(len(s.types), maxStageTypes)]
}

// extend builds one sequence from the start, and notes each way to end it.
func (s *stageSearch) extend(state staging) {
	state = s.bestStage(state, []int{-1})
	for len(state.left) > 0 && state.price < s.bestPrice {
		s.random.Shuffle(len(s.types), func(a, b int) { s.types[a], s.types[b] = s.types[b], s.types[a] })
		next := s.bestStage(state, s.types[:min(len(s.types), stageTypes)])
		if len(next.left) == len(state.left) {
			return
		}
		state = next
	}
}

// bestStage returns the state after one more stage with one of the types, or the same state if no set would move.
func (s *stageSearch) bestStage(state staging, types []int) staging {
	best, bestYield := state, 0.0
	for range ordersPerStage {
		order := slices.Clone(state.left)
		s.random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		for _, t := range types {
			if last, possible := s.stage(state, t, order, true); possible && len(last.left) == 0 && last.price < s.bestPrice {
				s.best, s.bestPrice = last.stages, last.price
			}
			next, possible := s.stage(state, t, order, t < 0)
			if !possible {
				continue
			}
			if yield := next.moved / max(next.price-state.price, tolerance); yield > bestYield {
				best, bestYield = next, yield
			}
		}
	}
	return best
}

// stage adds a node of a type, unless that is negative, and moves each set in turn if all its pods find room.
// Where the gaps on the earlier nodes will be is a guess, so only the first stage and the last may count on them.
func (s *stageSearch) stage(state staging, t int, order []int, useGaps bool) (next staging, possible bool) {
	next.price = state.price
	bought := 0
	for _, b := range state.bins {
		next.bins = append(next.bins, bin{b.nodeType, slices.Clone(b.free), slices.Clip(b.apart)})
		if b.nodeType == t {
			bought++
		}
	}
	if t >= 0 {
		next.bins = append(next.bins, bin{nodeType: t, free: slices.Clone(s.free[t])})
		next.price += s.Types[t].Price
		if bought >= s.room[t] || next.price >= s.bestPrice*(1-tolerance) {
			return state, false
		}
	}
	stage, usable := Stage{Type: t}, next.bins
	if !useGaps {
		usable = next.bins[len(next.bins)-1:]
	}
	for _, set := range order {
		if s.move(s.sets[set], usable) {
			stage.Sets = append(stage.Sets, set)
			next.moved += s.values[set]
		} else {
			next.left = append(next.left, set)
		}
	}
	next.stages = append(slices.Clip(state.stages), stage)
	return next, len(stage.Sets) > 0
}

// move puts each pod on the bin that it leaves emptiest, as the scheduler would. If one finds no room, it changes nothing.
func (s *stageSearch) move(pods []int, bins []bin) bool {
	if len(pods) == 0 {
		return true
	}
	class := s.byPosition[pods[0]]
	var emptiest *bin
	mostFree := -1.0
	for i := range bins {
		b := &bins[i]
		if !class.set.has[b.nodeType] || !b.free.covers(class.request) || slices.Contains(b.apart, class) {
			continue
		}
		free := 1.0
		for r, amount := range class.request {
			free = min(free, (b.free[r]-amount)/max(s.size[b.nodeType][r], 1))
		}
		if free > mostFree {
			emptiest, mostFree = b, free
		}
	}
	if emptiest == nil {
		return false
	}
	apart := emptiest.apart
	emptiest.free.add(class.request, -1)
	if class.onePerNode {
		emptiest.apart = append(emptiest.apart, class)
	}
	if s.move(pods[1:], bins) {
		return true
	}
	emptiest.free.add(class.request, 1)
	emptiest.apart = apart
	return false
}
