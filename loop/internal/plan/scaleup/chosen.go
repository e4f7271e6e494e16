package scaleup

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Chosen returns the purchases of the first demand that has chosen its own nodes, and can have them.
func Chosen(v *view.View, all demand.List, limits view.Limits) []Purchase {
	for _, d := range all {
		purchases := Resolve(v, d.Nodes, limits)
		for i := range purchases {
			purchases[i].For = d
		}
		if len(purchases) > 0 {
			return purchases
		}
	}
	return nil
}

// Resolve returns stored purchases with their groups, or nil unless all of them can be ordered now.
func Resolve(v *view.View, stored []ledger.Purchase, limits view.Limits) (purchases []Purchase) {
	if len(stored) == 0 {
		return nil
	}
	total := v.Total.Clone()
	for _, p := range stored {
		g := v.Group(p.Group)
		if g == nil || g.Template == nil || p.Count <= 0 || limits.RoomToGrow(g, 0, total) < p.Count {
			return nil
		}
		total.Add(g.PerNode, p.Count)
		purchases = append(purchases, Purchase{Group: g, Count: p.Count})
	}
	return purchases
}
