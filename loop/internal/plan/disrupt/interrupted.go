package disrupt

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// podsThatNeedRoom returns the pods of an interrupted node that will need another, whether or not we may evict them.
// A terminating or surged pod is left out, since its replacement pod counts instead. So is a pod that no controller will replace.
// A member of a PodGroup with a topology key is left out too: only as a gang is its replacement pod bought for in the right domain.
func podsThatNeedRoom(v *view.View, node *view.Node, rules drainrule.Options) []*simulator.Pod {
	return slices.DeleteFunc(slices.Clone(node.Pods), func(pod *simulator.Pod) bool {
		replaced := pod.Terminating() || pod.Traits.Surged
		group := v.Workloads.PodGroupOf(pod)
		return pod.PerNode() || replaced || pod.Traits.Owner.Kind == "" || rules.Expendable(pod) || group != nil && group.TopologyKey != ""
	})
}

// replaceInterrupted returns the interrupted nodes of the held groups that can be drained, and whose pods have room.
// Nothing is stored for them beforehand: the notice's taint tells every replica, and their pods are demand without it.
func (p *planner) replaceInterrupted() (ready []*candidate) {
	var nodes []*candidate
	for _, i := range p.view.Marked {
		node := p.view.Nodes[i]
		if !node.Interrupted() || node.Group == nil || !node.Group.Held || node.State == view.Removing {
			continue
		}
		c, keep := p.evaluate(i)
		keep = cmp.Or(keep, Keep{Reason: cmp.Or(p.minimums.check(node), p.minimums.zones.check(node))})
		if p.neededByPending[i] { // Its drain would be cancelled at once.
			keep = Keep{Reason: reason.PodPending}
		}
		if keep.Reason != reason.None {
			p.recordKept(c, keep)
			continue
		}
		p.minimums.remove(node)
		p.world.DeleteNode(i) // As scale-up has it, which buys nothing to spread pods over this host.
		slices.SortStableFunc(c.Moved, simulator.LargerFirst)
		nodes = append(nodes, c)
	}
	ready, _ = p.placeReplacement(nodes, time.Time{})
	return ready
}

// placeInterruptedPods places the pods of interrupted nodes that no drain or replacement has placed, such as those of
// a node that we may not drain. Scale-up buys for them, and that room must not look unneeded.
func (p *planner) placeInterruptedPods() {
	var placed map[*simulator.Pod]bool
	for _, i := range p.view.Marked {
		node := p.view.Nodes[i]
		if !node.Interrupted() {
			continue
		}
		if placed == nil {
			placed = map[*simulator.Pod]bool{}
			for _, pod := range p.movingPods {
				placed[pod] = true
			}
		}
		pods := slices.DeleteFunc(podsThatNeedRoom(p.view, node, p.options.Rules), func(pod *simulator.Pod) bool { return placed[pod] })
		if len(pods) == 0 {
			continue
		}
		p.world.DeleteNode(i)
		slices.SortStableFunc(pods, simulator.LargerFirst)
		p.movingPods = append(p.movingPods, pods...)
		p.moveWhatFits(i, pods)
	}
}
