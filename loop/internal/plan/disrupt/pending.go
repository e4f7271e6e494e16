package disrupt

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// untriedTimeout is how long a pod that the scheduler has not tried still needs
// room. After that it is gated, or waits for a scheduler that is not there.
const untriedTimeout = 2 * time.Minute

// placePending places the pods that the scheduler is about to. It tries nodes with running timers last, as their soft
// taints tell the scheduler to. Of the unschedulable pods, it returns those that are left without room, and those that
// the scheduler has been seen to refuse the room that they fit.
func (p *planner) placePending(expected []*simulator.Pod, candidates []*candidate) (unplaced, refused []*simulator.Pod) {
	drains := p.view.Drains()
	replacing := slices.ContainsFunc(p.view.Marked, func(i int) bool { return p.view.Nodes[i].ReplaceFor != "" }) ||
		slices.ContainsFunc(p.view.Groups, func(g *view.Group) bool { return g.SeeksCheaper() && len(g.Nodes) > 0 })
	if len(candidates)+len(drains.Entries)+len(drains.Evacuations) == 0 && !replacing {
		return nil, nil
	}
	pods := slices.Clone(expected)
	for _, pod := range p.view.Cluster.Pending {
		if pod.Traits.Daemon || p.rules.Expendable(pod) || !pod.Unschedulable && p.view.Now.Sub(pod.Created) > untriedTimeout {
			continue
		}
		if node, nominated := p.view.Cluster.Index(pod.NominatedNode); nominated && p.view.Nodes[node].TakesPods() {
			p.world.Place(pod, node)
			p.recordPlacement(pod, node)
		} else {
			pods = append(pods, pod)
		}
	}
	var classes []simulator.Class
	for _, class := range p.world.Classify(pods) {
		if p.shapeBackedOff(class) && !slices.ContainsFunc(class.Pods, p.replacesEvictedPod) {
			unplaced = append(unplaced, p.placeOnUntriedNodes(class.Pods)...)
		} else {
			classes = append(classes, class)
		}
	}
	if len(classes) == 0 {
		return unplaced, nil
	}
	p.world.Order(classes)
	hooks := simulator.PackHooks{Placed: func(pod *simulator.Pod, node int) {
		p.recordPlacement(pod, node)
		if pod.Unschedulable && p.view.Drains().OwnerBackoff[pod.Traits.Owner.UID].Active(p.view.Now) {
			refused = append(refused, pod)
		}
	}}
	softTainted := p.proposedNodes()
	for _, c := range candidates {
		if !c.since.IsZero() && c.TakesPods() {
			softTainted = append(softTainted, c.index)
		}
	}
	closeNodes(p.world, softTainted)
	classes = p.world.Pack(classes, hooks)
	reopenNodes(p.world, softTainted)
	for _, class := range p.world.Pack(classes, hooks) {
		unplaced = append(unplaced, class.Pods...)
	}
	return slices.DeleteFunc(unplaced, func(pod *simulator.Pod) bool { return !pod.Unschedulable }), refused
}

// placement is a pending pod and the node that it is expected on.
type placement struct {
	pod  *simulator.Pod
	node int
}

func (p *planner) recordPlacement(pod *simulator.Pod, node int) {
	p.isDestination[node] = true
	p.pendingPlacements = append(p.pendingPlacements, placement{pod, node})
}

// shapeBackedOff says whether such pods have stayed pending beside a node that they seem to fit. They would hold it for ever.
func (p *planner) shapeBackedOff(class simulator.Class) bool {
	return !slices.ContainsFunc(class.Pods, func(pod *simulator.Pod) bool { return !pod.Unschedulable }) &&
		slices.ContainsFunc(p.view.Groups, func(g *view.Group) bool { return g.ShapeBackedOff(class.Pods[0], p.view.Now) })
}

// replacesEvictedPod is true of a pod that a drain has promised room, whatever is known about its shape.
func (p *planner) replacesEvictedPod(pod *simulator.Pod) bool {
	return slices.ContainsFunc(p.view.Drains().Entries, func(drain ledger.Drain) bool {
		return drain.Phase != ledger.Tainting && drain.MayReplace(pod.Traits.Owner.UID, pod.Created)
	})
}

// placeOnUntriedNodes places pods of one backed-off shape on the nodes that other groups may have added for them, and
// returns the rest. Such a node has to stay until the scheduler uses it or its group is backed off too. If it went sooner,
// no failure would be recorded, and it would be bought again. Only an empty node can show a failure, so others stay only while they are young.
func (p *planner) placeOnUntriedNodes(pods []*simulator.Pod) []*simulator.Pod {
	oldest := slices.MinFunc(pods, func(a, b *simulator.Pod) int { return a.Created.Compare(b.Created) })
	for _, g := range p.view.Groups {
		if g.ShapeBackedOff(oldest, p.view.Now) {
			continue
		}
		for _, i := range g.Nodes {
			node := p.view.Nodes[i]
			if !node.Created.After(oldest.Created) || !node.TakesPods() || !node.OnlyPerNodePods() && !p.view.Young(node) {
				continue
			}
			for len(pods) > 0 && p.world.Check(pods[0], i) == simulator.Fits {
				p.world.Place(pods[0], i)
				p.recordPlacement(pods[0], i)
				pods = pods[1:]
			}
		}
	}
	return pods
}
