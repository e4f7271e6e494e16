package scaledown

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/shard"
)

// clockSkew is how far the API server's clock may be ahead of ours.
const clockSkew = time.Minute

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
	// to lines up with Moved, once the pods have found room.
	to []int
}

func (c *candidate) busy() bool { return len(c.Moved)+len(c.Dropped) > 0 }

// candidates returns the nodes to try, best first. Besides those of the held
// groups it has those that other holders already count on losing, and those of
// groups balanced against ours: every replica then picks the same ones.
func (p *planner) candidates() (all []*candidate) {
	// kinds has one of each set of similar groups in which we have candidates.
	var kinds []*view.Group
	balanced := func(g *view.Group) bool {
		return slices.ContainsFunc(kinds, func(kind *view.Group) bool { return p.options.Similar(g, kind) })
	}
	for _, g := range p.Groups {
		if g.Held && g.Mode != shard.Evacuate {
			found := p.candidatesIn(g, true)
			if all = append(all, found...); p.options.Similar != nil && len(found) > 0 && !balanced(g) {
				kinds = append(kinds, g)
			}
		}
	}
	for _, g := range p.Groups {
		if len(all) > 0 && !g.Held && g.Mode != shard.Evacuate && !g.Sluggish && g.Staying > g.Min {
			all = append(all, p.candidatesIn(g, balanced(g))...)
		}
	}
	slices.SortFunc(all, betterCandidate)
	return all
}

func (p *planner) candidatesIn(g *view.Group, untimedToo bool) (found []*candidate) {
	for _, i := range g.Nodes {
		if _, timed := g.Record.Timers.Unneeded[p.Nodes[i].Name]; p.Nodes[i].State == view.Doomed || !timed && !untimedToo {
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
	return found
}

// betterCandidate puts running timers first, so that a newcomer never costs them
// their place. It ends on the last name, because pods move to the first.
func betterCandidate(a, b *candidate) int {
	return cmp.Or(
		falseFirst(a.since.IsZero(), b.since.IsZero()),
		falseFirst(a.busy(), b.busy()),
		cmp.Compare(b.rank, a.rank),
		a.since.Compare(b.since),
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

// consider applies the tests that need no simulation. An evacuation skips
// those that are about economy, and has its own way with minimums.
func (p *planner) consider(i int) (*candidate, Keep) {
	node := &p.Nodes[i]
	g := node.Group
	c := &candidate{Node: node, index: i}
	// An older timer was for an earlier node of the same name.
	if since := g.Record.Timers.Unneeded[node.Name]; since.After(node.Created.Add(-clockSkew)) {
		c.since = since
	}
	switch {
	case !p.options.Enabled || !g.Mode.Shrinks():
		return c, Keep{Reason: Disabled}
	case g.Record.Hold != "":
		return c, Keep{Reason: OnHold}
	case drainrule.Disabled(node.Node):
		return c, Keep{Reason: Annotated}
	case node.Twin:
		return c, Keep{Reason: Twin}
	case node.State == view.Starting:
		return c, Keep{Reason: NotStarted}
	case node.State == view.Unready && !p.options.UnreadyEnabled:
		return c, Keep{Reason: UnreadyKept}
	}
	if g.Mode != shard.Evacuate {
		var threshold float64
		if c.utilization, threshold = utilization(p.Cluster, node, p.Now); c.utilization > threshold {
			return c, Keep{Reason: Utilized}
		}
		if reason := p.floors.objection(node); reason != "" {
			return c, Keep{Reason: reason}
		}
	}
	c.Load = p.judge.Sort(node.Node, node.Pods)
	if blocker := cmp.Or(c.Blocker, p.budgetBlocker(c)); blocker != nil {
		return c, Keep{Blocked, blocker}
	}
	return c, Keep{}
}

func (p *planner) note(c *candidate, keep Keep) {
	if c.Group.Held {
		p.decision.Kept[c.Name] = keep
	}
}
