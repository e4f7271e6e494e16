package scaleup

import (
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

// estimate is a packing onto one group's new nodes. It only ranks groups, and so
// leaves out topology: under a zone spread, no group alone could take more than a few pods.
type estimate struct {
	nodes     int
	requested simulator.Resources
}

// estimator remembers its answers, since most groups differ only in ways that do not matter here.
type estimator struct {
	classes []simulator.Class
	known   []trial
}

type trial struct {
	free    simulator.Resources
	classes []int
	room    int
	estimate
}

// estimate packs the classes at the given positions onto at most room nodes.
func (e *estimator) estimate(free simulator.Resources, classes []int, room int) estimate {
	for _, t := range e.known {
		roomSuits := t.room == room || t.nodes < t.room && t.nodes <= room
		if roomSuits && t.free.Equal(free) && slices.Equal(t.classes, classes) {
			return t.estimate
		}
	}
	t := trial{free: free, classes: classes, room: room}
	var nodes []simulator.Resources
	for _, i := range classes {
		nodes = t.pack(e.classes[i], nodes)
	}
	t.nodes = len(nodes)
	e.known = append(e.known, t)
	return t.estimate
}

// pack places a class first-fit, given and returning what is free on each node.
func (t *trial) pack(class simulator.Class, nodes []simulator.Resources) []simulator.Resources {
	request, left := &class.Pods[0].Shape.Requests, len(class.Pods)
	for i := 0; left > 0 && i < t.room; i++ {
		if i == len(nodes) {
			nodes = append(nodes, t.free)
		}
		for left > 0 && nodes[i].Covers(request) {
			nodes[i], left = nodes[i].Plus(*request, -1), left-1
			if class.OnePerNode {
				break
			}
		}
	}
	t.requested = t.requested.Plus(*request, len(class.Pods)-left)
	return nodes
}
