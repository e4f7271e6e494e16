package headroom

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// Status is how many pods a rule wants room for now, and how many of them have it on nodes that take pods.
type Status struct {
	Rule         Rule
	Wanted, Free int
}

// Measure returns the status of every rule. It packs the pods of all targets together, which costs as much as a small plan.
func Measure(v *view.View, rules []Rule, targets []Target) []Status {
	w := simulator.NewWorld(v.Cluster)
	for i, node := range v.Nodes {
		if !node.TakesPods() {
			w.CloseNode(i)
		}
	}
	v.PlaceReserved(w)
	wanted, free := map[*simulator.Pod]int{}, map[*simulator.Pod]int{}
	for _, t := range targets {
		wanted[t.Pod] = t.Count
	}
	w.PlaceAllWith(virtualPods(targets), simulator.PackHooks{Placed: func(pod *simulator.Pod, _ int) { free[pod]++ }})
	all := make([]Status, len(rules))
	for i, rule := range rules {
		all[i] = Status{Rule: rule, Wanted: wanted[rule.Pod], Free: free[rule.Pod]}
	}
	return all
}
