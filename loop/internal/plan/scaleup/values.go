package scaleup

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/simulator"
)

// Values says what some pods would cost in the cheapest fleet of fractions of nodes, with the PriorityFactor.
// No purchase for some of the pods costs less than their values.
type Values struct {
	planner *planner
	bound   cost.Bound
	// positions has the position of each shape among the bound's classes.
	positions map[*simulator.Shape]int
}

// Values solves the linear programme for the pods.
func (q Quoter) Values(pods []*simulator.Pod) Values {
	p := q.planner
	problem := cost.Problem{Types: q.types(func(g *plannedGroup) int {
		if p.limits.room(g) > 0 {
			return cost.Unlimited
		}
		return g.Staying
	})}
	positions := map[*simulator.Shape]int{}
	for _, pod := range pods {
		shape := p.templates.world.Shape(pod)
		if _, known := positions[shape]; !known {
			positions[shape] = len(problem.Classes)
			problem.Classes = append(problem.Classes, cost.PodClass{Requests: pod.Shape.Requests, Fits: p.templates.fits(pod)})
		}
		problem.Classes[positions[shape]].Count++
	}
	return Values{planner: p, bound: problem.LowerBound(), positions: positions}
}

// OfPods sums the values of some pods. One of a shape that the programme did not have, such as headroom, is worth nothing.
func (v Values) OfPods(pods []*simulator.Pod) (sum float64) {
	for _, pod := range pods {
		if class, known := v.positions[v.planner.templates.world.Shape(pod)]; known {
			sum += v.bound.Values[class]
		}
	}
	return sum
}

// OfRoom is what resources on a node of one of the Quoter's groups would be worth to the pods.
func (v Values) OfRoom(g *view.Group, room simulator.Resources) float64 {
	return v.bound.Worth(room, []int{v.planner.byGroup[g].position})
}
