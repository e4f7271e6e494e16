package plan

import (
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

// ScaleDown is the scale-down plan for the groups that a view holds.
type ScaleDown struct {
	disrupt.Decision
	// Headroom is what the plan left room for.
	Headroom []headroom.Target
}

// ScaleDown decides which nodes are unneeded, and which of them go now.
func (p Planner) ScaleDown(v *view.View) ScaleDown {
	v = p.holdReserved(v)
	d := p.standingDemand(v)
	decision := disrupt.Plan(v, d.headroom, p.disruptOptions())
	decision.Next = Earliest(d.next, decision.Next)
	return ScaleDown{Decision: decision, Headroom: d.headroom}
}

// ExplainScaleDown is ScaleDown with the reasons. The name of the node asked about may be empty.
func (p Planner) ExplainScaleDown(v *view.View, about string) disrupt.Explanation {
	v = p.holdReserved(v)
	return disrupt.Explain(v, p.standingDemand(v).headroom, p.disruptOptions(), about)
}

// Propose searches for replacements that would lower the bill.
func (p Planner) Propose(v *view.View) disrupt.Proposals {
	v = p.holdReserved(v)
	return disrupt.Propose(v, p.standingDemand(v).headroom, p.disruptOptions())
}

func (p Planner) disruptOptions() disrupt.Options {
	// The time would only seed the random expander, and proposals should not change from one search to the next.
	return disrupt.NewOptions(p.Options, scaleup.NewOptions(p.Options, p.Expanders, p.Priorities, time.Time{}))
}
