package problems

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// addHeadroom tells of the rules whose pod fits no group, and no node outside the groups. The planners
// do not notice such a rule outside its windows, or ever if it asks for a share of no nodes.
func (l *list) addHeadroom(v *view.View, rules []headroom.Rule) {
	if len(rules) == 0 || !allRead(v) {
		return
	}
	whyNoGroupFits := scaleup.WhyNoGroupFits(v)
	for _, rule := range rules {
		fitsUngrouped := func(node *view.Node) bool { return node.Group == nil && fits(rule.Pod, node.Node) }
		if why := whyNoGroupFits(rule.Pod); why != "" && !slices.ContainsFunc(v.Nodes, fitsUngrouped) {
			l.addf(HeadroomUnmatched, "the headroom rule %s cannot be served: %s", rule.Name, why)
		}
	}
}

// fits says whether a headroom pod would fit the node if that were empty.
func fits(pod *simulator.Pod, node *simulator.Node) bool {
	return simulator.MatchesNodeRules(pod, node) && node.Allocatable.Covers(&pod.Shape.Requests)
}
