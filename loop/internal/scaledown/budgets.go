package scaledown

import (
	"github.com/shardscaler/shardscaler/loop/internal/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// budgets counts the evictions that are decided, but that the disruption budgets do not show yet.
type budgets struct {
	workloads view.Workloads
	// claimed has an entry, perhaps zero, for each budget that a drain is drawing on.
	claimed map[*view.Budget]int
}

func newBudgets(workloads view.Workloads) budgets {
	return budgets{workloads: workloads, claimed: map[*view.Budget]int{}}
}

func (b budgets) claim(pods []*simulator.Pod) {
	for _, pod := range pods {
		for _, budget := range b.workloads.BudgetsOf(pod) {
			b.claimed[budget]++
		}
	}
}

// touch notes that a drain draws on the pod's budgets, with evictions that they already show.
func (b budgets) touch(pod *simulator.Pod) {
	for _, budget := range b.workloads.BudgetsOf(pod) {
		b.claimed[budget] += 0
	}
}

// blocker returns a pod whose budget is spent. One that our own drains have
// spent will recover, and must not cost other nodes their timers.
func (b budgets) blocker(pods []*simulator.Pod) *drainrule.Blocker {
	for _, pod := range pods {
		for _, budget := range b.workloads.BudgetsOf(pod) {
			if _, ours := b.claimed[budget]; budget.Allowed <= 0 && !ours {
				return &drainrule.Blocker{Pod: pod, Cause: drainrule.BudgetSpent}
			}
		}
	}
	return nil
}

// allow says whether the pods' drain can start now. A node may have more pods
// than a budget allows at once, if no other drain draws on that budget: they
// then go one after another.
func (b budgets) allow(pods []*simulator.Pod) bool {
	wanted := map[*view.Budget]int{}
	for _, pod := range pods {
		for _, budget := range b.workloads.BudgetsOf(pod) {
			wanted[budget]++
			claimed, shared := b.claimed[budget]
			if budget.Allowed <= 0 || shared && claimed+wanted[budget] > budget.Allowed {
				return false
			}
		}
	}
	return true
}
