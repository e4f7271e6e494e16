package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// ScaleDown is the scale-down plan for the groups that a view holds.
type ScaleDown struct {
	disrupt.Decision
	// Headroom is what the plan left room for.
	Headroom []headroom.Target
}

// ScaleDown decides which nodes are unneeded, and which of them go now.
func (p Planner) ScaleDown(v *view.View) ScaleDown {
	v = p.markUnwantedUpcoming(p.withReservations(v))
	d := p.pendingAndHeadroom(v)
	options := p.disruptOptions()
	options.OnlyUnderused = p.OnlyUnderused
	options.FallbackAt = p.FallbackAt
	decision := disrupt.Plan(v, d.headroom, options)
	decision.Next = Earliest(d.next, decision.Next)
	return ScaleDown{Decision: decision, Headroom: d.headroom}
}

// ExplainScaleDown is ScaleDown with the reasons. The name of the node asked about may be empty.
func (p Planner) ExplainScaleDown(v *view.View, about string) disrupt.Explanation {
	v = p.markUnwantedUpcoming(p.withReservations(v))
	return disrupt.Explain(v, p.pendingAndHeadroom(v).headroom, p.disruptOptions(), about)
}

// CheckHeadroom returns a failure for disrupt.ReviewDrain if a drain that has removed its node has left headroom short.
func (p Planner) CheckHeadroom(v *view.View, drain ledger.Drain) error {
	v = p.withReservations(v)
	return disrupt.CheckHeadroom(v, drain, p.pendingAndHeadroom(v).headroom, p.disruptOptions())
}

// Propose searches for replacements that would lower the bill.
func (p Planner) Propose(v *view.View) disrupt.Proposals {
	v = p.withReservations(v)
	return disrupt.Propose(v, p.pendingAndHeadroom(v).headroom, p.disruptOptions())
}

// SkipPanickingShards runs a search such as Planner.Propose. The same cluster would make it panic again in every later search,
// so it returns the proposals of the other held shards together with the error. The shards at fault get none.
func SkipPanickingShards(v *view.View, propose func(*view.View) disrupt.Proposals) (disrupt.Proposals, error) {
	held := sets.New[string]()
	for _, g := range v.Groups {
		if g.Held {
			held.Insert(g.Shard)
		}
	}
	found, err := skipPanicking(sets.List(held), func(shards []string) disrupt.Proposals {
		if len(shards) == held.Len() {
			return propose(v)
		}
		return propose(v.WithGroups(func(g *view.Group) { g.Held = slices.Contains(shards, g.Shard) }))
	})
	if err == nil {
		return found, nil
	}
	all := disrupt.Proposals{}
	for shard := range held {
		if !v.Drains().Consolidating(shard) {
			all[shard] = found[shard]
		}
	}
	return all, err
}

func (p Planner) disruptOptions() disrupt.Options {
	// The time would only seed the random expander, and proposals should not change from one search to the next.
	return disrupt.NewOptions(p.Options, scaleup.NewOptions(p.Options, p.Expanders, p.Priorities, time.Time{}))
}
