package disrupt

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/component"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/simulator"
)

// divide chooses the groups whose candidates the plan tries, and those whose timers it sets.
//
// The candidates of a component compete for the same room, so they are tried together, by its lead: the first holder in its line.
// The lead sets the timers of all its groups. From Options.FallbackAt on, another holder tries them too and sets its own groups'
// timers, in case the lead does not. Until then it tries them only to admit a node. See tryToAdmit for enough and postponed.
//
// The division only saves work. Admission simulates all that is under way in the cluster, and has a Basis of its own.
func (p *planner) divide(targets []headroom.Target, enough int) (postponed []string) {
	// Its nodes may never go, so they must not keep other holders' from being unneeded.
	mayNeverShrink := func(g *view.Group) bool { return g.Unresponsive && len(p.underusedIn(g)) > 0 }
	var leftToLead [][]*view.Group
	for _, groups := range p.components(targets) {
		position, _ := component.PositionInLine(groups)
		if position < 0 {
			continue
		}
		hasLead := !slices.ContainsFunc(groups, mayNeverShrink)
		follows := hasLead && position > 0
		if follows && p.requeueIfAhead(p.options.FallbackAt) {
			leftToLead = append(leftToLead, groups)
			continue
		}
		p.try(groups)
		for _, g := range groups {
			if g.Held || hasLead && !follows {
				p.timed[g] = true
			}
			if g.Held && follows {
				p.decision.Fallback = append(p.decision.Fallback, g.ID)
			}
		}
	}
	return p.tryToAdmit(leftToLead, enough)
}

func (p *planner) try(component []*view.Group) {
	for _, g := range component {
		if g.Held || !g.Unresponsive {
			p.groups = append(p.groups, g)
		}
	}
}

// components links each group with those that the pods of its underused nodes could reach, and the groups that share headroom.
// As in scale-up, a group's template stands for its nodes. The cost is a visit to each of those nodes.
func (p *planner) components(targets []headroom.Target) [][]*view.Group {
	v := p.view
	holdsAll := !slices.ContainsFunc(v.Groups, func(g *view.Group) bool { return !g.Held })
	if holdsAll || len(v.Underused) == 0 || hasFloor(p.options.Limits) {
		return [][]*view.Group{v.Groups}
	}
	empty := v.Cluster.WithoutNodes()
	empty.DaemonSets = nil // Room plays no part.
	world := simulator.NewWorld(empty)
	l := newLinker(v, world, nil)
	for _, i := range v.Underused {
		l.linkNode(v.Nodes[i])
	}
	for _, target := range targets {
		l.link(world.Reach(target.Pod))
	}
	return l.Components(v.Groups)
}
