package disrupt

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/loop/internal/plan/component"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// divide chooses the groups whose candidates the plan tries, and those whose timers it sets.
//
// The candidates of a component compete for the same room, so they are tried together, by its lead: the first holder in its line.
// The lead sets the timers of all its groups. From Options.FallbackAt on, another holder tries them too and sets its own groups'
// timers, in case the lead does not. Until then it only follows: see chooseFollowed, which takes enough and returns postponed.
//
// The division only saves work. Admission simulates all that is under way in the cluster, and has a Basis of its own.
func (p *planner) divide(targets []headroom.Target, enough int) (postponed []string) {
	// Its nodes may never go, so they must not keep other holders' from being unneeded.
	mayNeverShrink := func(g *view.Group) bool { return g.Unresponsive && len(p.underusedIn(g)) > 0 }
	var followed [][]*view.Group
	for _, groups := range p.components(targets) {
		position, _ := component.PositionInLine(groups)
		if position < 0 {
			continue
		}
		hasLead := !slices.ContainsFunc(groups, mayNeverShrink)
		follows := hasLead && position > 0
		if follows && p.requeueIfAhead(p.options.FallbackAt) {
			followed = append(followed, groups)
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
	return p.chooseFollowed(followed, enough)
}

func (p *planner) try(component []*view.Group) {
	for _, g := range component {
		if g.Held || !g.Unresponsive {
			p.groups = append(p.groups, g)
		}
	}
}

// chooseFollowed tries those of the components that other replicas lead in which this one has a node to admit.
//
// Few drains run at once. So once a shard has more than enough such nodes in the components that are tried, it adds no further
// component for a node that would only wait for a drain slot. It returns the shards whose nodes it has postponed in that way.
func (p *planner) chooseFollowed(followed [][]*view.Group, enough int) (postponed []string) {
	if len(followed) == 0 {
		return nil
	}
	tried := map[string]int{}
	count := func(nodes []*view.Node) {
		for _, node := range nodes {
			tried[node.Group.Shard]++
		}
	}
	mustBeTried := func(node *view.Node) bool {
		mayBeEmpty := len(node.Pods) <= len(node.Daemons)+len(node.Terminating) // It would need no drain slot.
		drain := budget.Disruption{Node: node.Name, Group: node.Group.ID, Reason: ledger.Underutilized}
		return tried[node.Group.Shard] <= enough || mayBeEmpty || p.budgets.Check(drain) != nil
	}
	lastDelete := p.lastDelete()
	count(p.nodesToAdmit(p.groups, lastDelete))
	for _, groups := range followed {
		nodes := p.nodesToAdmit(groups, lastDelete)
		if slices.ContainsFunc(nodes, mustBeTried) {
			p.try(groups)
			count(nodes)
			continue
		}
		for _, node := range nodes {
			postponed = append(postponed, node.Group.Shard)
		}
	}
	return postponed
}

// nodesToAdmit returns the nodes of the held groups that have a timer, and whose waits are over. Nothing else of them is checked.
func (p *planner) nodesToAdmit(groups []*view.Group, lastDelete time.Time) (nodes []*view.Node) {
	for _, g := range groups {
		if !g.Held {
			continue
		}
		for _, i := range p.nodesToCheck(g) {
			c := p.newCandidate(i)
			if !c.since.IsZero() && c.State != view.Removing && p.waitsAreOver(c, lastDelete) {
				nodes = append(nodes, p.view.Nodes[i])
			}
		}
	}
	return nodes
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
