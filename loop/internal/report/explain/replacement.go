package explain

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// propose searches as the replicas would, and returns the view with the proposals stored.
func (e *Explainer) propose(v *view.View) *view.View {
	if v.Shared.Drains == nil {
		return v
	}
	found := e.planner.Propose(v)
	if !found.Changes(v.Drains()) {
		return v
	}
	e.in.Shared = new(*e.in.Shared)
	e.in.Shared.Drains = v.Drains().Clone()
	found.Store(e.in.Shared.Drains)
	return e.view()
}

// replacementsOf returns those that hold after a decision, and then the proposals.
func replacementsOf(v *view.View, d disrupt.Decision) []overview.Replacement {
	started, proposed := overview.Replacements(v, d.Replacements)
	return append(started, proposed...)
}
