// Package component divides node groups into sets that can be planned apart, and says which replica plans each.
// Scale-up and scale-down link the groups by rules of their own. It is pure.
package component

import (
	"math"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
)

// Links finds the connected components of a graph of groups, which are named by their positions in a list.
//
// It is union-find, a disjoint-set forest with path splitting: each entry is its group's parent, or unlinked.
// A link takes nearly constant time. A set's root is its lowest member, whatever the order of the links.
type Links []int

const unlinked = -1

// NewLinks returns links among so many groups, none of which is in a component yet.
func NewLinks(groups int) Links { return slices.Repeat([]int{unlinked}, groups) }

// Has says whether a group is in a component.
func (l Links) Has(i int) bool { return l[i] != unlinked }

// Root returns the first group of a group's component, or the group itself if it is in none.
func (l Links) Root(i int) int {
	for l.Has(i) && l[i] != i {
		parent := l[i]
		l[i] = l[parent]
		i = parent
	}
	return i
}

// Join puts two groups, or one if they are the same, into one component.
func (l Links) Join(a, b int) {
	a, b = l.Root(a), l.Root(b)
	l[a], l[b] = min(a, b), min(a, b)
}

// Components returns the groups of each component at the position of its root. The other entries are nil.
func (l Links) Components(groups []*view.Group) [][]*view.Group {
	components := make([][]*view.Group, len(groups))
	for i, g := range groups {
		if l.Has(i) {
			components[l.Root(i)] = append(components[l.Root(i)], g)
		}
	}
	return components
}

// FallbackDelay is how long a holder leaves a component to the one before it in line.
const FallbackDelay = 2 * time.Second

// PositionInLine lines up the living holders of some groups, in those groups' hash order.
// The position is -1 for a replica that holds none of them.
func PositionInLine(groups []*view.Group) (position, length int) {
	held, firstHeld := false, uint64(math.MaxUint64)
	for _, g := range groups {
		if g.Held {
			held, firstHeld = true, min(firstHeld, shard.Rank(g.ID))
		}
	}
	var before []string
	for _, g := range groups {
		if !g.Held && g.Holder != "" && shard.Rank(g.ID) < firstHeld && !slices.Contains(before, g.Holder) {
			before = append(before, g.Holder)
		}
	}
	if !held {
		return -1, len(before)
	}
	return len(before), len(before) + 1
}
