package headroom

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/simulator"
)

// exemptDownOnly closes and returns the nodes of down-only groups, if the groups that may grow
// could hold the targets as well without them. Otherwise headroom would keep those
// nodes for ever. Scale-up buys it again elsewhere, but only once: they cannot come back.
func exemptDownOnly(w *simulator.World, v *view.View, targets []Target) map[int]bool {
	nodes := map[int]bool{}
	for i, node := range v.Nodes {
		if node.Group != nil && node.Group.Mode == shard.DownOnly {
			nodes[i] = true
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	checkpoint := w.Checkpoint()
	withThem := unplacedAtMaxSize(w, v, targets)
	for i := range v.Nodes {
		if nodes[i] {
			w.CloseNode(i)
		}
	}
	if unplacedAtMaxSize(w, v, targets) > withThem {
		w.Rollback(checkpoint)
		return nil
	}
	return nodes
}

// unplacedAtMaxSize returns how many headroom pods would have no room even if every group grew as far as it may.
func unplacedAtMaxSize(w *simulator.World, v *view.View, targets []Target) int {
	defer w.Rollback(w.Checkpoint())
	added := map[*view.Group]int{}
	grow := func(pod *simulator.Pod) (int, bool) {
		for _, g := range v.Groups {
			planned := added[g] - g.Upcoming // The World lacks the upcoming nodes, so the first that are added stand for them.
			if g.Template == nil || g.RoomToGrow(planned) == 0 || !simulator.MatchesNodeRules(pod, g.Template.Node) {
				continue
			}
			checkpoint := w.Checkpoint()
			if node := w.AddNode(g.Template); w.Check(pod, node) == simulator.Fits {
				added[g]++
				return node, true
			}
			w.Rollback(checkpoint)
		}
		return 0, false
	}
	return len(w.PlaceAllWith(virtualPods(targets), simulator.PackHooks{Grow: grow}))
}
