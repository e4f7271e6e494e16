package scaleup

import (
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// nearCheapest bounds what a purchase that cannot wait may cost, as a multiple of the cheapest, to suit the scheduler better.
	nearCheapest = 1.1
	// maxCuts is how many fronts of the queue get candidates.
	maxCuts = 10
	// otherKindFactor makes a kind of node so dear that it goes only to pods which need it.
	otherKindFactor = 100
)

// completeMixes returns purchases that serve as many pods as the cheapest, which comes first, and cost little more.
func (r *firstRound) completeMixes(sim simulation, complete quotation) []mix {
	mixes := []mix{complete.mix}
	for _, start := range r.mixesFor(r.queue) {
		q := r.quote(start, r.inBuyingOrder(sim.unplacedPods), nil)
		if compareUnplaced(q.unplaced, complete.unplaced) <= 0 && q.spent.compare(complete.spent.times(nearCheapest)) <= 0 {
			mixes = append(mixes, q.mix)
		}
	}
	return mixes
}

// forUnhelped returns the purchase for the unplaced pods that fit no future node, and so gain nothing by waiting. Mostly it is empty.
func (r *firstRound) forUnhelped(sim simulation) mix {
	unhelped := slices.DeleteFunc(slices.Clone(sim.unplacedPods), func(class simulator.Class) bool {
		return slices.ContainsFunc(r.templates.fits(class.Pods[0]), func(i int) bool { return r.groups[i].Upcoming+r.groups[i].bought > 0 })
	})
	return r.cheapest(unhelped).mix
}

// candidates returns mixes for what the future nodes leave of the queue: without the pods
// that even the complete purchase would leave, and without ever more of the queue's end.
func (r *firstRound) candidates(lateAnyway []*simulator.Pod) (mixes []mix) {
	defer r.restore(r.save())
	left := r.schedule(r.queue)
	if len(lateAnyway) > 0 {
		mixes = r.mixesFor(slices.DeleteFunc(slices.Clone(left), func(pod *simulator.Pod) bool { return slices.Contains(lateAnyway, pod) }))
	}
	shortest := max(len(left)-r.maxLate, 0)
	step := max(simulator.TotalSize(left[shortest:])/maxCuts, simulator.TotalSize(r.queue)/50)
	for length := len(left); length > shortest; {
		mixes = append(mixes, r.mixesFor(left[:length])...)
		for cut := int64(0); cut <= step && length > shortest; length-- {
			cut += left[length-1].Shape.Requests.WeightedSize()
		}
	}
	return slices.DeleteFunc(append(mixes, r.mixesWithFollowUps(left)...), mix.empty)
}

// mixesFor returns the cheapest mix for some pods, and mixes of one kind of node, on which it matters less
// which pod lands where. Each comes with and without the nodes that it would leave partly empty.
func (r *firstRound) mixesFor(pods []*simulator.Pod) (mixes []mix) {
	classes := r.inBuyingOrder(r.world.Classify(pods))
	placed := domainPlacements{}
	if slices.ContainsFunc(classes, func(class simulator.Class) bool { return len(class.Terms) > 0 }) {
		r.quote(nil, classes, placed)
	}
	demand := r.costClasses(classes, placed)
	add := func(price func(*plannedGroup) float64) []mixNode {
		nodes, _ := r.cheapestNodes(demand, price)
		mixes = append(mixes, r.mixOf(nodes), r.mixOf(wellFilled(nodes)))
		return nodes
	}
	for _, kind := range r.mainKinds(add((*plannedGroup).price)) {
		add(func(g *plannedGroup) float64 {
			if sameSize(g, kind) {
				return g.price()
			}
			return g.price() * otherKindFactor
		})
	}
	return mixes
}

// mainKinds returns a group for each size of node that accounts for a tenth of the nodes' size.
func (r *firstRound) mainKinds(nodes []mixNode) (kinds []*plannedGroup) {
	for _, node := range nodes {
		if slices.ContainsFunc(kinds, func(g *plannedGroup) bool { return sameSize(g, node.group) }) {
			continue
		}
		var own, all int64
		for _, other := range nodes {
			size := other.group.Template.Node.Capacity.WeightedSize()
			all += size
			if sameSize(other.group, node.group) {
				own += size
			}
		}
		if own*10 >= all {
			kinds = append(kinds, node.group)
		}
	}
	return kinds
}

func sameSize(a, b *plannedGroup) bool {
	x, y := &a.Template.Node.Capacity, &b.Template.Node.Capacity
	return x.MilliCPU == y.MilliCPU && within(0.05, x.Memory, y.Memory)
}
