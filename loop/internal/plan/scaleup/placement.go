package scaleup

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// placementOn describes a node of a world that has some registered nodes, and then the future ones.
func placementOn(pod *simulator.Pod, node, registered int, future []futureNode) view.Placement {
	if node < registered {
		return view.Placement{Pod: pod, Node: node}
	}
	next := future[node-registered]
	return view.Placement{Pod: pod, Group: next.group.ID, Ordinal: next.ordinal}
}

// placements repeats the last simulation, and this time notes the registered nodes too.
func (p *planner) placements() (all []view.Placement) {
	p.world.Rollback(p.baseline)
	registered, future := len(p.view.Nodes), futureNodes(p.allGroups, p.groups)
	for _, node := range future {
		p.addFutureNode(node)
	}
	sim := simulation{nodes: slices.Concat(make([]futureNode, registered), future)}
	p.placePods(&sim, 0)
	for i, node := range sim.nodes {
		for _, pod := range node.pods {
			all = append(all, placementOn(pod, i, registered, future))
		}
	}
	return all
}

// upcomingNode names one of the nodes that a group has on order.
type upcomingNode struct {
	group   string
	ordinal int
}

func reservedOnUpcoming(v *view.View) map[upcomingNode][]*simulator.Pod {
	pods := map[upcomingNode][]*simulator.Pod{}
	for _, p := range v.Reserved {
		if !p.Registered() {
			node := upcomingNode{p.Group, p.Ordinal}
			pods[node] = append(pods[node], p.Pod)
		}
	}
	return pods
}

// addFutureNode adds a node to the world, without the room that is reserved on it.
func (p *planner) addFutureNode(future futureNode) int {
	node := p.world.AddNode(future.group.Template)
	for _, pod := range p.reserved[upcomingNode{future.group.ID, future.ordinal}] {
		p.world.Place(pod, node)
	}
	return node
}
