package plan

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
)

// ScaleDown is the scale-down plan for the groups that a view holds.
type ScaleDown struct {
	disrupt.Decision
	// Headroom is what the plan left room for.
	Headroom []headroom.Target
}

// ScaleDown decides which nodes are unneeded, and which of them go now.
func (p Planner) ScaleDown(v *view.View) ScaleDown {
	d := p.standingDemand(v)
	decision := disrupt.Plan(v, d.headroom, disrupt.NewOptions(p.Options))
	decision.Next = Earliest(d.next, decision.Next)
	return ScaleDown{Decision: decision, Headroom: d.headroom}
}

// ExplainScaleDown is ScaleDown with the reasons. The name of the node asked about may be empty.
func (p Planner) ExplainScaleDown(v *view.View, about string) disrupt.Explanation {
	return disrupt.Explain(v, p.standingDemand(v).headroom, disrupt.NewOptions(p.Options), about)
}
