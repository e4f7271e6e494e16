package scaleup

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// Explanation is what a replica that held every group would decide, with its reasons.
type Explanation struct {
	Decision
	// Placements has the pods that get room.
	Placements map[*simulator.Pod]Placement
	// Verdicts lines up with the view's groups, if a pod was asked about.
	Verdicts []Verdict
}

// Placement is room on a registered Node, or else on one of Group's that is upcoming or is Bought by this plan.
type Placement struct {
	Node   string
	Group  *view.Group
	Bought bool
}

// Verdict is one group's answer to a pod.
type Verdict struct {
	// Obstacle is zero if the group could buy for the pod.
	Obstacle
	// Free is what its next node has left after DaemonSets.
	Free simulator.Resources
}

// Explain plans all the demand. The pod asked about may be nil, and need not be part of it.
func Explain(v *view.View, d Demand, o Options, about *simulator.Pod) Explanation {
	components, unplanned := Split(v, d, o)
	p := newPlanner(v, components, o)
	e := Explanation{Decision: p.decide(p.converge()), Placements: map[*simulator.Pod]Placement{}}
	e.Unserved = append(e.Unserved, e.Deferred...)
	if about != nil {
		unserved := slices.ContainsFunc(e.Unserved, func(u Unserved) bool { return slices.Contains(u.Pods, about) })
		e.Verdicts = p.verdicts(newTemplateIndex(v, v.Groups, o.Unrecorded), about, unserved)
	}
	e.addPlanned(v, p)
	e.addNoGroupFits(v, mayUseExistingNodes(v, unplanned))
	for _, pod := range d.Pods {
		if node := v.Node(pod.NominatedNode); node != nil && node.TakesPods() {
			e.Placements[pod] = Placement{Node: node.Name}
		}
	}
	for _, u := range unplanned {
		u.Pods = slices.DeleteFunc(u.Pods, func(pod *simulator.Pod) bool { return e.Placements[pod] != Placement{} })
		if len(u.Pods)+len(u.Headroom) > 0 {
			e.Unserved = append(e.Unserved, u)
		}
	}
	if len(e.Purchases) == 0 {
		e.addTrial(v, o)
	}
	return e
}

func (e *Explanation) addTrial(v *view.View, o Options) {
	_, e.Purchases = Trial(v, e.Unserved, o)
	if len(e.Purchases) == 0 {
		return
	}
	trial := e.Purchases[0]
	e.Placements[trial.Pods[0]] = Placement{Group: trial.Group, Bought: true}
	for i, u := range e.Unserved {
		if len(u.Pods) > 0 && u.Pods[0] == trial.Pods[0] {
			e.Unserved[i].Pods = u.Pods[1:]
		}
	}
	e.Unserved = slices.DeleteFunc(e.Unserved, func(u Unserved) bool { return len(u.Pods)+len(u.Headroom) == 0 })
}

func (p *planner) verdicts(all *templateIndex, pod *simulator.Pod, unserved bool) []Verdict {
	verdicts := make([]Verdict, len(p.allGroups))
	for k, g := range p.allGroups {
		i := slices.Index(all.groups, g)
		if i < 0 {
			verdicts[k].Obstacle = WhyNoTemplate(g)
			continue
		}
		planned := &plannedGroup{Group: g}
		if position := slices.Index(p.templates.groups, g); position >= 0 {
			planned = p.groups[position]
		}
		obstacle := p.limits.obstacle(planned)
		if !slices.Contains(all.fits(pod), i) {
			obstacle = all.whyNotFitting(pod, i)
		} else if unserved && obstacle == (Obstacle{}) {
			obstacle = p.whyNotBought(pod, planned)
		}
		verdicts[k] = Verdict{obstacle, all.world.Free(i)}
	}
	return verdicts
}

func (e *Explanation) addPlanned(v *view.View, p *planner) {
	for _, placed := range p.placements() {
		if placed.Registered() {
			e.Placements[placed.Pod] = Placement{Node: v.Nodes[placed.Node].Name}
		} else {
			g := v.Group(placed.Group)
			e.Placements[placed.Pod] = Placement{Group: g, Bought: placed.Ordinal >= g.Upcoming}
		}
	}
}

// addNoGroupFits places the pods that fit no group on the nodes that are there.
func (e *Explanation) addNoGroupFits(v *view.View, noGroupFits []*simulator.Pod) {
	w, _ := newBaseline(v, nil, nil)
	pending := slices.DeleteFunc(noGroupFits, func(pod *simulator.Pod) bool { return pod.Node != "" })
	w.PlaceAllWith(pending, simulator.PackHooks{Placed: func(pod *simulator.Pod, node int) {
		e.Placements[pod] = Placement{Node: v.Nodes[node].Name}
	}})
}

// Arrange returns the registered nodes on which a plan would put the pods. Whoever
// waits for room that scale-up sees no need to buy can ask here where that room is.
func Arrange(v *view.View, pods []*simulator.Pod) map[*simulator.Pod]int {
	components, _ := Split(v, Demand{Pods: pods}, Options{})
	if len(components) == 0 {
		return nil
	}
	p := newPlanner(v, components, Options{})
	sim := simulation{nodes: make([]futureNode, len(v.Nodes))}
	p.placePods(&sim, 0)
	nodes := map[*simulator.Pod]int{}
	for node, a := range sim.nodes {
		for _, pod := range a.pods {
			nodes[pod] = node
		}
	}
	return nodes
}

// Unplaceable returns those of some pending or evacuated pods for which no node is there, is on its way, or can be bought.
func Unplaceable(v *view.View, pods []*simulator.Pod, limits view.Limits) []*simulator.Pod {
	if len(pods) == 0 {
		return nil
	}
	placements := Explain(v, Demand{Pods: pods}, Options{Limits: limits, ignorePrices: true}, nil).Placements
	return slices.DeleteFunc(slices.Clone(pods), func(pod *simulator.Pod) bool {
		placement, served := placements[pod]
		return served && (!placement.Bought || v.Halted == "")
	})
}
