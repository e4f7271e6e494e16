package view

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/simulator"
)

// Workloads is what is known of the objects that stand behind pods.
type Workloads struct {
	// Budgets holds each namespace's disruption budgets, sorted by name.
	Budgets map[string][]*Budget
	// Replicas has an entry for each built-in controller: the replicas that it asks for, if it has that field.
	Replicas map[types.UID]int32
}

// Budget is a PodDisruptionBudget.
type Budget struct {
	Namespace, Name string
	Selector        labels.Selector
	// Allowed is how many pods may be evicted now.
	Allowed int
}

// BudgetsOf returns the budgets that cover a pod.
func (w Workloads) BudgetsOf(pod *simulator.Pod) []*Budget {
	var covering []*Budget
	for _, budget := range w.Budgets[pod.Namespace()] {
		if budget.Selector.Matches(pod.Labels) {
			covering = append(covering, budget)
		}
	}
	return covering
}
