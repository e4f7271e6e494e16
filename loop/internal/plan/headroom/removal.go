package headroom

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

const noNode = -1

// RemovalCheck stops scale-down from taking room that scale-up would buy again.
//
// The scheduler does not follow scale-down's plan: it prefers the emptiest node, which is the one with
// the headroom. So a RemovalCheck keeps a World of its own, in which no pod has moved. It counts the slots
// for headroom pods there, and subtracts the most that the moving pods could take (see worstCaseLoss).
//
// Counting visits every node once for each shape of headroom pod. After that, a candidate costs
// time in proportion to its own pods, unless shapes compete for the same nodes (see overlapCheck).
type RemovalCheck struct {
	world  *simulator.World
	counts []*slotCount
	// destinations holds, for each count, up to two nodes with slots that could take a pod of the shape.
	// Two are enough to tell whether there is any but the pod's own.
	destinations map[*simulator.Shape][][]int
	overlap      overlapCheck
	// exempt nodes may go whatever the targets, and their room is not counted on.
	exempt map[int]bool
}

// NewRemovalCheck counts the slots in w, in which the moving pods have their placements.
// It counts on the nodes that take pods in the view, and keeps no reference to w.
func NewRemovalCheck(w *simulator.World, v *view.View, targets []Target, moving []*simulator.Pod) *RemovalCheck {
	if len(targets) == 0 {
		return &RemovalCheck{}
	}
	c := &RemovalCheck{world: simulator.NewWorld(beforeMoves(w, v.Cluster)), destinations: map[*simulator.Shape][][]int{}}
	for node := range v.Nodes {
		if !v.Nodes[node].TakesPods() {
			c.world.CloseNode(node)
		}
	}
	c.exempt = exemptDownOnly(c.world, v, targets)
	c.counts = newSlotCounts(targets, c.world, w)
	c.overlap = overlapCheck{world: c.world, counts: c.counts}
	for i, s := range c.counts {
		s.alreadyMoving = c.addMoving(i, load{}, moving, noNode)
		s.moving = s.alreadyMoving
	}
	return c
}

// beforeMoves returns the cluster without the pods that w has added, but with the room that w has freed.
func beforeMoves(w *simulator.World, cluster *simulator.Snapshot) *simulator.Snapshot {
	before := *cluster
	before.Nodes = slices.Clone(cluster.Nodes)
	for i, node := range cluster.Nodes {
		if used := node.Allocatable.Plus(w.Free(i), -1); !used.Covers(&node.Used) {
			before.Nodes[i] = &simulator.NodeInfo{
				Node: node.Node, Pods: node.Pods, Used: minResources(used, node.Used), Preemptible: node.Preemptible,
			}
		}
	}
	return &before
}

func minResources(a, b simulator.Resources) simulator.Resources {
	extended := map[corev1.ResourceName]int64{}
	for name, amount := range a.Extended {
		extended[name] = min(amount, b.Extended[name])
	}
	return simulator.Resources{
		MilliCPU: min(a.MilliCPU, b.MilliCPU), Memory: min(a.Memory, b.Memory),
		Storage: min(a.Storage, b.Storage), Pods: min(a.Pods, b.Pods), Extended: extended,
	}
}

// NeededBy returns nil if the targets would fit as well as before, once the node is gone and its pods
// have been scheduled wherever they can. Otherwise it names rules that would lose room.
func (c *RemovalCheck) NeededBy(node int, moving []*simulator.Pod) (rules []string) {
	if len(c.counts) == 0 || c.exempt[node] {
		return nil
	}
	after := make([]slotTotals, len(c.counts))
	for i, s := range c.counts {
		after[i] = s.without(node)
		after[i].moving = c.addMoving(i, s.moving, moving, node)
		harmless := s.byNode[node] == 0 && s.worstCaseLoss(after[i].moving, after[i]) == s.worstCaseLoss(s.moving, after[i])
		if !harmless && s.guaranteed(after[i]) < s.wanted {
			return s.rules
		}
	}
	if c.overlap.allows(node, after) {
		return nil
	}
	for _, s := range c.counts {
		if len(s.overlapping) > 0 {
			rules = append(rules, s.rules...)
		}
	}
	return rules
}

// Commit records that the node will go, and that its pods will move.
func (c *RemovalCheck) Commit(node int, moving []*simulator.Pod) {
	if len(c.counts) == 0 {
		return
	}
	for i, s := range c.counts {
		s.moving = c.addMoving(i, s.moving, moving, node)
		s.remove(node)
	}
	c.world.CloseNode(node)
	c.overlap.unplacedBefore = nil
}

// addMoving returns l plus those of the pods that could move from their node to one with slots of counts[i].
func (c *RemovalCheck) addMoving(i int, l load, pods []*simulator.Pod, from int) load {
	for _, pod := range pods {
		if nodes := c.destinationsOf(pod)[i]; len(nodes) > 1 || len(nodes) == 1 && nodes[0] != from {
			l = c.counts[i].addLoad(l, pod, 1)
		}
	}
	return l
}

func (c *RemovalCheck) destinationsOf(pod *simulator.Pod) [][]int {
	if nodes, known := c.destinations[pod.Shape]; known {
		return nodes
	}
	feasible := c.world.FeasibleIgnoringTopology(pod)
	nodes := make([][]int, len(c.counts))
	for i, s := range c.counts {
		for _, node := range feasible {
			if len(nodes[i]) == 2 {
				break
			}
			if s.byNode[node] > 0 {
				nodes[i] = append(nodes[i], node)
			}
		}
	}
	c.destinations[pod.Shape] = nodes
	return nodes
}
