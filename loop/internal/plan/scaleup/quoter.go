package scaleup

import (
	"math"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/simulator"
)

// priorityFactor is how many times its price a node counts for, for each level that its group's priority is lower.
const priorityFactor = 4

// Quoter says what scale-up would buy by price for some pods, in a world that is its caller's.
type Quoter struct{ planner *planner }

// NewQuoter takes groups that are responsive and have templates, sorted by ID. Their prices must be all real or all relative.
func NewQuoter(v *view.View, w *simulator.World, groups []*view.Group, o Options) Quoter {
	o.Expanders = o.priceChain()
	p := newPlannerOf(v, groups, o)
	p.world = w
	return Quoter{p}
}

// Quote returns the cheapest new nodes for pods that fit no open node, or else a pod for which none can be bought.
// It changes nothing.
func (q Quoter) Quote(pods []*simulator.Pod) (purchases []Purchase, unserved *simulator.Pod) {
	if len(pods) == 0 {
		return nil, nil
	}
	p := q.planner
	best := p.cheapest(p.inBuyingOrder(p.world.Classify(pods)))
	if len(best.unplaced) > 0 {
		return nil, best.unplaced[0].Pods[0]
	}
	for i, count := range best.mix {
		if count > 0 {
			purchases = append(purchases, Purchase{Group: p.groups[i].Group, Count: count})
		}
	}
	return purchases, nil
}

// Reserve counts purchases against the limits of later quotes.
func (q Quoter) Reserve(purchases []Purchase) {
	for _, purchase := range purchases {
		q.planner.limits.add(q.planner.byGroup[purchase.Group], purchase.Count)
	}
}

// PriorityFactor is 1 for the groups of the highest priority, and for all of them unless the priority expander leads.
// Prices are multiplied by it, so that a move to a higher priority counts as a saving.
func (q Quoter) PriorityFactor(g *view.Group) float64 {
	return math.Pow(priorityFactor, float64(q.planner.byGroup[g].tier))
}

// Values returns what each pod would cost in the cheapest fleet of fractions of nodes, with the PriorityFactor.
func (q Quoter) Values(pods []*simulator.Pod) map[*simulator.Shape]float64 {
	p := q.planner
	var problem cost.Problem
	for _, g := range p.groups {
		problem.Types = append(problem.Types, cost.NodeType{
			Free: p.templates.world.Free(g.position), Price: g.price() * q.PriorityFactor(g.Group), Limit: g.Staying + p.limits.room(g),
		})
	}
	positions := map[*simulator.Shape]int{}
	for _, pod := range pods {
		if _, known := positions[pod.Shape]; !known {
			positions[pod.Shape] = len(problem.Classes)
			problem.Classes = append(problem.Classes, cost.PodClass{Requests: pod.Shape.Requests, Fits: p.templates.fits(pod)})
		}
		problem.Classes[positions[pod.Shape]].Count++
	}
	bound := problem.LowerBound()
	values := make(map[*simulator.Shape]float64, len(positions))
	for shape, i := range positions {
		values[shape] = bound.Values[i]
	}
	return values
}
