package disrupt

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// neededNodes returns the nodes whose taints must be lifted, because unschedulable pods fit nowhere else. Unplaced pods
// fit no open node. Refused pods have stayed pending in spite of room, so only an evacuation yields to them.
//
// Cancelling a drain is cheaper than buying a node. An evacuation yields only if nothing can be bought. Every replica
// packs the pods onto all tainted nodes in the same order, so no pod opens two.
func (p *planner) neededNodes(unplaced, refused []*simulator.Pod) map[int]bool {
	if len(unplaced)+len(refused) == 0 {
		return nil
	}
	var draining, evacuating, evacuatingAndDraining []int
	for i := range p.view.Nodes {
		switch node := p.view.Nodes[i]; {
		case p.view.YieldsToPendingPods(node):
			draining = append(draining, i)
		case node.Group == nil || node.ReplaceFor == "" && !p.view.EvacuationTainted(node.Group):
		case node.State == view.Ready:
			evacuating = append(evacuating, i)
		case node.Drain != nil && node.Drain.Cancellable() && node.Ready && !node.Deleting:
			evacuatingAndDraining = append(evacuatingAndDraining, i)
		}
	}
	if len(draining)+len(evacuating)+len(evacuatingAndDraining) == 0 {
		return nil
	}
	t := newUntaintedCluster(p)
	upcoming := p.fitUpcomingNodes(unplaced)
	cancels := func(pod *simulator.Pod) bool {
		return !upcoming[pod] && !p.waitsForReplacementPods(pod) && p.mayCancelDrain(pod)
	}
	mayNotCancel := slices.DeleteFunc(slices.Clone(unplaced), cancels)
	mayCancel := slices.DeleteFunc(unplaced, func(pod *simulator.Pod) bool { return !cancels(pod) })
	unplaced = slices.Concat(t.placeOn(draining, mayCancel), mayNotCancel)
	if len(evacuating)+len(evacuatingAndDraining) > 0 {
		stranded := slices.Concat(scaleup.Unplaceable(p.view, unplaced, p.options.Limits), refused)
		t.placeOn(evacuatingAndDraining, t.placeOn(evacuating, stranded))
	}
	return t.needed
}

// fitUpcomingNodes returns the pods that a node is already on its way for. Cancelling a drain for them would save nothing.
// An evicted pod's replacement pod is never among them, since it should not stay down until then.
func (p *planner) fitUpcomingNodes(pods []*simulator.Pod) map[*simulator.Pod]bool {
	if !slices.ContainsFunc(p.view.Drains().Entries, func(d ledger.Drain) bool { return d.Phase == ledger.Evicting }) {
		return nil
	}
	defer p.world.Rollback(p.world.Checkpoint())
	for _, g := range p.view.Groups {
		for i := 0; g.Template != nil && i < min(g.Upcoming, len(pods)); i++ {
			p.world.AddNode(g.Template)
		}
	}
	fit := map[*simulator.Pod]bool{}
	classes := p.world.Classify(slices.DeleteFunc(slices.Clone(pods), p.replacesEvictedPod))
	p.world.Order(classes)
	p.world.Pack(classes, simulator.PackHooks{Placed: func(pod *simulator.Pod, node int) { fit[pod] = node >= len(p.view.Nodes) }})
	return fit
}

// waitsForReplacementPods is true of a pod that was pending before a drain began, and so can only want the room that its
// evictions have freed. Until the replacement pods are bound elsewhere, they could go back and take that room again.
func (p *planner) waitsForReplacementPods(pod *simulator.Pod) bool {
	return !p.replacesEvictedPod(pod) && slices.ContainsFunc(p.rescheduling, func(drain ledger.Drain) bool {
		return pod.Created.Before(drain.Started)
	})
}

// mayCancelDrain is false for a pod whose shape is backed off, and that was already pending while the nodes of the drains and
// consolidations were open. The scheduler did not put it there then, and it would cancel them for ever.
func (p *planner) mayCancelDrain(pod *simulator.Pod) bool {
	var closedAt []time.Time
	if drains := p.view.Drains().Entries; len(drains) > 0 {
		closedAt = append(closedAt, drains[0].Started)
	}
	for _, replacements := range p.view.Drains().Replacements {
		for _, r := range replacements {
			if r.Tainted {
				closedAt = append(closedAt, cmp.Or(r.WaitingSince, p.view.Now))
			} else if !r.Reason.Mandatory() {
				closedAt = append(closedAt, p.view.Now)
			}
		}
	}
	return len(closedAt) == 0 || !pod.Created.Before(slices.MinFunc(closedAt, time.Time.Compare).Truncate(time.Second)) ||
		!p.shapeBackedOff(simulator.Class{Pods: []*simulator.Pod{pod}})
}

// untaintedCluster is the cluster without our taints. Its nodes are closed except during placeOn.
type untaintedCluster struct {
	world *simulator.World
	// tainted is the planner's world.
	tainted *simulator.World
	needed  map[int]bool
}

func newUntaintedCluster(p *planner) *untaintedCluster {
	w := simulator.NewWorld(p.view.WithoutOurTaints(func(*view.Node) bool { return true }))
	for i := range p.view.Nodes {
		w.CloseNode(i)
	}
	p.view.FinishEvictions(w)
	// A pod's anti-affinity to one that is about to be bound elsewhere may keep it off the tainted nodes too.
	for _, e := range p.pendingPlacements {
		w.Place(e.pod, e.node)
	}
	return &untaintedCluster{world: w, tainted: p.world, needed: map[int]bool{}}
}

// placeOn places pods on some nodes, and returns those that do not fit.
func (t *untaintedCluster) placeOn(nodes []int, pods []*simulator.Pod) (left []*simulator.Pod) {
	if len(nodes) == 0 || len(pods) == 0 {
		return pods
	}
	for _, node := range nodes {
		t.world.ReopenNode(node)
	}
	classes := t.world.Classify(pods)
	t.world.Order(classes)
	hooks := simulator.PackHooks{Placed: func(_ *simulator.Pod, node int) { t.needed[node] = true }}
	for _, class := range t.world.Pack(classes, hooks) {
		left = append(left, slices.DeleteFunc(class.Pods, t.placeUnmodelled)...)
	}
	for _, node := range nodes {
		t.world.CloseNode(node)
	}
	return left
}

// placeUnmodelled gives the benefit of the doubt to a pod that the simulator does not model, if no open node could take it.
func (t *untaintedCluster) placeUnmodelled(pod *simulator.Pod) bool {
	if t.world.Shape(pod).Unknown == "" || len(t.tainted.FeasibleIgnoringTopology(pod)) > 0 {
		return false
	}
	nodes := t.world.FeasibleIgnoringTopology(pod)
	if len(nodes) == 0 {
		return false
	}
	t.world.Place(pod, nodes[0])
	t.needed[nodes[0]] = true
	return true
}
