package cost

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

const (
	// maxBranches is how many types are tried for one node.
	maxBranches = 6
	// maxBacktracking is how many nodes the search may fill after it has found its first mix.
	maxBacktracking = 60
	// While many pods are left, one step may place a repeatShare-th of them on equal nodes, and the dual prices hold as long.
	repeatShare = 8
)

// Cheapest returns the cheapest mix that it can find, of those that place the most pods.
//
// It is a depth-first branch and bound, over the type of each next node. A step fills one node of each promising type around
// the pod that is hardest to place, and goes on first with the one that costs least for the value of its pods. The values are the dual
// prices of the lower bound on what is left, and that bound also prunes. The first descent is thus a greedy packing. Backtracking
// is limited, and so goes to the last nodes, where rounding to whole nodes costs most. The result need not be the optimum.
//
// A step costs maxBranches fills, whatever the number of classes, and there is at most one step for each node.
func (p Problem) Cheapest() Mix {
	s := search{model: newModel(p), best: outcome{unplaced: math.MaxInt}, backtracking: maxBacktracking}
	for _, set := range s.sets {
		interleave(set.classes)
	}
	s.extend(outcome{}, nil)
	return s.mix()
}

type search struct {
	*model
	best outcome
	// backtracking is what is left of maxBacktracking.
	backtracking int
	filler       filler
}

// outcome is a purchase, complete or not.
type outcome struct {
	last     *step
	price    float64
	unplaced int
}

// step is some equal nodes.
type step struct {
	previous *step
	filledNode
	nodes int
}

func (s *search) found() bool { return s.best.unplaced < math.MaxInt }

// canImprove says whether a purchase would be the best yet, if what is left cost no more than rest.
func (s *search) canImprove(o outcome, rest float64) bool {
	return o.unplaced < s.best.unplaced || o.unplaced == s.best.unplaced && o.price+rest < s.best.price*(1-tolerance)
}

// extend tries ways to complete a purchase. It leaves the model as it found it.
func (s *search) extend(o outcome, prices *valuation) {
	if !s.canImprove(o, 0) {
		return
	}
	if s.left == 0 {
		s.best = o
		return
	}
	if prices == nil || (prices.pods-s.left)*repeatShare >= prices.pods {
		prices = s.newValuation()
		if !s.canImprove(o, prices.Price) {
			return
		}
	}
	hardest := s.hardest(prices)
	branches := s.branches(hardest, prices)
	if len(branches) == 0 {
		n := hardest.left
		o.unplaced += n
		s.take(hardest, n)
		s.extend(o, prices)
		s.take(hardest, -n)
	}
	for _, node := range branches {
		next := &step{previous: o.last, filledNode: node, nodes: s.repeats(node)}
		price := o.price + float64(float64(next.nodes)*s.Types[node.nodeType].Price)
		s.buy(node, next.nodes)
		s.extend(outcome{last: next, price: price, unplaced: o.unplaced}, prices)
		s.buy(node, -next.nodes)
		if s.backtracking <= 0 {
			return
		}
	}
}

func (s *search) buy(node filledNode, n int) {
	s.room[node.nodeType] -= n
	for _, pods := range node.pods {
		s.take(pods.class, n*pods.count)
	}
}

func (s *search) repeats(node filledNode) int {
	repeats, size := s.room[node.nodeType], 0
	for _, pods := range node.pods {
		repeats = min(repeats, pods.class.left/pods.count)
		size += pods.count
	}
	return max(1, min(repeats, s.left/size/repeatShare))
}

// hardest returns the most valuable class among those that fit the fewest types.
func (s *search) hardest(prices *valuation) *podClass {
	set := s.sets[slices.IndexFunc(s.sets, func(set *eligibilitySet) bool { return set.left > 0 })]
	return slices.MaxFunc(set.appendSample(nil, sampleSize), func(a, b *podClass) int {
		return cmp.Compare(prices.value(a), prices.value(b))
	})
}

// branches returns nodes that hold a pod of the class, with the best value for its price first.
func (s *search) branches(class *podClass, prices *valuation) []filledNode {
	nodes := make([]filledNode, 0, maxBranches)
	for _, t := range prices.promising {
		if !class.set.has[t] || s.room[t] == 0 || slices.ContainsFunc(nodes, func(n filledNode) bool { return s.alike(n.nodeType, t) }) {
			continue
		}
		nodes = append(nodes, s.filler.fill(s.model, t, class, prices))
		if len(nodes) == maxBranches {
			break
		}
	}
	if s.found() {
		s.backtracking -= max(len(nodes), 1)
	}
	slices.SortStableFunc(nodes, func(a, b filledNode) int {
		return cmp.Or(cmp.Compare(s.Types[a.nodeType].Price/a.value, s.Types[b.nodeType].Price/b.value), cmp.Compare(b.value, a.value))
	})
	return nodes
}

func (m *model) alike(a, b int) bool {
	return m.Types[a].Price == m.Types[b].Price && slices.Equal(m.free[a], m.free[b]) &&
		!slices.ContainsFunc(m.sets, func(set *eligibilitySet) bool { return set.has[a] != set.has[b] })
}

// mix returns the best purchase, with each node changed to the cheapest type that holds its pods.
func (s *search) mix() Mix {
	mix := Mix{Counts: make([]int, len(s.Types)), Unplaced: s.best.unplaced + s.unfit}
	for step := s.best.last; step != nil; step = step.previous {
		mix.Counts[step.nodeType] += step.nodes
	}
	for step := s.best.last; step != nil; step = step.previous {
		node := Node{Type: step.nodeType}
		load := make(vector, len(s.resources))
		for _, pods := range step.pods {
			load.add(pods.class.request, float64(pods.count))
			node.Pods = append(node.Pods, Pods{Class: pods.class.position, Count: pods.count})
		}
		mix.Counts[node.Type] -= step.nodes
		for t, offer := range s.Types {
			if offer.Price < s.Types[node.Type].Price && mix.Counts[t]+step.nodes <= offer.Limit && s.free[t].covers(load) &&
				!slices.ContainsFunc(step.pods, func(pods classCount) bool { return !pods.class.set.has[t] }) {
				node.Type = t
			}
		}
		mix.Counts[node.Type] += step.nodes
		mix.Price += float64(float64(step.nodes) * s.Types[node.Type].Price)
		for range step.nodes {
			mix.Nodes = append(mix.Nodes, node)
		}
	}
	slices.Reverse(mix.Nodes)
	return mix
}

// interleave puts classes in bit-reversed order, so that the first few are a fair sample however they were sorted.
func interleave(classes []*podClass) {
	slices.SortFunc(classes, func(a, b *podClass) int {
		return cmp.Compare(bits.Reverse(uint(a.position)), bits.Reverse(uint(b.position)))
	})
	for i, class := range classes {
		class.index = i
	}
}
