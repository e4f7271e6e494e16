package disrupt

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/component"
	"github.com/shardscaler/shardscaler/simulator"
)

// linker joins the groups that a pod is in or could reach (see simulator.Reach). It visits its world's nodes once
// for each distinct reach. The nodes that are in no group count as one more group, which comes last.
type linker struct {
	component.Links
	world *simulator.World
	// groups has the group of each of the world's nodes.
	groups    []*view.Group
	positions map[*view.Group]int
	// reached has one group of each reach so far, or noGroup.
	reached map[simulator.Reach]int
}

const noGroup = -1

func newLinker(v *view.View, w *simulator.World, groups []*view.Group) *linker {
	l := &linker{
		Links: component.NewLinks(len(v.Groups) + 1), world: w, groups: groups,
		positions: map[*view.Group]int{nil: len(v.Groups)}, reached: map[simulator.Reach]int{},
	}
	for i, g := range v.Groups {
		l.positions[g] = i
		l.Join(i, i)
	}
	return l
}

// linkNode links a node's group with those that its pods could reach if it were drained.
func (l *linker) linkNode(node *view.Node) {
	own := l.positions[node.Group]
	var last simulator.Reach
	for _, pod := range node.Pods {
		if pod.Traits.Daemon || pod.Traits.Mirror {
			continue
		}
		// A node's pods mostly have the same rules.
		if reach := l.world.Reach(pod); reach != last {
			l.joinIfAny(own, l.link(reach))
			last = reach
		}
	}
}

// link joins the groups of a reach, and returns one of them or noGroup.
func (l *linker) link(reach simulator.Reach) int {
	first, known := l.reached[reach]
	if known {
		return first
	}
	first = noGroup
	for node := range reach.Nodes() {
		if node >= len(l.groups) { // The others are upcoming.
			break
		}
		group := l.positions[l.groups[node]]
		l.joinIfAny(group, first)
		first = group
	}
	l.reached[reach] = first
	return first
}

func (l *linker) joinIfAny(group, other int) {
	if other != noGroup {
		l.Join(group, other)
	}
}
