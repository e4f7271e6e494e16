package disrupt

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// nodeFinder returns an open node that a pod fits.
type nodeFinder func(pod *simulator.Pod) (node int, ok bool)

// movePods takes pods off a node and places them where find says, largest first.
// It returns their destinations, or changes nothing and returns a pod that has none.
func movePods(w *simulator.World, from int, pods []*simulator.Pod, find nodeFinder) (to []int, unplaced *simulator.Pod) {
	start := w.Checkpoint()
	to = make([]int, len(pods))
	left := make([]int, len(pods))
	for i, pod := range pods {
		w.Unplace(pod, from)
		left[i] = i
	}
	slices.SortStableFunc(left, func(a, b int) int { return simulator.LargerFirst(pods[a], pods[b]) })
	// Placing one pod can satisfy another's affinity or spread, so repeat until a round places none.
	for before := -1; len(left) > 0; {
		if len(left) == before {
			w.Rollback(start)
			return nil, pods[left[0]]
		}
		before = len(left)
		left = slices.DeleteFunc(left, func(i int) bool {
			node, ok := find(pods[i])
			if ok {
				w.Place(pods[i], node)
				to[i] = node
			}
			return ok
		})
	}
	return to, nil
}

// simulateRemoval deletes a candidate's Node and moves all its pods. If a pod has no destination, it changes nothing.
func simulateRemoval(w *simulator.World, c *candidate, find nodeFinder) (to []int, unplaced *simulator.Pod) {
	start := w.Checkpoint()
	w.DeleteNode(c.index)
	to, unplaced = movePods(w, c.index, c.Moved, find)
	if unplaced != nil {
		w.Rollback(start)
	}
	return to, unplaced
}

// noDestination gives the reason for a pod that fits nowhere, which may be a claim that the simulator does not model.
func noDestination(w *simulator.World, pod *simulator.Pod) Keep {
	if w.Shape(pod).Unknown != "" {
		return Keep{Reason: reason.NoDestination, Blocker: &drainrule.Blocker{Pod: pod, Reason: reason.UnmodelledPod}}
	}
	return Keep{Reason: reason.NoDestination, Blocker: &drainrule.Blocker{Pod: pod, Reason: reason.NoRoom}}
}

// preferring tries the node that a pod was planned onto before any other.
func preferring(w *simulator.World, planned map[*simulator.Pod]int) nodeFinder {
	return func(pod *simulator.Pod) (int, bool) {
		if node, ok := planned[pod]; ok && w.Check(pod, node) == simulator.Fits {
			return node, true
		}
		return w.FirstFit(pod)
	}
}

// reopen undoes the closing of a candidate, unless the node takes no pods anyway.
func reopen(w *simulator.World, c *candidate) {
	if c.TakesPods() {
		w.ReopenNode(c.index)
	}
}

func (p *planner) markDestinations(nodes []int) {
	for _, node := range nodes {
		if node < len(p.isDestination) { // The others are upcoming.
			p.isDestination[node] = true
		}
	}
}

func closeNodes(w *simulator.World, nodes []int) {
	for _, node := range nodes {
		w.CloseNode(node)
	}
}

func reopenNodes(w *simulator.World, nodes []int) {
	for _, node := range nodes {
		w.ReopenNode(node)
	}
}
