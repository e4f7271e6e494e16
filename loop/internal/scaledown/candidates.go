package scaledown

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/shard"
)

// candidate is a node that could go if its pods found room.
type candidate struct {
	*view.Node
	drainrule.Load
	index       int
	utilization float64
	// since is when the node was first found unneeded, or zero.
	since time.Time
	// rank is the size that its group would have before it went, when groups are balanced.
	rank int
	kept bool
	// to lines up with Moved, once the pods have found room.
	to []int
}

func (c *candidate) busy() bool { return len(c.Moved)+len(c.Dropped) > 0 }

// candidates returns the nodes to try, best first. Besides those of the held
// groups it has those that other holders already count on losing, and those of
// groups balanced against ours: every replica then picks the same ones.
func (p *planner) candidates() []*candidate {
	var all []*candidate
	for _, g := range p.Groups {
		if g.Mode == shard.Evacuate || g.Sluggish && !g.Held {
			continue
		}
		whole := g.Held || p.balancedWithHeld(g)
		var found []*candidate
		for _, i := range g.Nodes {
			if _, timed := g.Record.Timers.Unneeded[p.Nodes[i].Name]; p.Nodes[i].State == view.Doomed || !whole && !timed {
				continue
			}
			if c, keep := p.consider(i); keep.Reason == "" {
				found = append(found, c)
			} else {
				p.note(c, keep)
			}
		}
		if p.options.Similar != nil {
			slices.SortFunc(found, betterCandidate)
			for k, c := range found {
				c.rank = g.Staying - k
			}
		}
		all = append(all, found...)
	}
	slices.SortFunc(all, betterCandidate)
	return all
}

func (p *planner) balancedWithHeld(g *view.Group) bool {
	return p.options.Similar != nil && len(g.Nodes) > 0 &&
		slices.ContainsFunc(p.Groups, func(other *view.Group) bool { return other.Held && p.options.Similar(g, other) })
}

// betterCandidate ends on the last name, because pods move to the first.
func betterCandidate(a, b *candidate) int {
	return cmp.Or(
		falseFirst(a.since.IsZero(), b.since.IsZero()),
		falseFirst(a.busy(), b.busy()),
		cmp.Compare(b.rank, a.rank),
		cmp.Compare(a.utilization, b.utilization),
		cmp.Compare(b.index, a.index),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// consider applies the tests that need no simulation. An evacuation skips those that are about economy.
func (p *planner) consider(i int) (*candidate, Keep) {
	node := &p.Nodes[i]
	g := node.Group
	c := &candidate{Node: node, index: i, since: g.Record.Timers.Unneeded[node.Name]}
	switch {
	case !p.options.Enabled || !g.Mode.Shrinks():
		return c, Keep{Reason: Disabled}
	case drainrule.Disabled(node.Node):
		return c, Keep{Reason: Annotated}
	case node.Twin:
		return c, Keep{Reason: Twin}
	case node.State == view.Starting:
		return c, Keep{Reason: NotStarted}
	case node.State == view.Unready && !p.options.UnreadyEnabled:
		return c, Keep{Reason: UnreadyKept}
	}
	if reason := p.floors.objection(node); reason != "" {
		return c, Keep{Reason: reason}
	}
	var threshold float64
	if c.utilization, threshold = utilization(node, p.Now); c.utilization > threshold && g.Mode != shard.Evacuate {
		return c, Keep{Reason: Utilized}
	}
	c.Load = p.judge.Sort(node.Node, node.Pods)
	if blocker := cmp.Or(c.Blocker, p.budgets.blocker(c.Evicted())); blocker != nil {
		return c, Keep{Blocked, blocker}
	}
	return c, Keep{}
}

func (p *planner) note(c *candidate, keep Keep) {
	c.kept = true
	if c.Group.Held {
		p.decision.Kept[c.Name] = keep
	}
}
