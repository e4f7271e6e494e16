package headroom

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator"
)

// slotCount counts the slots for one shape of headroom pod, as if no other shape wanted the room.
// A slot is room on a node for one such pod.
type slotCount struct {
	pod        *simulator.Pod
	rules      []string
	wanted     int
	onePerNode bool
	// requests ends with the "pods" resource.
	requests []request

	// byNode has each node's slots. total is their sum, and nodes is how many nodes have any.
	byNode                   []int
	total, nodes, maxPerNode int
	// filled is how many slots the caller's plan had filled at the start, with pending pods or with alreadyMoving.
	filled int
	// moving is the evicted pods that may be scheduled into the slots.
	// alreadyMoving is those of them that the caller's plan had at the start.
	moving, alreadyMoving load
	// overlapping are the other shapes that have slots on the same nodes.
	overlapping []*slotCount
	// packedLater means that packing takes one of the overlapping shapes first.
	packedLater bool
}

// request is what a headroom pod needs of one resource.
type request struct {
	name   corev1.ResourceName
	amount int64
	// A node's slack is what it has free beyond what its slots need.
	// tightestNode has leastSlack, and no other node has less than nextSlack.
	leastSlack, nextSlack int64
	tightestNode          int
}

func (r *request) recordSlack(node int, slack int64) {
	if slack >= r.leastSlack {
		r.nextSlack = min(r.nextSlack, slack)
		return
	}
	r.nextSlack = r.leastSlack
	r.leastSlack, r.tightestNode = slack, node
}

// slackWithout returns a lower bound on the slack of every node but one.
func (r *request) slackWithout(node int) int64 {
	if node == r.tightestNode {
		return r.nextSlack
	}
	return r.leastSlack
}

// newSlotCounts returns one count for each shape among the targets.
func newSlotCounts(targets []Target, w, planned *simulator.World) []*slotCount {
	var counts []*slotCount
	for _, t := range targets {
		if i := slices.IndexFunc(counts, func(s *slotCount) bool { return s.pod.Shape == t.Pod.Shape }); i >= 0 {
			counts[i].wanted += t.Count
			counts[i].rules = append(counts[i].rules, t.Rule)
			continue
		}
		s := newSlotCount(t, w, planned)
		for _, other := range counts {
			if s.overlaps(other) {
				s.overlapping = append(s.overlapping, other)
				other.overlapping = append(other.overlapping, s)
				laterInPackingOrder(w, other, s).packedLater = true
			}
		}
		counts = append(counts, s)
	}
	return counts
}

// newSlotCount counts a target's slots in w, and how many fewer there are in planned.
func newSlotCount(t Target, w, planned *simulator.World) *slotCount {
	s := &slotCount{
		pod:        t.Pod,
		rules:      []string{t.Rule},
		wanted:     t.Count,
		onePerNode: w.Classify([]*simulator.Pod{t.Pod})[0].OnePerNode,
		byNode:     make([]int, w.NodeCount()),
	}
	for _, name := range append(requested(s.pod), corev1.ResourcePods) {
		amount := s.pod.Shape.Requests.Get(name)
		s.requests = append(s.requests, request{name: name, amount: amount, leastSlack: math.MaxInt64, nextSlack: math.MaxInt64})
	}
	for _, node := range w.FeasibleIgnoringTopology(s.pod) {
		if w.Check(s.pod, node) != simulator.Fits {
			continue
		}
		free := w.FreeFor(s.pod, node)
		slots := s.slotsIn(free)
		s.byNode[node] = slots
		s.total += slots
		s.nodes++
		s.maxPerNode = max(s.maxPerNode, slots)
		s.filled += slots - s.slotsIn(planned.FreeFor(s.pod, node))
		for i, r := range s.requests {
			slack := free.Get(r.name) - int64(slots)*r.amount
			if s.onePerNode && r.name == corev1.ResourcePods {
				slack = 0 // Any pod might bring the same host port.
			}
			s.requests[i].recordSlack(node, slack)
		}
	}
	return s
}

func (s *slotCount) slotsIn(free simulator.Resources) int {
	slots := int64(math.MaxInt32)
	if s.onePerNode {
		slots = 1
	}
	for _, r := range s.requests {
		slots = min(slots, max(free.Get(r.name), 0)/r.amount)
	}
	return int(slots)
}

func (s *slotCount) overlaps(other *slotCount) bool {
	for node, slots := range s.byNode {
		if slots > 0 && other.byNode[node] > 0 {
			return true
		}
	}
	return false
}

func (s *slotCount) remove(node int) {
	after := s.without(node)
	s.total, s.nodes = after.total, after.nodes
	s.byNode[node] = 0
	for i := range s.requests {
		s.requests[i].leastSlack = s.requests[i].slackWithout(node)
	}
}

func laterInPackingOrder(w *simulator.World, a, b *slotCount) *slotCount {
	classes := w.Classify([]*simulator.Pod{a.pod, b.pod})
	w.Order(classes)
	if classes[0].Pods[0] == a.pod {
		return b
	}
	return a
}

// slotTotals is what a slotCount would come to with one more node removed.
type slotTotals struct {
	// removed is that node, or noNode for the count as it stands.
	removed      int
	total, nodes int
	moving       load
}

func (s *slotCount) current() slotTotals {
	return slotTotals{removed: noNode, total: s.total, nodes: s.nodes, moving: s.moving}
}

func (s *slotCount) without(node int) slotTotals {
	return slotTotals{removed: node, total: s.total - s.byNode[node], nodes: s.nodes - min(s.byNode[node], 1), moving: s.moving}
}
