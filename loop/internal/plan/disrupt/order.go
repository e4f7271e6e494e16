package disrupt

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/simulator"
)

// enoughChoices is the number of nodes from which on a pod is no more urgent than any other.
const enoughChoices = 16

// evictionOrder decides in which order one node's pods leave. The planner's search and the drain itself share it, so
// that what is checked is what is done.
//
// It is the most-constrained-first heuristic: the pod with the fewest feasible nodes goes before others can take them.
// Assured pods can wait, as they find a node in any order. A step looks for up to enoughChoices nodes for each pod.
type evictionOrder struct {
	view  *view.View
	rules *drainrule.Rules
	bands []config.Band
	// world has the node closed.
	world *simulator.World
	node  int
}

// next returns the pods to evict now, given which of them are assured of a node. A pod that is not goes
// first and alone, the one with the fewest nodes to choose from. If no pod can go while the others
// stay, next returns none: the rest can only go together, and may have to wait for the node's deletion.
func (o *evictionOrder) next(pods []*simulator.Pod, assured []bool) []*simulator.Pod {
	if len(pods) == 0 {
		return nil
	}
	band := drainrule.BandOf(slices.MinFunc(pods, byPriority), o.bands)
	var together []*simulator.Pod
	var alone *simulator.Pod
	fewest := 0
	for i, pod := range pods {
		switch {
		case drainrule.BandOf(pod, o.bands) != band:
		case assured[i]:
			together = append(together, pod)
		default:
			choices := len(o.feasibleNodes(pod, enoughChoices))
			if choices > 0 && (alone == nil || cmp.Or(cmp.Compare(choices, fewest), simulator.LargerFirst(pod, alone)) < 0) {
				alone, fewest = pod, choices
			}
		}
	}
	if alone != nil {
		return []*simulator.Pod{alone}
	}
	return together
}

// feasibleNodes returns up to limit nodes that the pod's replacement pod would fit now.
func (o *evictionOrder) feasibleNodes(pod *simulator.Pod, limit int) []int {
	defer o.world.Rollback(o.world.Checkpoint())
	o.unplace(pod)
	return firstFeasible(o.world, pod, limit)
}

// unplace takes a pod off the node, unless it is a replacement pod that is not bound yet.
func (o *evictionOrder) unplace(pod *simulator.Pod) {
	if pod.Node != "" {
		o.world.Unplace(pod, o.node)
	}
}

func byPriority(a, b *simulator.Pod) int { return cmp.Compare(a.Shape.Priority, b.Shape.Priority) }

// replacementPodOf returns a pending pod like the one given.
func replacementPodOf(pod *simulator.Pod) *simulator.Pod {
	replacement := *pod
	replacement.Node, replacement.DeletionTime, replacement.Unschedulable = "", time.Time{}, false
	return &replacement
}

func every(flags []bool) bool { return !slices.Contains(flags, false) }
