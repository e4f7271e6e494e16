package disrupt

import (
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
)

// Demand returns the pods that mandatory replacements are about to move, and the nodes that the others have chosen.
// Their orders are derived from it, so the stored replacements and orders need no common transaction.
//
// Each pod stops counting when it is evicted, so that it and its replacement pod are never both bought for. Of a node
// that cannot go, only the pods that keep it count: room for the others would stand empty. A node whose room has failed
// to come before counts only if all its pods can get room now. An interrupted node is lost whatever we do, so its pods count at once.
func Demand(v *view.View, o drainrule.Options, limits view.Limits) (all demand.List) {
	rules := drainrule.Rules{Options: o, Workloads: v.Workloads, Now: v.Now}
	destinations := newDestinationCheck(v, nil)
	for _, i := range v.Marked {
		node := v.Nodes[i]
		if node.Interrupted() {
			all = append(all, demand.Demand{Source: node.ReplaceFor, ID: node.Name, Pods: podsThatNeedRoom(v, node, o)})
			continue
		}
		if !node.ReplaceFor.Mandatory() || node.Replacement == nil && (node.Drain == nil || !node.Drain.Reason.Mandatory()) {
			continue
		}
		moved := rules.Classify(node.Pods).Moved
		if node.Drain == nil {
			if barred := destinations.barred(moved, i); len(barred) > 0 {
				moved = barred
			} else if slices.Contains(node.Replacement.Retried, node.Name) && !destinations.canBuyForAll(moved, limits) {
				continue
			}
		}
		all = append(all, demand.Demand{Source: node.ReplaceFor, ID: node.Name, Pods: moved})
	}
	stored := v.Drains().Replacements
	for _, shard := range slices.Sorted(maps.Keys(stored)) {
		for _, r := range stored[shard] {
			if r.AwaitsOrder(v.Shared.Orders) && len(r.Nodes) > 0 {
				all = append(all, demand.Demand{Source: r.Reason, ID: r.Nodes[0], Nodes: r.Buy})
			}
		}
	}
	return all
}
