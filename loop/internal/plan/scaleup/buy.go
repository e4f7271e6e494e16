package scaleup

import (
	"cmp"
	"math"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// buy buys nodes for classes that are unplaced in sim, and reports whether it bought any. It leaves the world to be simulated again.
func (p *planner) buy(sim simulation, classes []simulator.Class) bool {
	before := p.save()
	classes = p.inBuyingOrder(classes)
	if slices.ContainsFunc(classes, func(class simulator.Class) bool { return p.byPrice(class.Pods[0]) }) {
		var chosen mix
		chosen, p.deferredUntil = p.allowForSpreading(sim, p.cheapest(classes))
		p.addMix(chosen)
	} else {
		p.buyByRanking(classes, nil)
	}
	return !p.boughtSince(before).empty()
}

func (p *planner) inBuyingOrder(classes []simulator.Class) []simulator.Class {
	return slices.SortedStableFunc(slices.Values(classes), func(a, b simulator.Class) int {
		x, y := a.Pods[0], b.Pods[0]
		return cmp.Or(
			cmp.Compare(y.Shape.Priority, x.Shape.Priority),
			cmp.Compare(len(p.templates.fits(x)), len(p.templates.fits(y))), // Pods that fit more groups can fill these ones' nodes.
		)
	})
}

// buyByRanking packs classes onto new nodes, and returns what is left. Each node is chosen for the pod that needs it, so topology
// constraints are checked for every one. It fills in placed, unless that is nil.
func (p *planner) buyByRanking(classes []simulator.Class, placed domainPlacements) []simulator.Class {
	if len(classes) == 0 {
		return nil
	}
	expansions := p.expansions(classes)
	if len(expansions) == 0 {
		return classes
	}
	rankings := map[bool][]*plannedGroup{}
	first := p.world.NodeCount()
	var added []*plannedGroup // The group of each node from first on.
	hooks := simulator.PackHooks{Grow: func(pod *simulator.Pod) (int, bool) {
		byPrice := p.byPrice(pod)
		if rankings[byPrice] == nil {
			rankings[byPrice] = p.rank(expansions, byPrice)
		}
		node, g := p.grow(pod, rankings[byPrice], byPrice)
		for first+len(added) < p.world.NodeCount() {
			added = append(added, g)
		}
		return node, g != nil
	}}
	if placed != nil {
		hooks.Placed = func(pod *simulator.Pod, node int) {
			if node >= first {
				placed.add(pod, newNode{index: node, group: added[node-first]})
			}
		}
	}
	left, _ := p.packTightly(classes, hooks)
	return left
}

func (p *planner) expansions(classes []simulator.Class) []expansion {
	var found []expansion
	e := newEstimator(p.templates, classes)
	highest := p.highestPriorities(e.eligible)
	for i, g := range p.groups {
		room := p.limits.room(g)
		if room == 0 {
			continue
		}
		// A group is judged by the pods that need it, if there are any, and not by those that a higher priority will take.
		sets := e.eligible.setsWith(i)
		needing := slices.DeleteFunc(slices.Clone(sets), func(set int) bool { return highest != nil && highest[set] < g.priority })
		o := expansion{plannedGroup: g, lastResort: len(needing) > 0 && len(needing) < len(sets)}
		if o.lastResort {
			sets = needing
		}
		o.estimate = e.estimate(sets, p.templates.world.Free(i), room)
		if o.nodes > 0 {
			o.nodes = max(o.nodes, g.MinIncrease(g.bought))
			found = append(found, o)
		}
	}
	return found
}

// highestPriorities returns the best priority score among each set's groups that have room, or nil if priority does not lead.
func (p *planner) highestPriorities(e eligibility) []float64 {
	if !p.options.leadsWithPriority() {
		return nil
	}
	highest := slices.Repeat([]float64{math.Inf(1)}, len(e.sets))
	for i, set := range e.sets {
		for _, position := range set {
			if g := p.groups[position]; !g.Unresponsive && p.limits.room(g) > 0 {
				highest[i] = min(highest[i], g.priority)
			}
		}
	}
	return highest
}

// grow adds a node for the pod from the best group that can take it or, with
// balancing, from the smallest one like that. The group is nil if there is none.
func (p *planner) grow(pod *simulator.Pod, ranking []*plannedGroup, byPrice bool) (node int, from *plannedGroup) {
	fits := p.templates.fits(pod)
	candidates := slices.DeleteFunc(slices.Clone(ranking), func(g *plannedGroup) bool {
		_, found := slices.BinarySearch(fits, g.position)
		return !found
	})
	for len(candidates) > 0 {
		if p.limits.room(candidates[0]) == 0 {
			candidates = candidates[1:]
			continue
		}
		var similar []*plannedGroup
		similar, candidates = p.splitSimilar(candidates, byPrice)
		for _, g := range similar {
			if node, ok := p.tryNode(pod, g); ok {
				return node, g
			}
		}
	}
	return 0, nil
}

// splitSimilar separates the first candidate and those balanced against it, smallest first, from the rest.
func (p *planner) splitSimilar(candidates []*plannedGroup, byPrice bool) (similar, rest []*plannedGroup) {
	best := candidates[0]
	if !p.options.Balance.Enabled {
		return candidates[:1], candidates[1:]
	}
	for _, g := range candidates {
		if g == best || p.mayShare(best, g, byPrice) {
			similar = append(similar, g)
		} else {
			rest = append(rest, g)
		}
	}
	slices.SortStableFunc(similar, func(a, b *plannedGroup) int { return cmp.Compare(a.size(), b.size()) })
	return similar, rest
}

// tryNode buys from a group if the pod fits its new node. The node must be there to
// be judged: it may be a new topology domain, and it brings DaemonSet pods.
func (p *planner) tryNode(pod *simulator.Pod, g *plannedGroup) (node int, ok bool) {
	if p.limits.room(g) == 0 {
		return 0, false
	}
	checkpoint := p.world.Checkpoint()
	count := g.MinIncrease(g.bought)
	node = p.world.AddNode(g.Template)
	if p.world.Check(pod, node) != simulator.Fits {
		p.world.Rollback(checkpoint)
		return 0, false
	}
	for range count - 1 {
		p.world.AddNode(g.Template)
	}
	p.limits.add(g, count)
	return node, true
}

// whyUnserved explains a pod that fits some groups, and still got no node.
func (p *planner) whyUnserved(pod *simulator.Pod, obstacles []Obstacle) string {
	fits := p.templates.fits(pod)
	if len(fits) == 0 {
		return p.templates.whyNoGroupFits(pod)
	}
	var why Causes
	for _, i := range fits {
		obstacle := obstacles[i]
		if obstacle == (Obstacle{}) {
			obstacle = p.whyNotBought(pod, p.groups[i])
		}
		why.Add(p.groups[i].ID, obstacle)
	}
	return "no node group can grow for the pod: " + why.String()
}

// whyNotBought is for a group that fits an unserved pod and has room.
func (p *planner) whyNotBought(pod *simulator.Pod, g *plannedGroup) Obstacle {
	defer p.world.Rollback(p.world.Checkpoint())
	if refusal := p.world.FailedFilter(pod, p.world.AddNode(g.Template)); refusal != "" {
		return Obstacle{Reason: reason.OfRefusal(refusal)}
	}
	return Obstacle{Reason: reason.HeldBack}
}
