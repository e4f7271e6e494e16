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

// Schedule places pods in the order given, on the nodes from first on, where the default scheduler probably would.
// It tells placed of each, unless that is nil, and returns those that find no room. The scheduler spreads pods and does not
// pack them, so they may be more than Pack leaves.
//
// The filters are exact, and the scores are an estimate: it has LeastAllocated, BalancedAllocation and the default topology
// spread, but no preferences that pods state, and it counts only the pods that it places. It costs one Check for each pod and node.
func (w *World) Schedule(queue []*Pod, first int, placed func(pod *Pod, node int)) (left []*Pod) {
	s := scheduling{World: w, first: first, placed: placed, spreads: map[types.UID]*ownerSpread{}}
	positions := map[string]int{}
	for _, n := range w.nodes[first:] {
		zone := n.node.Labels[corev1.LabelTopologyZone]
		if _, known := positions[zone]; !known {
			positions[zone] = len(positions)
		}
		s.zones = append(s.zones, positions[zone])
	}
	s.zoneCount = len(positions)
	// The scheduler tries a pod again when another's placement may have satisfied its affinity or evened out its spread.
	for retry := false; ; retry = true {
		left = nil
		for _, pod := range queue {
			if retry && !pod.Shape.dependsOnOthers() || !s.schedule(pod) {
				left = append(left, pod)
			}
		}
		if len(left) == len(queue) {
			return left
		}
		queue = left
	}
}

// scheduling is the state of one call of Schedule. It numbers the nodes from first.
type scheduling struct {
	*World
	first  int
	placed func(pod *Pod, node int)
	// zones has each node's zone, as a number below zoneCount.
	zones     []int
	zoneCount int
	spreads   map[types.UID]*ownerSpread
	feasible  []scoredNode
}

// ownerSpread counts a controller's pods.
type ownerSpread struct{ byNode, byZone []float64 }

type scoredNode struct {
	position int
	// crowding is the raw score of the default topology spread. Less is better.
	resources, crowding float64
}

func (s *scheduling) schedule(pod *Pod) bool {
	ps := s.preFilter(pod)
	s.feasible = s.feasible[:0]
	for node := s.first; node < len(s.nodes); node++ {
		if s.free[node].coversStandard(&ps.shape.Requests) && s.explain(ps, pod, node) == "" {
			s.feasible = append(s.feasible, scoredNode{position: node - s.first, resources: s.resourceScore(&ps.shape.Requests, node)})
		}
	}
	if len(s.feasible) == 0 {
		return false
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
	s.move(ps, pod, s.first+best, 1)
	if s.placed != nil {
		s.placed(pod, s.first+best)
	}
	if spread != nil {
		spread.byNode[best]++
		spread.byZone[s.zones[best]]++
	}
	return true
}

// resourceScore adds LeastAllocated, the mean of the shares of CPU and memory that stay free, and BalancedAllocation,
// which is one less half their difference. That comes to one more than the smaller share.
func (w *World) resourceScore(request *Resources, node int) float64 {
	free, all := &w.free[node], &w.nodes[node].node.Allocatable
	cpu := float64(free.MilliCPU-request.MilliCPU) / float64(max(all.MilliCPU, 1))
	memory := float64(free.Memory-request.Memory) / float64(max(all.Memory, 1))
	return 1 + min(cpu, memory)
}

// spreadOf returns nil for a pod that the default topology spread does not apply to.
func (s *scheduling) spreadOf(pod *Pod) *ownerSpread {
	if pod.Traits == nil || len(pod.Shape.spreads) > 0 {
		return nil
	}
	owner := pod.Traits.Owner
	if owner.Kind != "ReplicaSet" && owner.Kind != "StatefulSet" && owner.Kind != "ReplicationController" {
		return nil
	}
	if s.spreads[owner.UID] == nil {
		s.spreads[owner.UID] = &ownerSpread{byNode: make([]float64, len(s.zones)), byZone: make([]float64, s.zoneCount)}
	}
	return s.spreads[owner.UID]
}
