package disrupt

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// reservedRoom tells whether evicted pods could take room that is reserved for a gang. A plan finds other room for them,
// but the scheduler knows nothing of reservations, and prefers the emptiest nodes.
type reservedRoom struct {
	view *view.View
	// taken is what is reserved on each node that has any reserved.
	taken map[int]simulator.Resources
	// suiting remembers which of those nodes could take a shape, in no order.
	suiting map[*simulator.Shape][]int
}

func newReservedRoom(v *view.View) reservedRoom {
	r := reservedRoom{view: v, taken: map[int]simulator.Resources{}, suiting: map[*simulator.Shape][]int{}}
	for _, p := range v.Reserved {
		if p.Registered() {
			r.taken[p.Node] = r.taken[p.Node].Plus(p.Pod.Shape.Requests, 1)
		}
	}
	return r
}

// atRiskFrom says whether some reserved node could get more of the pods than it has room to spare for.
func (r reservedRoom) atRiskFrom(pods []*simulator.Pod) bool {
	if len(r.taken) == 0 {
		return false
	}
	arriving := map[int]simulator.Resources{}
	return slices.ContainsFunc(pods, func(pod *simulator.Pod) bool {
		return slices.ContainsFunc(r.nodesSuiting(pod), func(node int) bool {
			arriving[node] = arriving[node].Plus(pod.Shape.Requests, 1)
			free, needed := r.free(node), arriving[node].Plus(r.taken[node], 1)
			return !free.Covers(&needed)
		})
	})
}

func (r reservedRoom) nodesSuiting(pod *simulator.Pod) []int {
	nodes, known := r.suiting[pod.Shape]
	if !known {
		for node := range r.taken {
			if free := r.free(node); free.Covers(&pod.Shape.Requests) && simulator.MatchesNodeRules(pod, r.view.Nodes[node].Node) {
				nodes = append(nodes, node)
			}
		}
		r.suiting[pod.Shape] = nodes
	}
	return nodes
}

func (r reservedRoom) free(node int) simulator.Resources {
	return r.view.Nodes[node].Allocatable.Plus(r.view.Nodes[node].Used, -1)
}

// reservedSince says whether a drain that can wait would spoil a reservation that was made after it began:
// one on its node, or one whose room its remaining pods could take.
func (p *planner) reservedSince(d *drainProgress) bool {
	canWait := d.Reason != ledger.Interrupted
	return canWait && d.node != noNode && (p.view.Nodes[d.node].Reserved || p.reservedRoom.atRiskFrom(d.remaining))
}
