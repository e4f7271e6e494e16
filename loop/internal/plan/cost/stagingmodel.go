package cost

import (
	"math"
	"slices"
)

const (
	// siblingScore is about what the scheduler's default topology spread takes off a node's score for each pod of the same class on it.
	siblingScore = 0.3
	// A pod without room counts as unplacedFactor times its value.
	unplacedFactor = 1.5
)

// stagingModel judges plans. It goes by resources alone, which makes a run some tens of times quicker than a simulation.
type stagingModel struct {
	*model
	old         []OldNode
	headroom    []int
	maxOld      int
	stageCharge float64
	payoff      Payoff
	// byPosition and values line up with the Problem's Classes. A class that fits no type is nil.
	byPosition []*podClass
	values     []float64
	unitPrices []vector
	// leastValues has the least that any pod is worth for one unit of each resource.
	leastValues vector
	// requests lines up with old, and sums each node's pods.
	requests []vector
	// scale lines up with Types, and turns amounts into shares of a node.
	scale []vector

	// bins has the old nodes, the other nodes that are there, and then a place for each node that a plan can buy.
	bins     []bin
	firstNew int
	// open and placed belong to the current run.
	open   []*bin
	placed []placedPod
	// work counts the checks of a node for a pod.
	work int
}

// bin is a node with what is free on it.
type bin struct {
	nodeType int
	free     vector
	// pods counts the node's pods of each class, as far as they are known.
	pods []float64
}

type placedPod struct {
	class *podClass
	bin   *bin
}

func newStagingModel(p Staging) *stagingModel {
	m := &stagingModel{
		model: newModel(p.Problem), old: p.Old, headroom: p.Headroom, maxOld: p.MaxOld, stageCharge: p.StageCharge, payoff: p.Payoff,
		byPosition: make([]*podClass, len(p.Classes)), values: make([]float64, len(p.Classes)),
	}
	addBin := func(t int) {
		m.bins = append(m.bins, bin{nodeType: t, free: slices.Clone(m.free[t]), pods: make([]float64, len(p.Classes))})
	}
	for i, old := range p.Old {
		addBin(old.Type)
		m.requests = append(m.requests, make(vector, len(m.resources)))
		for _, position := range old.Pods {
			m.bins[i].pods[position]++
			m.requests[i].add(m.vectorOf(p.Classes[position].Requests), 1)
		}
	}
	for t, offer := range p.Types {
		scale := m.vectorOf(p.Sizes[t])
		for r, amount := range scale {
			scale[r] = 1 / max(amount, 1)
		}
		m.scale = append(m.scale, scale)
		if offer.Price > 0 {
			continue
		}
		m.room[t] = 0
		if !slices.ContainsFunc(p.Old, func(old OldNode) bool { return old.Type == t }) {
			addBin(t)
		}
	}
	m.firstNew = len(m.bins)
	for range maxStages * maxStageNodes {
		addBin(0)
	}
	m.unitPrices = m.lowerBound().unitPrices()
	m.leastValues = slices.Repeat(vector{math.MaxFloat32}, len(m.resources))
	for i := range m.classes {
		class := &m.classes[i]
		m.byPosition[class.position] = class
		m.values[class.position] = m.unitPrices[class.set.position].dot(class.request)
		for r, amount := range class.request {
			if amount > 0 {
				m.leastValues[r] = min(m.leastValues[r], m.values[class.position]/amount)
			}
		}
	}
	return m
}

// judge returns a plan's cost, and a penalty for what is wrong with it, which
// is smaller the nearer the plan is to working. It may stop as soon as the cost and the weighted penalty are over the limit.
func (m *stagingModel) judge(p *stagingPlan, limit, weight float64) (cost, penalty float64) {
	var used [maxStages]bool
	var saving float64
	for stage := range maxStages {
		used[stage] = slices.Contains(p.stageOf, stage)
		if used[stage] {
			stageSaving, charge, stagePenalty := m.judgeStage(p, stage)
			saving, cost, penalty = saving+stageSaving, cost+charge, penalty+stagePenalty
		}
	}
	cost -= m.payoff.Of(saving)
	if m.exceedsLimits(p, used) {
		return cost, math.Inf(1)
	}
	allowed := (limit-cost)/weight - penalty
	if allowed < 0 {
		return cost, math.Inf(1)
	}
	unplaced := m.shortfall(p, used)
	// Among thousands of plans, many would work in one order of drains by luck, and then fail in the cluster.
	for _, backward := range []bool{false, true} {
		if unplaced <= allowed {
			unplaced = max(unplaced, m.run(p, used, backward, allowed))
		}
	}
	return cost, penalty + unplaced
}

// shortfall is about the least penalty that run can return, going by the sums of each resource. It spares most runs.
func (m *stagingModel) shortfall(p *stagingPlan, used [maxStages]bool) (penalty float64) {
	m.openStaying(p)
	for r, unitPrice := range m.leastValues {
		free := 0.0
		for _, b := range m.open {
			free += b.free[r]
		}
		for stage := range maxStages {
			for _, t := range p.bought[stage] {
				if used[stage] && t != noNode {
					free += m.free[t][r]
				}
			}
			for i, requests := range m.requests {
				if p.stageOf[i] == stage {
					free -= requests[r]
				}
			}
			penalty = max(penalty, -free*unitPrice*unplacedFactor)
		}
	}
	return penalty
}

func (m *stagingModel) judgeStage(p *stagingPlan, stage int) (saving, charge, penalty float64) {
	var required, lastPrice float64
	drained := 0
	for i := range m.old {
		if old := &m.old[i]; p.stageOf[i] == stage {
			saving += old.Price
			required += old.Required
			charge += old.Charge
			lastPrice = old.Price
			drained++
		}
	}
	for _, t := range p.bought[stage] {
		if t != noNode {
			saving -= m.Types[t].Price
		}
	}
	if drained > m.maxOld {
		return 0, 0, math.Inf(1)
	}
	// A stage that pays only once its last node has gone must be certain that it can go.
	uncertain := drained > 1 && saving <= lastPrice*(1+tolerance) && !m.fitsOneNewNode(p, stage)
	if uncertain || saving < required*(1-tolerance) {
		penalty = max(saving, required) // The stage gains nothing.
	}
	return saving, m.stageCharge + charge, penalty
}

func (m *stagingModel) fitsOneNewNode(p *stagingPlan, stage int) bool {
	bought := p.bought[stage][:]
	if slices.Min(bought) != noNode || slices.Max(bought) == noNode {
		return false
	}
	for r, free := range m.free[slices.Max(bought)] {
		for i, requests := range m.requests {
			if p.stageOf[i] == stage {
				free -= requests[r]
			}
		}
		if free < 0 {
			return false
		}
	}
	return true
}

func (m *stagingModel) exceedsLimits(p *stagingPlan, used [maxStages]bool) bool {
	bought := make([]int, 0, maxStages*maxStageNodes)
	for stage := range maxStages {
		for _, t := range p.bought[stage] {
			if used[stage] && t != noNode {
				bought = append(bought, t)
				m.room[t]--
			}
		}
	}
	exceeds := slices.ContainsFunc(bought, func(t int) bool { return m.room[t] < 0 })
	for _, t := range bought {
		m.room[t]++
	}
	return exceeds
}

// openStaying opens the nodes that are there and stay. The others have the soft taint from the start.
func (m *stagingModel) openStaying(p *stagingPlan) {
	m.open = m.open[:0]
	for i := range m.firstNew {
		if i >= len(m.old) || p.stageOf[i] == stays {
			m.open = append(m.open, &m.bins[i])
		}
	}
}

// run carries a plan out, with each stage's drains in their order or backward, and returns the penalty for the pods that find no room.
// It stops once that is over the limit, and leaves the bins as they were.
func (m *stagingModel) run(p *stagingPlan, used [maxStages]bool, backward bool, limit float64) (penalty float64) {
	defer m.unplaceAll()
	m.openStaying(p)
	for stage := range maxStages {
		for slot, t := range p.bought[stage] {
			if used[stage] && t != noNode {
				b := &m.bins[m.firstNew+stage*maxStageNodes+slot]
				b.nodeType = t
				copy(b.free, m.free[t])
				m.open = append(m.open, b)
			}
		}
		for i := range m.old {
			if backward {
				i = len(m.old) - 1 - i
			}
			if p.stageOf[i] == stage && penalty <= limit {
				penalty += m.place(m.old[i].Pods, m.likeScheduler)
			}
		}
	}
	return penalty + m.place(m.headroom, m.firstFit)
}

// place returns the penalty for the pods that find no room.
func (m *stagingModel) place(pods []int, choose func(*podClass) *bin) (penalty float64) {
	for _, position := range pods {
		class := m.byPosition[position]
		if class == nil {
			return math.Inf(1)
		}
		m.work += len(m.open)
		b := choose(class)
		if b == nil {
			penalty += max(unplacedFactor*m.values[position], tolerance)
			continue
		}
		b.free.add(class.request, -1)
		b.pods[position]++
		m.placed = append(m.placed, placedPod{class, b})
	}
	return penalty
}

func (b *bin) takes(class *podClass) bool {
	return class.set.has[b.nodeType] && b.free.covers(class.request) && (!class.onePerNode || b.pods[class.position] == 0)
}

// firstFit returns the first open bin that takes a pod, or nil.
func (m *stagingModel) firstFit(class *podClass) *bin {
	for _, b := range m.open {
		if b.takes(class) {
			return b
		}
	}
	return nil
}

// likeScheduler returns the open bin that the scheduler would, or nil. That prefers the emptiest, and one with few pods of the class.
func (m *stagingModel) likeScheduler(class *podClass) (best *bin) {
	bestScore := math.Inf(-1)
	for _, b := range m.open {
		if !b.takes(class) {
			continue
		}
		score := 1.0
		for r, scale := range m.scale[b.nodeType] {
			if share := (b.free[r] - class.request[r]) * scale; share < score {
				score = share
			}
		}
		score -= float64(siblingScore * b.pods[class.position])
		if score > bestScore {
			best, bestScore = b, score
		}
	}
	return best
}

func (m *stagingModel) unplaceAll() {
	for _, pod := range m.placed {
		pod.bin.free.add(pod.class.request, 1)
		pod.bin.pods[pod.class.position]--
	}
	m.placed = m.placed[:0]
}
