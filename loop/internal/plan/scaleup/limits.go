package scaleup

import (
	"maps"
	"math"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
)

// plannedGroup is a node group, and how many nodes the plan has bought from it so far.
type plannedGroup struct {
	*view.Group
	// position is the group's in the templateIndex.
	position int
	bought   int
	// labels is equal among groups that may be balanced against each other.
	labels string
	// priority is the priority expander's score, and tier the group's position in the planner's tiers.
	priority float64
	tier     int
	// byPrice means that pods which fit the group get the cheapest mix.
	byPrice bool
	ruling  ruling
}

func (g *plannedGroup) size() int { return g.Wanted + g.bought }

// limitTracker keeps a plan within the groups' maximum sizes, the cluster's limits, the quotas and the limit on one scale-up.
type limitTracker struct {
	limits view.Limits
	total  view.Totals
	// allowance is how many more nodes this decision may buy.
	allowance int
}

func newLimitTracker(total view.Totals, limits view.Limits, maxNodes int) *limitTracker {
	t := &limitTracker{limits: limits, total: view.Totals{}, allowance: maxNodes}
	maps.Copy(t.total, total)
	if maxNodes <= 0 {
		t.allowance = math.MaxInt32
	}
	return t
}

// add buys n nodes, or gives them back if n is negative.
func (t *limitTracker) add(g *plannedGroup, n int) {
	g.bought += n
	t.allowance -= n
	t.total.Add(g.PerNode, n)
}

// room returns how many more nodes a group may add.
func (t *limitTracker) room(g *plannedGroup) int {
	if t.allowance < g.MinIncrease(g.bought) || g.ruling == withheld || g.ruling == vetoed {
		return 0
	}
	return min(t.limits.RoomToGrow(g.Group, g.bought, t.total), t.allowance)
}

// obstacle says why a group has no room. It is zero if it has, or only waits for the gRPC expander.
func (t *limitTracker) obstacle(g *plannedGroup) Obstacle {
	underLimits, measure := t.limits.Room(t.total, g.Group)
	switch {
	case g.ScaleUpBlocked != "":
		return Obstacle{Reason: reason.ScaleUpBlocked, Detail: g.ScaleUpBlocked}
	case g.size() >= g.Max:
		return Obstacle{Reason: reason.AtMaximum}
	case underLimits < g.MinIncrease(g.bought) && measure.OfQuota():
		return Obstacle{Reason: reason.QuotaLimit, Detail: string(measure)}
	case underLimits < g.MinIncrease(g.bought):
		return Obstacle{Reason: reason.ClusterLimit, Detail: string(measure)}
	case t.allowance < g.MinIncrease(g.bought):
		return Obstacle{Reason: reason.ScaleUpLimit}
	case g.ruling == vetoed:
		return vetoObstacle
	default:
		return Obstacle{}
	}
}
