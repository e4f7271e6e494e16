package budget

import (
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Disruption is a node that is replaced or removed, or would be.
type Disruption struct {
	Node, Group string
	Reason      ledger.Reason
}

// anyGroup is for a replacement's node that this replica's watches may not have delivered yet. It uses up every group's budgets.
const anyGroup = ""

// Of returns the disruption that a drain is.
func Of(drain ledger.Drain) Disruption {
	return Disruption{Node: drain.Node, Group: drain.Group, Reason: drain.Reason}
}

// inFlight returns each node of the stored drains and replacements once, from its purchase until its Node is gone.
// For those that have begun, it is too late to keep the node. Of the others, the drains come first, oldest first.
func inFlight(v *view.View) (begun, others []Disruption) {
	drains := v.Drains()
	// An all-or-nothing group has begun with its first node.
	begunGroups := map[string]bool{}
	for _, drain := range drains.Entries {
		if g := v.Group(drain.Group); g != nil && g.AllOrNothing && hasBegun(v, drain) {
			begunGroups[g.ID] = true
		}
	}
	listed := map[string]bool{}
	for _, drain := range drains.Entries {
		listed[drain.Node] = true
		switch {
		case drain.Phase == ledger.Deleted && v.NodeOf(drain.Instance) == nil:
		case begunGroups[drain.Group] || hasBegun(v, drain):
			begun = append(begun, Of(drain))
		default:
			others = append(others, Of(drain))
		}
	}
	var unknown []Disruption
	for _, shard := range slices.Sorted(maps.Keys(drains.Replacements)) {
		for _, r := range drains.Replacements[shard] {
			for _, name := range r.Nodes {
				switch node := v.Node(name); {
				case listed[name]:
				case node == nil || node.Group == nil:
					unknown = append(unknown, Disruption{Node: name, Group: anyGroup, Reason: r.Reason})
				default:
					others = append(others, Disruption{Node: name, Group: node.Group.ID, Reason: r.Reason})
				}
				listed[name] = true
			}
		}
	}
	return begun, append(others, unknown...)
}

// hasBegun takes an empty node for begun once it is past its first phase, since its DaemonSet pods are evicted at once.
func hasBegun(v *view.View, drain ledger.Drain) bool {
	return !drain.Cancellable() || v.EvictedAny(drain) || drain.Phase == ledger.Evicting && !drain.Busy
}
