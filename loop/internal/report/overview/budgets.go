package overview

import (
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Budget is a disruption budget.
type Budget struct {
	Name string `json:"name"`
	// Groups counts those that share it.
	Groups int `json:"groups"`
	// Reasons is empty for all.
	Reasons []ledger.Reason `json:"reasons,omitempty"`
	// Active is false outside its windows. NextChange is when a window changes that.
	Active     bool      `json:"active"`
	NextChange time.Time `json:"nextChange,omitzero"`
	// InUse and Allowed count nodes. Allowed is a limit only while it is active.
	InUse   int `json:"inUse"`
	Allowed int `json:"allowed"`
}

// Budgets returns them in the order of the configuration.
func Budgets(v *view.View) (all []Budget) {
	for _, a := range budget.NewGate(v).Accounts {
		all = append(all, Budget{
			Name: a.Name, Groups: a.Groups(), Reasons: a.Reasons,
			Active: a.Active, NextChange: a.Changes(), InUse: a.InUse(), Allowed: a.Allowed,
		})
	}
	return all
}

// ReasonsText lists its reasons.
func (b Budget) ReasonsText() string {
	if len(b.Reasons) == 0 {
		return "all"
	}
	var names []string
	for _, why := range b.Reasons {
		names = append(names, string(why))
	}
	return strings.Join(names, ",")
}

// AppliesText says when it applies.
func (b Budget) AppliesText() string { return appliesText(b.Active, b.NextChange) }

func appliesText(active bool, nextChange time.Time) string {
	const layout = "Mon 2006-01-02 15:04 MST"
	switch {
	case nextChange.IsZero() && active:
		return "now"
	case nextChange.IsZero():
		return "not now"
	case active:
		return "until " + nextChange.UTC().Format(layout)
	}
	return "from " + nextChange.UTC().Format(layout)
}
