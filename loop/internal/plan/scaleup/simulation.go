package scaleup

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxReorders bounds the further orders in which one simulation packs.
const maxReorders = 3

// simulation is the outcome of placing the demand with some purchases in place.
type simulation struct {
	// bought lines up with the planner's groups.
	bought []int
	// nodes are the future nodes, in the order in which the world has them.
	nodes                          []futureNode
	unplacedPods, unplacedHeadroom []simulator.Class
}

// simulate places all demand afresh. It leaves the world with the real pods placed, but not the headroom pods.
func (p *planner) simulate() simulation {
	p.world.Rollback(p.baseline)
	sim := simulation{nodes: futureNodes(p.allGroups, p.groups)}
	for _, g := range p.groups {
		sim.bought = append(sim.bought, g.bought)
	}
	first := p.world.NodeCount()
	for _, node := range sim.nodes {
		p.addFutureNode(node)
	}
	placeHeadroom := func() {
		defer p.world.Rollback(p.world.Checkpoint())
		sim.unplacedHeadroom = p.place(p.headroom, func(pod *simulator.Pod, node int) {
			if node >= first && !slices.Contains(sim.nodes[node-first].headroom, pod) {
				sim.nodes[node-first].headroom = append(sim.nodes[node-first].headroom, pod)
			}
		})
	}
	if len(p.headroom) == 0 || !slices.ContainsFunc(p.pods, p.refused) {
		p.placePods(&sim, first)
		placeHeadroom()
		return sim
	}
	// Scale-down holds no room for such pods. If they took headroom's here, it would be bought and removed for ever.
	withoutPods := p.world.Checkpoint()
	p.place(slices.DeleteFunc(slices.Clone(p.pods), p.refused), nil)
	placeHeadroom()
	p.world.Rollback(withoutPods)
	p.placePods(&sim, first)
	return sim
}

// refused says whether such pods have stayed pending beside a node that they seem to fit.
func (p *planner) refused(class simulator.Class) bool {
	pod := class.Pods[0]
	return pod.Unschedulable && slices.ContainsFunc(p.view.Groups, func(g *view.Group) bool { return g.ShapeBackedOff(pod, p.view.Now) })
}

// placePods packs the real pods, and lists in sim those that go to nodes from firstFuture on.
//
// It is first-fit decreasing with reordering. First-fit is greedy, so unplaced pods may be the fault of the order
// and not of the room. It then tries again class by class and, if at most a quarter are unplaced, with their
// classes first. Only an attempt that serves more replaces the best, so the result is never worse than the first.
// It packs once if everything fits, and at most maxReorders+3 times.
func (p *planner) placePods(sim *simulation, firstFuture int) {
	checkpoint := p.world.Checkpoint()
	hooks := listPodsOn(sim.nodes, firstFuture)
	order := slices.Clone(p.pods)
	p.world.Order(order)
	var interleaved bool
	packBest := func() { sim.unplacedPods, interleaved = p.packTightly(order, hooks) }
	packBest()

	best := *sim
	worldHasBest := true
	undo := func() {
		p.world.Rollback(checkpoint)
		for i := range sim.nodes {
			sim.nodes[i].pods = nil
		}
	}
	try := func(order []simulator.Class) {
		pack := func() { sim.unplacedPods = p.world.Pack(order, hooks) }
		undo()
		pack()
		worldHasBest = sim.servesMoreThan(best)
		if worldHasBest {
			best, packBest = *sim, pack
		}
	}
	if unplaced := count(sim.unplacedPods); interleaved && unplaced > 0 && unplaced < count(order) {
		try(order)
	}
	reordered := order
	for range maxReorders {
		if len(order) <= 1 || len(sim.unplacedPods) == 0 || count(sim.unplacedPods)*4 > count(order) {
			break
		}
		reordered = promote(reordered, sim.unplacedPods)
		try(reordered)
	}
	if !worldHasBest {
		undo()
		packBest()
	}
	sim.unplacedPods = p.repack(sim.nodes, sim.unplacedPods)
}

// listPodsOn adds to some nodes, which are the world's from first on, the pods that are placed there.
func listPodsOn(nodes []futureNode, first int) simulator.PackHooks {
	return simulator.PackHooks{Placed: func(pod *simulator.Pod, node int) {
		if node >= first {
			nodes[node-first].pods = append(nodes[node-first].pods, pod)
		}
	}}
}

// promote returns order with the classes that have unplaced pods ahead of the others of their priority.
func promote(order, left []simulator.Class) []simulator.Class {
	last := func(c simulator.Class) *simulator.Pod { return c.Pods[len(c.Pods)-1] }
	ahead := map[*simulator.Pod]int{}
	for _, class := range left {
		ahead[last(class)] = 1
	}
	return slices.SortedStableFunc(slices.Values(order), func(a, b simulator.Class) int {
		return cmp.Or(cmp.Compare(last(b).Shape.Priority, last(a).Shape.Priority), ahead[last(b)]-ahead[last(a)])
	})
}

// place packs classes without buying, and returns what is left.
func (p *planner) place(classes []simulator.Class, placed func(*simulator.Pod, int)) []simulator.Class {
	classes = slices.Clone(classes)
	p.world.Order(classes)
	return p.world.Pack(classes, simulator.PackHooks{Placed: placed})
}

// revert goes back to the purchases of an earlier simulation.
func (p *planner) revert(sim simulation) simulation {
	changed := false
	for i, g := range p.groups {
		changed = changed || g.bought != sim.bought[i]
		p.limits.add(g, sim.bought[i]-g.bought)
	}
	if changed {
		return p.simulate()
	}
	return sim
}

// trim gives back bought nodes for as long as some are empty, but ignores the first floor[i] of each group.
func (p *planner) trim(sim simulation, floor []int) simulation {
	for {
		empty := map[string]int{}
		for i := range sim.nodes {
			node := &sim.nodes[i]
			if node.bought() && len(node.pods)+len(node.headroom) == 0 && node.ordinal >= node.group.Upcoming+floor[p.byGroup[node.group].position] {
				empty[node.group.ID]++
			}
		}
		trimmed := false
		for _, g := range p.groups {
			if n := empty[g.ID]; n > 0 && (!g.AllOrNothing || n == g.bought) {
				p.limits.add(g, -n)
				trimmed = true
			}
		}
		if !trimmed {
			return sim
		}
		sim = p.simulate()
	}
}

// servesMoreThan compares the unplaced pods, from the highest priority down to the headroom pods.
func (sim simulation) servesMoreThan(other simulation) bool {
	return cmp.Or(compareUnplaced(sim.unplacedPods, other.unplacedPods), count(sim.unplacedHeadroom)-count(other.unplacedHeadroom)) < 0
}

// compareUnplaced is negative if a has fewer pods than b, at the highest priority at which they differ.
func compareUnplaced(a, b []simulator.Class) int {
	excess := map[int32]int{}
	for _, class := range a {
		excess[class.Pods[0].Shape.Priority] += len(class.Pods)
	}
	for _, class := range b {
		excess[class.Pods[0].Shape.Priority] -= len(class.Pods)
	}
	for _, priority := range slices.Backward(slices.Sorted(maps.Keys(excess))) {
		if excess[priority] != 0 {
			return excess[priority]
		}
	}
	return 0
}

func count(classes []simulator.Class) (pods int) {
	for _, class := range classes {
		pods += len(class.Pods)
	}
	return pods
}

func podsOf(classes []simulator.Class) (pods []*simulator.Pod) {
	for _, class := range classes {
		pods = append(pods, class.Pods...)
	}
	return pods
}
