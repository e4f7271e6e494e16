package scaledown

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/drainrule"
	"github.com/shardscaler/shardscaler/simulator"
)

// finder returns an open node that a pod fits.
type finder func(pod *simulator.Pod) (node int, ok bool)

// move takes pods off a node and places them where find says, largest first.
// It returns their destinations, or changes nothing and returns a pod that has none.
func (p *planner) move(from int, pods []*simulator.Pod, find finder) (to []int, homeless *simulator.Pod) {
	start := p.world.Mark()
	to = make([]int, len(pods))
	left := make([]int, len(pods))
	for i, pod := range pods {
		p.world.Unplace(pod, from)
		left[i] = i
	}
	slices.SortStableFunc(left, func(a, b int) int {
		return cmp.Compare(pods[b].Shape.Requests.Bulk(), pods[a].Shape.Requests.Bulk())
	})
	// One pod's arrival can satisfy another's affinity or spread, hence the rounds.
	for before := -1; len(left) > 0; {
		if len(left) == before {
			p.world.Rollback(start)
			return nil, pods[left[0]]
		}
		before = len(left)
		left = slices.DeleteFunc(left, func(i int) bool {
			node, ok := find(pods[i])
			if ok {
				p.world.Place(pods[i], node)
				to[i] = node
			}
			return ok
		})
	}
	return to, nil
}

// stranded blames a pod that has no destination. What its claims ask for may be beyond the model.
func (p *planner) stranded(pod *simulator.Pod) Keep {
	if p.world.Shape(pod).Unknown != "" {
		return Keep{NoDestination, &drainrule.Blocker{Pod: pod, Cause: drainrule.Unmodelled}}
	}
	return Keep{NoDestination, &drainrule.Blocker{Pod: pod, Cause: drainrule.NoRoom}}
}

// preferring tries the node that a pod was planned onto before any other.
func (p *planner) preferring(planned map[*simulator.Pod]int) finder {
	return func(pod *simulator.Pod) (int, bool) {
		if node, ok := planned[pod]; ok && p.world.Check(pod, node) == simulator.Fits {
			return node, true
		}
		return p.world.FindRoom(pod)
	}
}

func (p *planner) reopen(c *candidate) {
	if c.TakesPods() {
		p.world.Reopen(c.index)
	}
}

func (p *planner) await(nodes []int) {
	for _, node := range nodes {
		p.awaited[node] = true
	}
}
