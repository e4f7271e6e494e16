package scaleup

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/simulator"
)

// A mix is a number of nodes for each of the planner's groups, on top of those that it has bought.
type mix []int

func (m mix) nodes() (sum int) {
	for _, n := range m {
		sum += n
	}
	return sum
}

func (m mix) empty() bool { return m.nodes() == 0 }

// neighbours returns the mixes that have one node less, one more of a suitable group, or both. None is empty.
func (m mix) neighbours(suitable []bool) (all []mix) {
	with := func(from mix, group, delta int) mix {
		changed := slices.Clone(from)
		changed[group] += delta
		return changed
	}
	starts := []mix{m}
	for i, n := range m {
		if n > 0 {
			starts = append(starts, with(m, i, -1))
		}
	}
	all = slices.Clone(starts)
	for _, start := range starts {
		for i := range m {
			if suitable[i] {
				all = append(all, with(start, i, 1))
			}
		}
	}
	return slices.DeleteFunc(all, mix.empty)
}

// mixNode is a node of a mix, or all the nodes of an all-or-nothing group.
type mixNode struct {
	group *plannedGroup
	count int
	// load is the share in use of the resource that the node has least left of.
	load float64
}

func (p *planner) mixOf(nodes []mixNode) mix {
	m := make(mix, len(p.groups))
	for _, n := range nodes {
		m[n.group.position] += n.count
	}
	return m
}

// wellFilled returns the nodes that have three quarters of some resource in use.
func wellFilled(nodes []mixNode) []mixNode {
	return slices.DeleteFunc(slices.Clone(nodes), func(n mixNode) bool { return n.load < 0.75 })
}

// cheapestNodes solves the problem of each tier in turn, for the pods that those before it have left.
// The price function may differ from the real one, to steer the result. The nodes are within all limits.
func (p *planner) cheapestNodes(classes []costClass, price func(*plannedGroup) float64) (nodes []mixNode, limited bool) {
	defer p.restore(p.save())
	classes = slices.Clone(classes)
	spreading := slices.ContainsFunc(classes, func(c costClass) bool { return len(c.Fits) < len(p.templates.fits(c.pods[0])) })
	for _, tier := range p.tiers {
		problem := newProblem(tier, classes, func(g *plannedGroup) cost.NodeType {
			n := max(g.MinIncrease(g.bought), 1) // An all-or-nothing group is like one large node.
			free := simulator.Resources{}.Plus(p.templates.world.Free(g.position), n)
			return cost.NodeType{Free: free, Price: price(g) * float64(n), Limit: p.limits.room(g) / n}
		})
		for _, node := range problem.Cheapest().Nodes {
			var load simulator.Resources
			for _, pods := range node.Pods {
				load = load.Plus(classes[pods.Class].Requests, pods.Count)
			}
			g := p.smallestSharing(tier[node.Type], node.Pods, classes, spreading)
			if g == nil {
				limited = true
				continue
			}
			for _, pods := range node.Pods {
				classes[pods.Class].Count -= pods.Count
			}
			nodes = append(nodes, mixNode{group: g, count: g.MinIncrease(g.bought), load: fullest(load, problem.Types[node.Type].Free)})
			p.limits.add(g, g.MinIncrease(g.bought))
		}
	}
	return nodes, limited
}

func fullest(load, free simulator.Resources) float64 {
	share := func(used, all int64) float64 { return float64(used) / float64(max(all, 1)) }
	most := max(share(load.MilliCPU, free.MilliCPU), share(load.Memory, free.Memory), share(load.Pods, free.Pods))
	for name, amount := range load.Extended {
		most = max(most, share(amount, free.Extended[name]))
	}
	return most
}

// smallestSharing returns the group to buy a node from: the chosen one, or a smaller one like it that its pods fit. That evens out
// the zones, for balancing, and for pods that spread, which any full zone would hold up. It returns nil if the limits leave no room.
func (p *planner) smallestSharing(chosen *plannedGroup, pods []cost.Pods, classes []costClass, spreading bool) (smallest *plannedGroup) {
	if p.limits.room(chosen) > 0 {
		smallest = chosen
	}
	for _, g := range p.tiers[chosen.tier] {
		if smallest != nil && g.size() >= smallest.size() {
			continue
		}
		shares := p.options.Balance.Enabled && p.mayShare(chosen, g, true) ||
			spreading && g.price() == chosen.price() && sameSize(g, chosen) && !g.AllOrNothing && !chosen.AllOrNothing
		unfit := func(pods cost.Pods) bool {
			return !slices.Contains(p.templates.fits(classes[pods.Class].pods[0]), g.position)
		}
		if shares && p.limits.room(g) > 0 && !slices.ContainsFunc(pods, unfit) {
			smallest = g
		}
	}
	return smallest
}

// imbalance counts the nodes by which the groups of a mix would exceed others that they are balanced with, beyond one.
func (p *planner) imbalance(m mix) (excess int) {
	for i, g := range p.groups {
		if m[i] == 0 || !p.options.Balance.Enabled {
			continue
		}
		for _, other := range p.tiers[g.tier] {
			if p.limits.room(other) > m[other.position] && p.mayShare(g, other, true) {
				excess += max(g.size()+m[i]-other.size()-m[other.position]-1, 0)
			}
		}
	}
	return excess
}

// addMix buys as much of a mix as the limits allow, and adds its nodes to the world in the order of futureNodes.
func (p *planner) addMix(m mix) (nodes []futureNode) {
	for i, g := range p.groups {
		n := min(m[i], p.limits.room(g))
		for ordinal := range n {
			nodes = append(nodes, futureNode{group: g.Group, ordinal: ordinal})
		}
		p.limits.add(g, n)
	}
	slices.SortFunc(nodes, compareFutureNodes)
	for _, node := range nodes {
		p.world.AddNode(node.group.Template)
	}
	return nodes
}

// savepoint is the world and the purchases at some moment.
type savepoint struct {
	world  simulator.Checkpoint
	bought []int
}

func (p *planner) save() savepoint {
	s := savepoint{world: p.world.Checkpoint(), bought: make([]int, len(p.groups))}
	for i, g := range p.groups {
		s.bought[i] = g.bought
	}
	return s
}

func (p *planner) restore(s savepoint) {
	p.world.Rollback(s.world)
	for i, n := range p.boughtSince(s) {
		if n != 0 {
			p.limits.add(p.groups[i], -n)
		}
	}
}

func (p *planner) boughtSince(s savepoint) mix {
	m := make(mix, len(p.groups))
	for i, g := range p.groups {
		m[i] = g.bought - s.bought[i]
	}
	return m
}
