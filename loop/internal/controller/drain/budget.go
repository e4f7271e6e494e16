package drain

import (
	"errors"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// overBudget returns why a drain that has evicted nothing may not go on, as when a window has opened since it was admitted.
// This is not left to the planner, whose view could lack an eviction that has just been made.
func overBudget(v *view.View, drain ledger.Drain) error {
	if v.Drains().Find(drain) == nil {
		return nil // The view is from before the drain, and would count it as one more.
	}
	if refusal := budget.NewGate(v).Check(budget.Of(drain)); refusal != nil {
		return errors.New(refusal.Reason().Message)
	}
	return nil
}
