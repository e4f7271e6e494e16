package disrupt

import (
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// checkBudget says why the disruption budgets refuse nodes that nothing else holds up, and notes that in the decision.
// Whoever then starts their drains or their replacement must Take them.
func (p *planner) checkBudget(wanted []budget.Disruption) Keep {
	refusal := p.budgets.Check(wanted...)
	if refusal == nil {
		return Keep{}
	}
	for _, d := range wanted {
		p.decision.Delayed[d.Node] = refusal
	}
	return p.keepFor(refusal)
}

// frozen says why a node may not go for any of some reasons, even once all other disruptions have ended.
func (p *planner) frozen(c *candidate, reasons ...ledger.Reason) (keep Keep) {
	for _, why := range reasons {
		refusal := p.idleBudgets.Check(goingFor(why, c)...)
		if refusal == nil {
			return Keep{}
		}
		keep = p.keepFor(refusal)
	}
	return keep
}

// frozenForProposals covers both reasons that a consolidation can have.
func (p *planner) frozenForProposals(c *candidate) Keep {
	return p.frozen(c, ledger.Underutilized, ledger.Cheaper)
}

// keepFor asks for another plan by the time that the budget's windows close.
func (p *planner) keepFor(refusal *budget.Refusal) Keep {
	p.requeueIfAhead(refusal.Until)
	if !refusal.TooMany() {
		return Keep{Reason: refusal.Reason()} // It ends when other nodes have gone, which no clock tells.
	}
	return Keep{Reason: refusal.Reason(), Until: refusal.Until}
}

// requeueForWindows asks for another plan by the time that a window opens on what is in flight.
func (p *planner) requeueForWindows() {
	for _, account := range p.budgets.Accounts {
		if !account.Active && account.InUse() > 0 {
			p.requeueIfAhead(account.Changes())
		}
	}
}

func goingFor(why ledger.Reason, nodes ...*candidate) (all []budget.Disruption) {
	for _, c := range nodes {
		all = append(all, budget.Disruption{Node: c.Name, Group: c.Group.ID, Reason: why})
	}
	return all
}

// disruptions gives each node the reason that its drain would have.
func (b batch) disruptions() (all []budget.Disruption) {
	for _, c := range b {
		all = append(all, goingFor(reasonFor(c), c)...)
	}
	return all
}
