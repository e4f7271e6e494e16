package budget

import (
	"fmt"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
)

// Refusal is a budget's answer to nodes that it does not let go.
type Refusal struct {
	Budget         string
	InUse, Allowed int
	// Needed is how many of the nodes would use the budget at once.
	Needed int
	// Until is when its windows close, or zero. Unless the nodes are TooMany, they may go sooner.
	Until time.Time
}

// TooMany says whether the budget would refuse the nodes even if nothing else used it.
func (r *Refusal) TooMany() bool { return r.Needed > r.Allowed }

func (r *Refusal) outlasts(other *Refusal) bool {
	if r.TooMany() != other.TooMany() {
		return r.TooMany()
	}
	return !other.Until.IsZero() && (r.Until.IsZero() || r.Until.After(other.Until))
}

// Reason names the budget and its figures.
func (r *Refusal) Reason() reason.Reason {
	why := reason.OverBudget
	switch {
	case r.Allowed == 0:
		why.Message = fmt.Sprintf("the disruption budget %s lets no node go", r.Budget)
	case r.TooMany():
		why.Message = fmt.Sprintf("it can only go as one of %d nodes, and the disruption budget %s allows %d at once", r.Needed, r.Budget, r.Allowed)
	default:
		why.Message = fmt.Sprintf("the disruption budget %s has %d of %d in use", r.Budget, r.InUse, r.Allowed)
		why.Remedy = "wait for those nodes to go, or raise the budget's nodes"
	}
	return why
}
