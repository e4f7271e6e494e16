package report

import (
	"fmt"
	"sync"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

var limitReasons = map[view.Measure]string{view.Cores: "CpuResourceLimit", view.Memory: "MemoryResourceLimit"}

// AtCeiling reports, for a plan that left demand unserved, which of the cluster's limits held it back.
func (r *Reporter) AtCeiling(v *view.View, components []scaleup.Component, unserved []scaleup.Unserved, limits view.Limits) {
	if len(unserved) == 0 {
		return
	}
	for _, limit := range limits {
		if limit.Measure == view.NodeCount && v.Total[view.NodeCount] >= limit.Max {
			r.warnOnce(r.status.Load(), "MaxNodesTotalReached", fmt.Sprintf("the cluster has reached --max-nodes-total: %d", limit.Max))
		}
	}
	for _, c := range components {
		for _, g := range c.Groups {
			if g.RoomToGrow(0) > 0 {
				r.countSkipped("up", limits, func(limit view.Limits) bool { return limit[0].Room(v.Total, g.PerNode) == 0 })
			}
		}
	}
}

// AtFloor counts the nodes that a plan kept for the cluster's cores or memory.
func (r *Reporter) AtFloor(v *view.View, kept map[string]disrupt.Keep, limits view.Limits) {
	left := sync.OnceValue(func() view.Totals { return withoutUnneeded(v) })
	for name, keep := range kept {
		if keep.Reason != reason.AtClusterFloor {
			continue
		}
		node := v.Node(name)
		r.countSkipped("down", limits, func(limit view.Limits) bool { return !limit.AllowRemoval(left(), node.Group.TotalsOf(node.Node)) })
	}
}

func withoutUnneeded(v *view.View) view.Totals {
	left := v.TotalAfterDrains.Clone()
	for _, g := range v.Groups {
		for name := range g.Record.Timers.Unneeded {
			if node := v.Node(name); node != nil && node.State != view.Removing {
				left.Add(g.TotalsOf(node.Node), -1)
			}
		}
	}
	return left
}

func (r *Reporter) countSkipped(direction string, limits view.Limits, binds func(view.Limits) bool) {
	for i, limit := range limits {
		if reason, named := limitReasons[limit.Measure]; named && binds(limits[i:i+1]) {
			r.scaling.skipped.WithLabelValues(direction, reason).Inc()
		}
	}
}
