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

// OfReplaced returns the disruption that a replacement's node is.
func OfReplaced(v *view.View, name string, why ledger.Reason) Disruption {
	d := Disruption{Node: name, Group: anyGroup, Reason: why}
	if node := v.Node(name); node != nil && node.Group != nil {
		d.Group = node.Group.ID
	}
	return d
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
				switch d := OfReplaced(v, name, r.Reason); {
				case listed[name]:
				case d.Group == anyGroup:
					unknown = append(unknown, d)
				default:
					others = append(others, d)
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
