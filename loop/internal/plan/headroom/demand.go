package headroom

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// demandMeter measures what rules take their percentage of.
type demandMeter struct {
	view    *view.View
	pending []*simulator.Pod

	// groups and shapes are filled in for the first rule that needs them.
	groups []*view.Group
	shapes []pendingShape
}

// pendingShape is the pending pods of one shape.
type pendingShape struct {
	requests simulator.Resources
	count    int
	// fits indexes demandMeter.groups.
	fits []int
}

// of sums the requests of the pods that run on, or wait for, the nodes that a headroom pod selects.
func (d *demandMeter) of(headroomPod *simulator.Pod) simulator.Resources {
	return d.runningFor(headroomPod).Plus(d.pendingFor(headroomPod), 1)
}

func isWorkload(pod *simulator.Pod) bool {
	return !pod.DaemonOrMirror() && !pod.Terminating()
}

func (d *demandMeter) runningFor(headroomPod *simulator.Pod) (sum simulator.Resources) {
	for _, node := range d.view.Nodes {
		if !selects(headroomPod, node) {
			continue
		}
		for _, pod := range node.Pods {
			if isWorkload(pod) {
				sum = sum.Plus(pod.Shape.Requests, 1)
			}
		}
	}
	return sum
}

// selects overlooks the cordon and taints that a node has beyond its group's.
// Otherwise starting a drain would lower the target, and so allow the next.
func selects(headroomPod *simulator.Pod, node *view.Node) bool {
	if simulator.MatchesNodeRules(headroomPod, node.Node) {
		return true
	}
	if !node.Cordoned && len(node.Taints) == 0 || node.Group == nil || node.Group.Template == nil {
		return false
	}
	withGroupTaints := &simulator.Node{Name: node.Name, Labels: node.Labels, Taints: node.Group.Template.Node.Taints}
	return simulator.MatchesNodeRules(headroomPod, withGroupTaints)
}

// pendingFor sums the pending pods that fit a selected group, and no other that could take them.
func (d *demandMeter) pendingFor(headroomPod *simulator.Pod) (sum simulator.Resources) {
	if len(d.pending) > 0 {
		d.groupPendingByShape()
	}
	selected := make([]bool, len(d.groups))
	for i, group := range d.groups {
		selected[i] = simulator.MatchesNodeRules(headroomPod, group.Template.Node)
	}
	here := func(i int) bool { return selected[i] }
	elsewhere := func(i int) bool { return !selected[i] && d.groups[i].MayGainNodes() }
	for _, shape := range d.shapes {
		if slices.ContainsFunc(shape.fits, here) && !slices.ContainsFunc(shape.fits, elsewhere) {
			sum = sum.Plus(shape.requests, shape.count)
		}
	}
	return sum
}

func (d *demandMeter) groupPendingByShape() {
	templates := simulator.NewWorld(d.view.Cluster.WithoutNodes())
	for _, group := range d.view.Groups {
		if group.Template != nil {
			templates.AddNode(group.Template)
			d.groups = append(d.groups, group)
		}
	}
	positions := map[*simulator.Shape]int{}
	for _, pod := range d.pending {
		if !isWorkload(pod) {
			continue
		}
		shape := templates.Shape(pod)
		position, seen := positions[shape]
		if !seen {
			position = len(d.shapes)
			positions[shape] = position
			d.shapes = append(d.shapes, pendingShape{requests: pod.Shape.Requests, fits: templates.FeasibleIgnoringTopology(pod)})
		}
		d.shapes[position].count++
	}
	d.pending = nil
}
