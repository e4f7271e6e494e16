package cost

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// annealings is how many times the search starts afresh: many short runs find better plans than a few long ones.
	// Each may check a node for a pod annealingWork times, and try maxChanges changes for each old node.
	annealings, annealingWork, maxChanges = 24, 600_000, 500
	// maxPlans is how many of the best results are returned.
	maxPlans = 4
	// startThreshold is how much worse a change may be at first, as a share of the mean old node's price.
	startThreshold = 0.1
	// penaltyGrowth is how much the weight of a penalty grows during one annealing, from 1.
	penaltyGrowth = 2
	// A plan has at most maxStages stages, each of which buys at most maxStageNodes nodes.
	maxStages, maxStageNodes = 4, 2
	// maxStageTypes is how many of the types that are worth most are tried.
	maxStageTypes = 48
	// stays is the stage of an old node that is kept, and noNode is the type of a node that is not bought.
	stays, noNode = -1, -1
)

// Staging is the problem of which nodes to replace, with what, and in which order.
// The Types without a price are the nodes that are there, with the room that they have free.
type Staging struct {
	Problem
	// Sizes has each type's allocatable resources.
	Sizes []simulator.Resources
	// Old has the nodes that may go, in the order in which one stage would drain them.
	Old []OldNode
	// Headroom has the classes of pods that must still fit in the end.
	Headroom []int
	// MaxOld is the most old nodes in one stage, and StageCharge what a stage counts as costing.
	MaxOld      int
	StageCharge float64
	Payoff      Payoff
}

// OldNode is a node that may go.
type OldNode struct {
	// Type is its position in the Types.
	Type int
	// Pods has the position of each pod's class, the largest pod first.
	Pods  []int
	Price float64
	// Required is what its stage must save on its account, and Charge is what moving its pods counts as costing.
	Required, Charge float64
}

// Stage is some new nodes, by their types, and the positions of the old nodes that are drained once those are there.
type Stage struct{ Types, Old []int }

// Plans returns a few cheap sequences of stages, the cheapest first and none of them empty. Each stage saves what its nodes require.
//
// The scheduler spreads pods over all the room that it has, and so spoils a packing. What can be chosen is which nodes stay, which
// are drained together, and which new nodes are there by then. This searches those choices by threshold accepting, a form of simulated
// annealing, and judges each plan with a model of the scheduler (see stagingModel). The seed is fixed, so the result is repeatable.
// The cost is at most annealings × annealingWork checks of a node for a pod, which is about 0.15 s.
func (p Staging) Plans() (plans [][]Stage) {
	m := newStagingModel(p)
	s := annealer{stagingModel: m, types: m.promisingTypes(), random: rand.New(rand.NewPCG(0, 0))}
	var found []stagingPlan
	for range annealings {
		best := s.anneal()
		known := slices.ContainsFunc(found, func(other stagingPlan) bool { return slices.Equal(other.stageOf, best.stageOf) })
		if best.cost < 0 && !known {
			found = append(found, best)
		}
	}
	slices.SortStableFunc(found, func(a, b stagingPlan) int { return cmp.Compare(a.cost, b.cost) })
	for _, plan := range found[:min(len(found), maxPlans)] {
		plans = append(plans, plan.stages())
	}
	return plans
}

// stagingPlan has the stage of each old node, and the types that each stage buys if it has any old node.
type stagingPlan struct {
	stageOf []int
	bought  [maxStages][maxStageNodes]int
	// cost is all charges, less the payoff of the saving. The penalty is for what does not work.
	cost, penalty float64
}

func (p *stagingPlan) copyFrom(other *stagingPlan) {
	buffer := p.stageOf[:0]
	*p = *other
	p.stageOf = buffer
	p.stageOf = append(p.stageOf, other.stageOf...)
}

func (p *stagingPlan) stages() []Stage {
	stages := make([]Stage, maxStages)
	for old, stage := range p.stageOf {
		if stage != stays {
			stages[stage].Old = append(stages[stage].Old, old)
		}
	}
	for i := range stages {
		stages[i].Types = slices.DeleteFunc(slices.Clone(p.bought[i][:]), func(t int) bool { return t == noNode })
	}
	return slices.DeleteFunc(stages, func(s Stage) bool { return len(s.Old) == 0 })
}

// promisingTypes returns the types on sale that hold the most value for their price, without those that are alike.
func (m *stagingModel) promisingTypes() (types []int) {
	worth := make([]float64, len(m.Types))
	for t := range m.Types {
		if m.room[t] == 0 || slices.ContainsFunc(types, func(other int) bool { return m.alike(t, other) }) {
			continue
		}
		for _, set := range m.sets {
			if set.has[t] {
				worth[t] = max(worth[t], m.unitPrices[set.position].dot(m.free[t])/m.Types[t].Price)
			}
		}
		types = append(types, t)
	}
	slices.SortStableFunc(types, func(a, b int) int { return cmp.Compare(worth[b], worth[a]) })
	return types[:min(len(types), maxStageTypes)]
}

type annealer struct {
	*stagingModel
	types  []int
	random *rand.Rand
}

// anneal starts from the plan in which every node stays. It returns the cheapest that it meets of those without a penalty.
func (s *annealer) anneal() (best stagingPlan) {
	best.stageOf = slices.Repeat([]int{stays}, len(s.old))
	for stage := range best.bought {
		best.bought[stage] = [maxStageNodes]int{noNode, noNode}
	}
	meanPrice := 0.0
	for _, old := range s.old {
		meanPrice += old.Price / float64(len(s.old))
	}
	var current, next stagingPlan
	current.copyFrom(&best)
	s.work = 0
	for changes := range maxChanges * len(s.old) {
		progress := max(float64(s.work)/annealingWork, float64(changes)/float64(maxChanges*len(s.old)))
		if progress >= 1 {
			break
		}
		next.copyFrom(&current)
		s.change(&next)
		for s.random.IntN(2) == 0 {
			s.change(&next)
		}
		// Penalties weigh ever more, or the search could end among plans that nearly work.
		weight := 1 + float64(penaltyGrowth*progress*progress)
		limit := current.cost + float64(weight*current.penalty) + float64(startThreshold*meanPrice*(1-progress)*s.random.Float64())
		next.cost, next.penalty = s.judge(&next, limit, weight)
		if next.cost+float64(weight*next.penalty) > limit {
			continue
		}
		current, next = next, current
		if current.penalty == 0 && current.cost < best.cost {
			best.copyFrom(&current)
		}
	}
	return best
}

// change gives an old node another stage, exchanges the stages of two, or changes what one's stage buys.
func (s *annealer) change(p *stagingPlan) {
	old := s.random.IntN(len(s.old))
	stage := p.stageOf[old]
	switch kind := s.random.IntN(3); {
	case kind == 0:
		other := s.random.IntN(len(s.old))
		p.stageOf[old], p.stageOf[other] = p.stageOf[other], stage
	case kind == 1 && stage != stays:
		p.bought[stage][s.random.IntN(maxStageNodes)] = s.randomType()
	default:
		stage = s.random.IntN(maxStages+1) - 1
		isNew := stage != stays && !slices.Contains(p.stageOf, stage)
		p.stageOf[old] = stage
		if isNew {
			p.bought[stage] = [maxStageNodes]int{s.randomType(), noNode}
		}
		if isNew && s.random.IntN(4) == 0 {
			s.gather(p, stage)
		}
	}
}

// gather adds nodes that stay to a stage, in random order, if the pods still fit its one new node.
// Such a stage may pay only once it has them all, which single changes would seldom reach.
func (s *annealer) gather(p *stagingPlan, stage int) {
	for _, old := range s.random.Perm(len(s.old)) {
		if p.stageOf[old] != stays {
			continue
		}
		p.stageOf[old] = stage
		if !s.fitsOneNewNode(p, stage) {
			p.stageOf[old] = stays
		}
	}
}

func (s *annealer) randomType() int {
	if len(s.types) == 0 || s.random.IntN(4) == 0 {
		return noNode
	}
	return s.types[s.random.IntN(len(s.types))]
}
