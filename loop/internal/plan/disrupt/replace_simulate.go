package disrupt

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// choicesPerShape is how many of the nodes that a shape fits are among the choices of the modelled scheduler.
const choicesPerShape = 16

// likeScheduler returns a finder that spreads the pods of some closed nodes as the default scheduler would.
// To bound the cost, it chooses among the new nodes and a few others for each shape, and only then takes any that fits.
func likeScheduler(w *simulator.World, from []*candidate, newNodes []int) nodeFinder {
	choices := slices.Concat(choicesFor(w, from), newNodes)
	slices.Sort(choices)
	scheduler := w.Scheduler(slices.Compact(choices))
	return func(pod *simulator.Pod) (int, bool) {
		if node, ok := scheduler.Choose(pod); ok {
			return node, true
		}
		return w.FirstFit(pod)
	}
}

// choicesFor returns, in order, a few open nodes for each shape of pod that must leave the given ones.
func choicesFor(w *simulator.World, from []*candidate) (choices []int) {
	for _, pod := range onePodPerShape(w, from) {
		choices = append(choices, firstFeasible(w, pod, choicesPerShape)...)
	}
	slices.Sort(choices)
	return slices.Compact(choices)
}

// onePodPerShape returns the first of each shape among the pods that must leave some nodes.
func onePodPerShape(w *simulator.World, from []*candidate) (examples []*simulator.Pod) {
	seen := map[*simulator.Shape]bool{}
	for _, pod := range movedPods(from) {
		if shape := w.Shape(pod); !seen[shape] {
			seen[shape] = true
			examples = append(examples, pod)
		}
	}
	return examples
}

// firstFeasible returns up to limit open nodes that a pod fits.
func firstFeasible(w *simulator.World, pod *simulator.Pod, limit int) (nodes []int) {
	for node := range w.FeasibleNodes(pod) {
		nodes = append(nodes, node)
		if len(nodes) == limit {
			break
		}
	}
	return nodes
}

func movedPods(nodes []*candidate) (pods []*simulator.Pod) {
	for _, c := range nodes {
		pods = append(pods, c.Moved...)
	}
	return pods
}

// inDrainOrder puts the nodes with the largest pods first. The last pods get only the gaps that the scheduler has left.
func inDrainOrder(nodes []*candidate) []*candidate {
	largest := func(c *candidate) (size int64) {
		for _, pod := range c.Moved {
			size = max(size, pod.Shape.Requests.WeightedSize())
		}
		return size
	}
	return slices.SortedFunc(slices.Values(nodes), func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(largest(b), largest(a)), cmp.Compare(a.index, b.index))
	})
}

// keptHeadroom is the headroom that has room now, and so must have it after each replacement too.
type keptHeadroom struct {
	pods []*simulator.Pod
	// leaving are nodes that are closed to moving pods, since they may go later. Until then their room counts as headroom.
	leaving []int
}

func (p *planner) keptHeadroom(targets []headroom.Target, leaving []int) keptHeadroom {
	_, pods := headroom.Demand(targets).Pods()
	short := map[*simulator.Pod]int{}
	for _, pod := range (keptHeadroom{pods, leaving}).unplaced(p.world) {
		short[pod]++
	}
	return keptHeadroom{leaving: leaving, pods: slices.DeleteFunc(pods, func(pod *simulator.Pod) bool {
		short[pod]--
		return short[pod] >= 0
	})}
}

// unplaced returns the headroom pods that have no room, and changes nothing.
func (h keptHeadroom) unplaced(w *simulator.World) []*simulator.Pod {
	if len(h.pods) == 0 {
		return nil
	}
	defer w.Rollback(w.Checkpoint())
	for _, node := range h.leaving {
		w.ReopenNode(node)
	}
	return w.PlaceAll(h.pods)
}

// cost is the work of unplaced, counted in pods moved.
func (h keptHeadroom) cost() int { return len(h.pods) + min(len(h.pods), 1)*len(h.leaving)/4 }

// simulateReplacement buys the new nodes and drains the old ones in turn. It returns a pod that might get no node, and then
// changes nothing. Otherwise it returns nil, and leaves the pods moved.
//
// The model of the scheduler is not exact, and drains overlap. A purchase that is enough only by luck would leave the last node
// behind, or half drained. So it must also be enough with the drains in the opposite order.
func (p *planner) simulateReplacement(nodes []*candidate, purchases []scaleup.Purchase, headroom keptHeadroom) (stuck *simulator.Pod) {
	w := p.world
	start := w.Checkpoint()
	added := addNodes(w, purchases)
	for _, c := range nodes {
		w.CloseNode(c.index)
	}
	bought := w.Checkpoint()
	backward := slices.Clone(nodes)
	slices.Reverse(backward)
	stuck = moveAll(w, backward, likeScheduler(w, nodes, added), nil)
	w.Rollback(bought)
	if stuck == nil {
		stuck = moveAll(w, nodes, likeScheduler(w, nodes, added), p.risk)
	}
	if short := headroom.unplaced(w); stuck == nil && len(short) > 0 {
		stuck = short[0]
	}
	if stuck != nil {
		w.Rollback(start)
	}
	return stuck
}

// moveAll empties the nodes in turn, as far as a pod that finds no node. With a risk check, also one that might not.
func moveAll(w *simulator.World, nodes []*candidate, find nodeFinder, risk *riskCheck) (stuck *simulator.Pod) {
	for _, c := range nodes {
		if risk != nil {
			if blocker := risk.mayStrandIn(w, c); blocker != nil {
				return blocker.Pod
			}
		}
		if c.destinations, stuck = simulateRemoval(w, c, find); stuck != nil {
			return stuck
		}
	}
	return nil
}

// repeatReplacement makes the moves of a simulation that has succeeded once, without its checks.
func (p *planner) repeatReplacement(nodes []*candidate, purchases []scaleup.Purchase) {
	moveAll(p.world, nodes, likeScheduler(p.world, nodes, addNodes(p.world, purchases)), nil)
}

func addNodes(w *simulator.World, purchases []scaleup.Purchase) (added []int) {
	for _, purchase := range purchases {
		for range purchase.Count {
			added = append(added, w.AddNode(purchase.Group.Template))
		}
	}
	return added
}
