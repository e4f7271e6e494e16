package disrupt

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxSurveyed bounds the nodes that Replaceable looks at, since a purchase waits for it.
const maxSurveyed = 100

// Making room for a node's pods must save forecastFactor times its minSaving, since that saving is only a forecast.
const forecastFactor = 1.5

// Replaceable returns nodes of some groups that a proposal could have, except those whose pods have other room already.
// They can all go without crossing a minimum.
func Replaceable(v *view.View, groups []*view.Group, o Options) (nodes []scaleup.ReplaceableNode) {
	var surveyed []int
	for _, g := range groups {
		if g.SeeksCheaper() {
			surveyed = append(surveyed, g.Nodes...)
		}
	}
	if len(surveyed) == 0 || o.MaxDrains == 0 {
		return nil
	}
	p := newPlanner(v, o)
	var candidates []*candidate
	for _, i := range surveyed[:min(len(surveyed), maxSurveyed)] {
		if node := v.Nodes[i]; node.TakesPods() && (node.Proposal == nil || node.Proposal.NewPrice > 0) {
			if c, keep := p.evaluate(i); p.mayBeProposed(c, keep) {
				candidates = append(candidates, c)
			}
		}
	}
	for _, c := range p.withinMinimums(candidates) {
		share := 1 - forecastFactor*c.Group.Options.MinSaving.Value
		pods := slices.SortedStableFunc(slices.Values(c.Moved), simulator.LargerFirst)
		nodes = append(nodes, scaleup.ReplaceableNode{Index: c.index, Pods: pods, Credit: max(0, share) * c.price.Amount()})
	}
	return nodes
}
