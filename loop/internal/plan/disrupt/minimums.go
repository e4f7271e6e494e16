package disrupt

import (
	"maps"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
)

// minimums counts removals against the groups' and the cluster's minimums.
type minimums struct {
	limits    view.Limits
	remaining view.Totals
	removed   map[*view.Group]int
	zones     zoneRemovals
}

func newMinimums(v *view.View, limits view.Limits) minimums {
	return minimums{
		limits: limits, remaining: maps.Clone(v.TotalAfterDrains),
		removed: map[*view.Group]int{}, zones: newZoneRemovals(v),
	}
}

func (m minimums) clone() minimums {
	return minimums{
		limits: m.limits, remaining: maps.Clone(m.remaining),
		removed: maps.Clone(m.removed), zones: maps.Clone(m.zones),
	}
}

// check names the minimum that the node's removal would cross, if any.
func (m minimums) check(node *view.Node) reason.Reason {
	switch g := node.Group; {
	case g.Staying-m.removed[g] <= g.Min:
		return reason.AtMinimum
	case !m.limits.AllowRemoval(m.remaining, g.TotalsOf(node.Node)):
		return reason.AtClusterFloor
	}
	return reason.None
}

func (m minimums) remove(node *view.Node) {
	m.removed[node.Group]++
	m.zones.remove(node)
	m.remaining.Add(node.Group.TotalsOf(node.Node), -1)
}
