package disrupt

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

// batch is nodes that go together or not at all: one node, or the whole of an all-or-nothing group.
type batch []*candidate

func (b batch) busy() bool { return slices.ContainsFunc(b, (*candidate).busy) }

// storedSize is the size of the batch's entries in the drains' ConfigMap, counted in moves.
func (b batch) storedSize() (size int) {
	for _, c := range b {
		size += entrySize(len(c.Moved))
	}
	return size
}

// wholeSize is how many nodes must go for an all-or-nothing group to have none, now or later.
func wholeSize(g *view.Group) int { return g.Wanted - g.Record.GivenUp() }

// partlyDraining says whether an all-or-nothing group has a node without a drain, which makes the others' pointless.
func (p *planner) partlyDraining(g *view.Group) bool {
	return g.AllOrNothing && len(p.view.Drains().InGroup(g.ID)) < wholeSize(g)
}

// batches splits candidates into batches, in the same order. The incomplete ones belong to all-or-nothing groups of
// which some node is no candidate.
func batches(candidates []*candidate) (whole []batch, incomplete []*candidate) {
	var all []batch
	position := map[*view.Group]int{}
	for _, c := range candidates {
		if i, begun := position[c.Group]; begun && c.Group.AllOrNothing {
			all[i] = append(all[i], c)
		} else {
			position[c.Group] = len(all)
			all = append(all, batch{c})
		}
	}
	for _, b := range all {
		if g := b[0].Group; g.AllOrNothing && len(b) < wholeSize(g) {
			incomplete = append(incomplete, b...)
		} else {
			whole = append(whole, b)
		}
	}
	return whole, incomplete
}
