package disrupt

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/component"
	"github.com/shardscaler/shardscaler/simulator"
)

// linker joins the groups that a pod is in or could reach (see simulator.Reach). It visits its world's nodes once
// for each distinct reach. The nodes that are in no group count as one more group, which comes last.
// A group's template stands for its nodes that are upcoming, or are yet to be bought.
type linker struct {
	component.Links
	world *simulator.World
	// groupOf has the position of the group of each of the world's nodes, or noGroup for one that a template stands for.
	groupOf   []int
	positions map[*view.Group]int
	// reached has one group of each reach so far, or noGroup.
	reached map[simulator.Reach]int
}

const noGroup = -1

// newLinker adds the templates to a world whose first nodes are the registered ones.
func newLinker(v *view.View, w *simulator.World, registered []*view.Node) *linker {
	l := &linker{
		Links: component.NewLinks(len(v.Groups) + 1), world: w, groupOf: slices.Repeat([]int{noGroup}, w.NodeCount()),
		positions: map[*view.Group]int{nil: len(v.Groups)}, reached: map[simulator.Reach]int{},
	}
	for i, g := range v.Groups {
		l.positions[g] = i
		l.Join(i, i)
		if g.Template != nil {
			w.AddNode(g.Template)
			l.groupOf = append(l.groupOf, i)
		}
	}
	for i, node := range registered {
		l.groupOf[i] = l.positions[node.Group]
	}
	return l
}

// linkNode links a node's group with those that its pods could reach if it were drained.
func (l *linker) linkNode(node *view.Node) {
	own := l.positions[node.Group]
	for reach := range l.world.Reaches(node.NodeInfo) {
		l.joinIfAny(own, l.link(reach))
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
		if group := l.groupOf[node]; group != noGroup {
			l.joinIfAny(group, first)
			first = group
		}
	}
	l.reached[reach] = first
	return first
}

func (l *linker) joinIfAny(group, other int) {
	if other != noGroup {
		l.Join(group, other)
	}
}
