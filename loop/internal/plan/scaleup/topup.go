package scaleup

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// TopUp returns the purchases that no pod asks for. They complete the held zeroOrMaxNodeScaling
// groups that would otherwise stay incomplete, and bring groups up to their minimum sizes if that is enforced.
func TopUp(v *view.View, limits view.Limits, enforceMin bool) (purchases []Purchase) {
	total := v.Total.Clone()
	for _, g := range v.Groups {
		belowMin := enforceMin && g.Wanted < g.Min
		if !g.Held || !belowMin && !staysIncomplete(v, g) {
			continue
		}
		count := limits.RoomToGrow(g, 0, total)
		if !g.AllOrNothing {
			count = min(count, g.Min-g.Wanted)
		}
		if count > 0 {
			purchases = append(purchases, Purchase{Group: g, Count: count})
			total.Add(g.PerNode, count)
		}
	}
	return purchases
}

// staysIncomplete is true of an all-or-nothing group that has some of its nodes, and is not about to lose them.
func staysIncomplete(v *view.View, g *view.Group) bool {
	if !g.AllOrNothing || g.Wanted == 0 || g.Wanted >= g.Max || len(g.Record.Timers.Unneeded) > 0 && !g.HalfBuilt {
		return false
	}
	workload := func(pod *simulator.Pod) bool { return !pod.DaemonOrMirror() && !pod.Terminating() }
	return g.Min > 0 || slices.ContainsFunc(g.Nodes, func(i int) bool { return slices.ContainsFunc(v.Nodes[i].Pods, workload) })
}
