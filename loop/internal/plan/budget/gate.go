// Package budget holds disruptions to the disruption budgets of the live configuration. It is pure.
//
// Nothing is stored for a budget. What is in use is counted from the stored drains and replacements, and whoever
// adds to those moves Drains.Admitted with the same conditional update. Whoever then finds it moved counts again, so of two
// replicas that plan to take the last of a budget, one plans again. docs/guide/quiet-hours.md describes the behaviour.
package budget

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

// Gate says which disruptions may start, and which of the stored ones may go on. It serves one plan of one view.
type Gate struct {
	// Accounts has every budget, in the order of the configuration.
	Accounts []*Account
}

// NewGate counts the view's disruptions. That takes time in proportion to the budgets times the groups and disruptions.
func NewGate(v *view.View) *Gate {
	g := &Gate{}
	if len(v.Live.Budgets) == 0 {
		return g
	}
	begun, others := inFlight(v)
	all := slices.Concat(begun, others)
	for i := range v.Live.Budgets {
		g.Accounts = append(g.Accounts, newAccount(&v.Live.Budgets[i], v, all))
	}
	// A budget can fall below what is in use, as when a window opens. It then keeps those that have come furthest.
	g.Take(begun...)
	var excess []Disruption
	for _, d := range others {
		if g.Check(d) == nil {
			g.Take(d)
		} else {
			excess = append(excess, d)
		}
	}
	g.count(excess, false)
	return g
}

// Check returns why some nodes may not all go, or nil if they may. A node that is counted already needs no more of a budget.
// Of several refusals it returns one that lasts longest.
func (g *Gate) Check(wanted ...Disruption) (strictest *Refusal) {
	for _, a := range g.Accounts {
		if refusal := a.check(wanted); refusal != nil && (strictest == nil || refusal.outlasts(strictest)) {
			strictest = refusal
		}
	}
	return strictest
}

// Take counts nodes that have passed Check.
func (g *Gate) Take(taken ...Disruption) { g.count(taken, true) }

func (g *Gate) count(disruptions []Disruption, mayGoOn bool) {
	for _, a := range g.Accounts {
		for _, d := range disruptions {
			if a.counts(d) {
				a.going[d.Node] = mayGoOn
			}
		}
	}
}

// Release stops counting a node of a replacement that this plan makes anew.
func (g *Gate) Release(node string) {
	for _, a := range g.Accounts {
		delete(a.going, node)
	}
}

// WhenIdle returns the gate as it will be once all that is in flight has ended. It refuses only what waiting for that cannot help.
func (g *Gate) WhenIdle() *Gate {
	idle := &Gate{}
	for _, a := range g.Accounts {
		emptied := *a
		emptied.going = map[string]bool{}
		idle.Accounts = append(idle.Accounts, &emptied)
	}
	return idle
}

// Covers says whether any active budget would count a disruption.
func (g *Gate) Covers(d Disruption) bool {
	return slices.ContainsFunc(g.Accounts, func(a *Account) bool { return a.Active && a.counts(d) })
}

// Counts says whether a node uses up an active budget.
func (g *Gate) Counts(node string) bool {
	return slices.ContainsFunc(g.Accounts, func(a *Account) bool {
		_, going := a.going[node]
		return a.Active && going
	})
}
