package simulator

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The scheduler's default topology spread has a maxSkew of 3 over hosts and of 5 over zones. Each adds
// maxSkew − 1 to a node's raw score. The plugin weighs twice as much as each of those for resources.
const defaultSpreadOffset, spreadWeight = 2 + 4, 2

// QueueOrder sorts pending pods as the scheduler's queue has them: by priority, then by how long they have waited.
func QueueOrder(a, b *Pod) int {
	return cmp.Or(cmp.Compare(b.Shape.Priority, a.Shape.Priority), a.Created.Compare(b.Created), cmp.Compare(a.Revision, b.Revision), byName(a, b))
}

// Scheduler chooses among some nodes as the default scheduler probably would. That spreads pods, and does not pack them.
//
// The filters are exact, and the scores are an estimate: it has LeastAllocated, BalancedAllocation and the default topology
// spread, but no preferences that pods state. It costs one Check for each pod and node.
type Scheduler struct {
	world *World
	nodes []int
	// zones lines up with nodes, and has each one's zone as a number below zoneCount.
	zones     []int
	zoneCount int
	spreads   map[types.UID]*ownerSpread
	feasible  []scoredNode
}

// Scheduler returns one that chooses among the given nodes.
func (w *World) Scheduler(nodes []int) *Scheduler {
	s := &Scheduler{world: w, nodes: nodes, spreads: map[types.UID]*ownerSpread{}}
	positions := map[string]int{}
	for _, node := range nodes {
		zone := w.nodes.At(node).node.Labels[corev1.LabelTopologyZone]
		if _, known := positions[zone]; !known {
			positions[zone] = len(positions)
		}
		s.zones = append(s.zones, positions[zone])
	}
	s.zoneCount = len(positions)
	return s
}

// Schedule places pods in the order given, on the nodes from first on, where a Scheduler chooses.
// It tells placed of each, unless that is nil, and returns those that find no room, which may be more than Pack leaves.
func (w *World) Schedule(queue []*Pod, first int, placed func(pod *Pod, node int)) (left []*Pod) {
	nodes := make([]int, w.nodes.Len()-first)
	for i := range nodes {
		nodes[i] = first + i
	}
	s := w.Scheduler(nodes)
	place := func(pod *Pod) bool {
		node, ok := s.Choose(pod)
		if ok {
			w.Place(pod, node)
		}
		if ok && placed != nil {
			placed(pod, node)
		}
		return ok
	}
	// The scheduler tries a pod again when another's placement may have satisfied its affinity or evened out its spread.
	for retry := false; ; retry = true {
		left = nil
		for _, pod := range queue {
			if retry && !pod.Shape.dependsOnOthers() || !place(pod) {
				left = append(left, pod)
			}
		}
		if len(left) == len(queue) {
			return left
		}
		queue = left
	}
}

// ownerSpread counts a controller's pods.
type ownerSpread struct{ byNode, byZone []float64 }

type scoredNode struct {
	position int
	// crowding is the raw score of the default topology spread. Less is better.
	resources, crowding float64
}

// Choose returns the node for a pod, and expects the caller to place it there.
func (s *Scheduler) Choose(pod *Pod) (node int, ok bool) {
	w := s.world
	ps := w.preFilter(pod)
	s.feasible = s.feasible[:0]
	for i, node := range s.nodes {
		if w.free.At(node).coversStandard(&ps.shape.Requests) && w.explain(ps, pod, node) == "" {
			s.feasible = append(s.feasible, scoredNode{position: i, resources: w.resourceScore(&ps.shape.Requests, node)})
		}
	}
	if len(s.feasible) == 0 {
		return 0, false
	}
	spread := s.spreadOf(pod)
	mostCrowded := 1.0
	if spread != nil {
		hostWeight, zoneWeight := math.Log(float64(len(s.feasible)+2)), math.Log(float64(s.zoneCount+2))
		for i := range s.feasible {
			n := &s.feasible[i]
			n.crowding = spread.byNode[n.position]*hostWeight + spread.byZone[s.zones[n.position]]*zoneWeight + defaultSpreadOffset
			mostCrowded = max(mostCrowded, n.crowding)
		}
	}
	best := slices.MaxFunc(s.feasible, func(a, b scoredNode) int {
		return cmp.Compare(a.resources-b.resources, spreadWeight*(a.crowding-b.crowding)/mostCrowded)
	}).position
	if spread != nil {
		spread.byNode[best]++
		spread.byZone[s.zones[best]]++
	}
	return s.nodes[best], true
}

// resourceScore adds LeastAllocated, the mean of the shares of CPU and memory that stay free, and BalancedAllocation,
// which is one less half their difference. That comes to one more than the smaller share.
func (w *World) resourceScore(request *Resources, node int) float64 {
	free, all := w.free.At(node), &w.nodes.At(node).node.Allocatable
	cpu := float64(free.MilliCPU-request.MilliCPU) / float64(max(all.MilliCPU, 1))
	memory := float64(free.Memory-request.Memory) / float64(max(all.Memory, 1))
	return 1 + min(cpu, memory)
}

// spreadOf returns nil for a pod that the default topology spread does not apply to.
func (s *Scheduler) spreadOf(pod *Pod) *ownerSpread {
	if pod.Traits == nil || len(pod.Shape.spreads) > 0 {
		return nil
	}
	owner := pod.Traits.Owner
	if owner.Kind != "ReplicaSet" && owner.Kind != "StatefulSet" && owner.Kind != "ReplicationController" {
		return nil
	}
	if s.spreads[owner.UID] == nil {
		s.spreads[owner.UID] = s.countSiblings(owner.UID)
	}
	return s.spreads[owner.UID]
}

// countSiblings counts the pods that a controller has on the nodes in the snapshot.
func (s *Scheduler) countSiblings(owner types.UID) *ownerSpread {
	spread := &ownerSpread{byNode: make([]float64, len(s.nodes)), byZone: make([]float64, s.zoneCount)}
	for i, node := range s.nodes {
		if node >= len(s.world.snapshot.Nodes) {
			continue
		}
		for _, pod := range s.world.snapshot.Nodes[node].Pods {
			if pod.Traits != nil && pod.Traits.Owner.UID == owner {
				spread.byNode[i]++
				spread.byZone[s.zones[i]]++
			}
		}
	}
	return spread
}
