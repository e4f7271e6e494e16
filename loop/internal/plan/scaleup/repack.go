package scaleup

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/simulator"
)

// repack packs the pods of some future nodes again, with the unplaced ones, and returns what is then unplaced.
// The nodes are the world's last. It changes them and the world only if that serves more.
//
// First-fit loads all nodes alike, and so fails on a mix whose nodes differ in shape. Package cost gives each node the pods
// that suit it. Every placement still passes World.Check. Only pending pods are repacked. Bound ones move when their nodes are
// registered, and room that first-fit could not find then would be bought again.
func (p *planner) repack(nodes []futureNode, unplaced []simulator.Class) []simulator.Class {
	notPending := func(pod *simulator.Pod) bool { return !pending(pod) }
	if !p.anyByPrice || len(nodes) == 0 || !slices.ContainsFunc(podsOf(unplaced), pending) {
		return unplaced
	}
	checkpoint, first := p.world.Checkpoint(), p.world.NodeCount()-len(nodes)
	pods, placed := podsOf(unplaced), domainPlacements{}
	nodesOf := map[*plannedGroup][]int{}
	var groups []*plannedGroup
	var emptied []*futureNode
	for i, node := range nodes {
		g := p.byGroup[node.group]
		if g == nil || slices.ContainsFunc(node.pods, notPending) {
			continue
		}
		if nodesOf[g] == nil {
			groups = append(groups, g)
		}
		nodesOf[g] = append(nodesOf[g], first+i)
		emptied = append(emptied, &nodes[i])
		for _, pod := range node.pods {
			p.world.Unplace(pod, first+i)
			placed.add(pod, newNode{index: first + i, group: g})
		}
		pods = append(pods, node.pods...)
	}

	nodeOf := p.packByCost(slices.DeleteFunc(slices.Clone(pods), notPending), groups, nodesOf, placed)
	rest := slices.DeleteFunc(slices.Clone(pods), func(pod *simulator.Pod) bool {
		_, done := nodeOf[pod]
		return done
	})
	left := p.place(p.world.Classify(rest), func(pod *simulator.Pod, node int) { nodeOf[pod] = node })
	if compareUnplaced(left, unplaced) >= 0 {
		p.world.Rollback(checkpoint)
		return unplaced
	}
	for _, node := range emptied {
		node.pods = nil
	}
	hooks := listPodsOn(nodes, first)
	for _, pod := range pods {
		if node, ok := nodeOf[pod]; ok {
			hooks.Placed(pod, node)
		}
	}
	return left
}

// pending is false for bound pods and for headroom.
func pending(pod *simulator.Pod) bool { return pod.Unschedulable }

// packByCost places what it can of some pods on empty nodes of some groups, and returns the nodes of those placed.
func (p *planner) packByCost(
	pods []*simulator.Pod, groups []*plannedGroup, nodesOf map[*plannedGroup][]int, placed domainPlacements,
) map[*simulator.Pod]int {
	classes := p.world.Classify(pods)
	p.world.Order(classes)
	for _, class := range classes {
		p.guessDomains(class, groups, placed)
	}
	demand := p.costClasses(classes, placed)
	problem := newProblem(groups, demand, func(g *plannedGroup) cost.NodeType {
		return cost.NodeType{Free: p.templates.world.Free(g.position), Price: g.Price.In(view.Weight), Limit: len(nodesOf[g])}
	})
	destinations := make([][]int, len(demand))
	for _, node := range problem.Cheapest().Nodes {
		g := groups[node.Type]
		for _, pods := range node.Pods {
			destinations[pods.Class] = append(destinations[pods.Class], slices.Repeat(nodesOf[g][:1], pods.Count)...)
		}
		nodesOf[g] = nodesOf[g][1:]
	}
	return p.placeAt(demand, destinations)
}

// guessDomains deals a class's unplaced pods out to the domains of some groups, starting with the one that has fewest of the class.
func (p *planner) guessDomains(class simulator.Class, groups []*plannedGroup, placed domainPlacements) {
	keys := class.Pods[0].Shape.TopologyKeys()
	if len(keys) == 0 {
		return
	}
	domains, counts := p.domainsOf(keys), map[string]int{}
	var turns []*plannedGroup
	for _, g := range groups {
		known := slices.ContainsFunc(turns, func(other *plannedGroup) bool { return domains[other.position] == domains[g.position] })
		if !known && slices.Contains(p.templates.fits(class.Pods[0]), g.position) {
			turns = append(turns, g)
		}
	}
	var unplaced []*simulator.Pod
	for _, pod := range class.Pods {
		if node, ok := placed[pod]; ok {
			counts[domains[node.group.position]]++
		} else if len(turns) > 0 {
			unplaced = append(unplaced, pod)
		}
	}
	slices.SortStableFunc(turns, func(a, b *plannedGroup) int { return counts[domains[a.position]] - counts[domains[b.position]] })
	for i, pod := range unplaced {
		placed[pod] = newNode{index: -1 - i, group: turns[i%len(turns)]} // As if each had a host of its own.
	}
}

// placeAt places each class's pods on its destinations, for as long as they fit, and returns the nodes of those placed.
// The classes take turns, since a pod's spread constraint may have to wait for a pod in another domain.
func (p *planner) placeAt(classes []costClass, destinations [][]int) map[*simulator.Pod]int {
	nodeOf := map[*simulator.Pod]int{}
	done := make([]int, len(classes))
	for before := -1; len(nodeOf) > before; {
		before = len(nodeOf)
		for i, class := range classes {
			for ; done[i] < len(destinations[i]); done[i]++ {
				pod, node := class.pods[done[i]], destinations[i][done[i]]
				if p.world.Check(pod, node) != simulator.Fits {
					break
				}
				p.world.Place(pod, node)
				nodeOf[pod] = node
			}
		}
	}
	return nodeOf
}
