package scaleup

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

// quotation is a mix that has been simulated, and the pods that it leaves.
type quotation struct {
	mix      mix
	spent    spending
	unplaced []simulator.Class
}

// compare puts first the one that serves more, and then the cheaper one.
func (q quotation) compare(other quotation) int {
	return cmp.Or(compareUnplaced(q.unplaced, other.unplaced), q.spent.compare(other.spent))
}

// cheapest returns the cheapest of a few purchases for the classes, and changes nothing.
//
// The first is what the ranking alone would buy. The others start with nodes that package cost proposes, and the ranking adds to those
// for whatever the simulation does not place on them. So each is valid, whatever cost overlooks, and none dearer than the first is chosen.
func (p *planner) cheapest(classes []simulator.Class) quotation {
	placed := domainPlacements{}
	best := p.quote(nil, classes, placed)
	if best.mix.empty() {
		return best
	}
	demand := slices.DeleteFunc(p.costClasses(classes, placed), func(class costClass) bool { return !p.byPrice(class.pods[0]) })
	nodes, limited := p.cheapestNodes(demand, (*plannedGroup).price)
	starts := []mix{p.mixOf(nodes), p.mixOf(wellFilled(nodes))}
	if limited { // If the limit is on the number of nodes, the fewest serve most.
		fewest, _ := p.cheapestNodes(demand, func(*plannedGroup) float64 { return 1 })
		starts = append(starts, p.mixOf(fewest))
	}
	for _, start := range slices.CompactFunc(starts, slices.Equal) {
		if start.empty() {
			continue
		}
		if q := p.quote(start, classes, nil); q.compare(best) <= 0 {
			best = q
		}
	}
	return best
}

// purchaseFor is cheapest for pods that are not in classes yet.
func (p *planner) purchaseFor(pods []*simulator.Pod) quotation {
	return p.cheapest(p.inBuyingOrder(p.world.Classify(pods)))
}

// quote simulates the purchase of a mix, which may be nil, and of what the classes need besides.
func (p *planner) quote(start mix, classes []simulator.Class, placed domainPlacements) quotation {
	before := p.save()
	defer p.restore(before)
	if start != nil {
		first := p.world.NodeCount()
		nodes := p.addMix(start)
		left, _ := p.packTightly(classes, listPodsOn(nodes, first))
		classes = p.inBuyingOrder(p.repack(nodes, left))
	}
	q := quotation{unplaced: p.buyByRanking(classes, placed)}
	q.mix = p.boughtSince(before)
	q.spent = p.spendingOn(q.mix)
	return q
}
