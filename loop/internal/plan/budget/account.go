package budget

import (
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Account is a budget at one moment.
type Account struct {
	*config.Budget
	// Active is false while all its windows are closed. It then refuses nothing.
	Active bool
	// Changes returns when it next starts or stops being active, or zero.
	Changes func() time.Time
	// Allowed is how many nodes may be going at once while it is active.
	Allowed int

	// groups has the IDs of the groups that share it.
	groups map[string]bool
	// going has the nodes that use it up. The value is false for one in excess, which counts until it is cancelled.
	going map[string]bool
}

// newAccount takes a percentage of the nodes that are not being replaced, or each purchase would raise the budget.
// Until the new nodes have come those are too few, so what is in use may be up to the percentage of all the nodes.
func newAccount(b *config.Budget, v *view.View, inFlight []Disruption) *Account {
	a := &Account{
		Budget: b, Active: b.Windows.Apply(v.Now), groups: map[string]bool{}, going: map[string]bool{},
		Changes: sync.OnceValue(func() time.Time { return b.Windows.NextChange(v.Now) }),
	}
	var nodes, replaced, inUse int
	for _, group := range v.Groups {
		if b.Matches(group.ID) {
			a.groups[group.ID] = true
			nodes += len(group.Nodes)
		}
	}
	for _, d := range inFlight {
		if a.groups[d.Group] && (d.Reason.Mandatory() || d.Reason.Rolls() || d.Reason == ledger.Cheaper) {
			replaced++
		}
		if a.counts(d) {
			inUse++
		}
	}
	a.Allowed = max(b.Allows(max(0, nodes-replaced)), min(inUse, b.Allows(nodes)))
	return a
}

// InUse is how many nodes of its groups are being replaced or removed for its reasons.
func (a *Account) InUse() int { return len(a.going) }

// Groups is how many groups share the budget.
func (a *Account) Groups() int { return len(a.groups) }

func (a *Account) counts(d Disruption) bool {
	return (a.groups[d.Group] || d.Group == anyGroup) && a.Covers(d.Reason)
}

func (a *Account) check(wanted []Disruption) *Refusal {
	if !a.Active {
		return nil
	}
	allowed, needed, added, inExcess := a.Allowed, 0, 0, false
	for _, d := range wanted {
		if !a.counts(d) {
			continue
		}
		// Somebody has asked for this node to be replaced now. Only a budget that names the reason may stop that altogether.
		if d.Reason == ledger.Requested && len(a.Reasons) == 0 {
			allowed = max(1, allowed)
		}
		needed++
		if mayGoOn, going := a.going[d.Node]; !going {
			added++
		} else if !mayGoOn {
			inExcess = true
		}
	}
	if added == 0 && !inExcess || a.InUse()+added <= allowed {
		return nil
	}
	return &Refusal{Budget: a.Name, InUse: a.InUse(), Allowed: allowed, Needed: needed, Until: a.Changes()}
}
