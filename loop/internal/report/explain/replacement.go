package explain

import (
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Replacement is some nodes that go together to lower the bill.
type Replacement struct {
	// Stage is proposed while its nodes wait for their timers, then buying, and then draining.
	Stage string   `json:"stage"`
	Nodes []string `json:"nodes"`
	// Buy is empty if the pods fit on other nodes.
	Buy []NewNodes `json:"buy"`
	// The figures are for an hour, or if Relative, weights.
	OldPrice float64 `json:"oldPrice"`
	NewPrice float64 `json:"newPrice"`
	Saving   float64 `json:"saving"`
	Relative bool    `json:"relative"`
}

// NewNodes is what a Replacement buys from one group.
type NewNodes struct {
	Group string `json:"group"`
	Count int    `json:"count"`
}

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
func replacementsOf(v *view.View, d disrupt.Decision) (all []Replacement) {
	started := map[string]bool{}
	for _, shard := range slices.Sorted(maps.Keys(d.Replacements)) {
		for _, r := range d.Replacements[shard] {
			if r.Reason.Mandatory() {
				continue
			}
			stage := "buying"
			if r.Tainted || len(r.Buy) == 0 {
				stage = "draining"
			}
			all = append(all, newReplacement(stage, r.Nodes, r.Consolidation))
			for _, node := range r.Nodes {
				started[node] = true
			}
		}
	}
	proposals := v.Drains().Proposals
	for _, shard := range slices.Sorted(maps.Keys(proposals)) {
		for _, proposal := range proposals[shard] {
			var nodes []string
			for _, proposed := range proposal.Nodes {
				if node := v.Node(proposed.Name); node != nil && node.Proposal != nil && !started[node.Name] {
					nodes = append(nodes, node.Name)
				}
			}
			if len(nodes) == len(proposal.Nodes) {
				all = append(all, newReplacement("proposed", nodes, proposal.Consolidation))
			}
		}
	}
	return all
}

func newReplacement(stage string, nodes []string, c ledger.Consolidation) Replacement {
	r := Replacement{
		Stage: stage, Nodes: slices.Sorted(slices.Values(nodes)), Buy: []NewNodes{}, Relative: c.Relative,
		OldPrice: rounded(c.OldPrice), NewPrice: rounded(c.NewPrice), Saving: rounded(c.OldPrice - c.NewPrice),
	}
	for _, purchase := range c.Buy {
		r.Buy = append(r.Buy, NewNodes{purchase.Group, purchase.Count})
	}
	return r
}
