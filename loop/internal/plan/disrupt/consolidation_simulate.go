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
	choices := slices.Clone(newNodes)
	seen := map[*simulator.Shape]bool{}
	for _, pod := range movedPods(from) {
		if seen[pod.Shape] {
			continue
		}
		seen[pod.Shape] = true
		found := 0
		for node := range w.FeasibleNodes(pod) {
			choices = append(choices, node)
			found++
			if found == choicesPerShape {
				break
			}
		}
	}
	slices.Sort(choices)
	scheduler := w.Scheduler(slices.Compact(choices))
	return func(pod *simulator.Pod) (int, bool) {
		if node, ok := scheduler.Choose(pod); ok {
			return node, true
		}
		return w.FirstFit(pod)
	}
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

// servedHeadroom returns the headroom pods that have room now, and so must have it after a consolidation too.
func (p *planner) servedHeadroom(targets []headroom.Target) (served []*simulator.Pod) {
	_, pods := headroom.Demand(targets).Pods()
	if len(pods) == 0 {
		return nil
	}
	defer p.world.Rollback(p.world.Checkpoint())
	for _, node := range p.proposedNodes() {
		p.world.ReopenNode(node)
	}
	classes := p.world.Classify(pods)
	p.world.Order(classes)
	p.world.Pack(classes, simulator.PackHooks{Placed: func(pod *simulator.Pod, _ int) { served = append(served, pod) }})
	return served
}

// simulateConsolidation buys the new nodes and drains the old ones in turn. It returns a pod that might get no node, and then
// changes nothing. Otherwise it returns nil, and leaves the pods moved and the new nodes closed.
func (p *planner) simulateConsolidation(nodes []*candidate, purchases []scaleup.Purchase, headroom []*simulator.Pod) (stuck *simulator.Pod) {
	w := p.world
	start := w.Checkpoint()
	added := addNodes(w, purchases)
	for _, c := range nodes {
		w.CloseNode(c.index)
	}
	find := likeScheduler(w, nodes, added)
	for _, c := range nodes {
		if blocker := p.risk.mayStrandIn(w, c); blocker != nil {
			stuck = blocker.Pod
		} else {
			c.destinations, stuck = simulateRemoval(w, c, find)
		}
		if stuck != nil {
			w.Rollback(start)
			return stuck
		}
	}
	moved := w.Checkpoint()
	if short := w.PlaceAll(headroom); len(short) > 0 {
		w.Rollback(start)
		return short[0]
	}
	w.Rollback(moved)
	for _, node := range added {
		w.CloseNode(node)
	}
	return nil
}

func addNodes(w *simulator.World, purchases []scaleup.Purchase) (added []int) {
	for _, purchase := range purchases {
		for range purchase.Count {
			added = append(added, w.AddNode(purchase.Group.Template))
		}
	}
	return added
}
