package disrupt

import (
	"fmt"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// templateLag is how long a node may look outdated only because it is newer than the stored template.
const templateLag = 30 * time.Second

// purchaseState is what has become of the order for a due node. The zero value means that it has come, or that there is none.
type purchaseState struct {
	coming bool
	// failed means that the provider has not delivered. The group's own back-off says when to try again.
	failed bool
	// bad says what is wrong with a node that it has delivered.
	bad *ledger.RollStop
}

func (p *planner) inspectPurchase(t *rollProgress) (state purchaseState) {
	for _, purchase := range t.Buy {
		g := p.view.Group(purchase.Group)
		if g == nil {
			return purchaseState{failed: true}
		}
		good := 0
		for _, i := range p.view.NodesSince(purchase) {
			switch node := p.view.Nodes[i]; {
			case node.Interrupted(): // That says nothing about its image.
			case node.State == view.Unready:
				return purchaseState{bad: &ledger.RollStop{Since: node.Created, Message: "the new node " + node.Name + " is not Ready"}}
			case node.State != view.Ready:
			case len(node.Due) == 0:
				good++
			case p.requeueIfAhead(node.ReadySince.Add(templateLag)):
				return purchaseState{coming: true}
			default:
				message := fmt.Sprintf("the new node %s is itself due to be replaced (%s)", node.Name, node.Due[0])
				return purchaseState{bad: &ledger.RollStop{Since: node.Created, Message: message}}
			}
		}
		switch backoff := g.Record.Backoff; {
		case !backoff.Active(p.view.Now):
			state.coming = state.coming || good < purchase.Count && g.Upcoming > 0
		case good >= purchase.Count:
		case backoff.Reason == ledger.TimedOut:
			return purchaseState{bad: &ledger.RollStop{Since: p.view.Now, Message: backoff.Message}}
		default:
			state.failed = true
		}
	}
	return state
}

// stopRoll keeps the group of a due node from having any more replaced.
func (p *planner) stopRoll(t *rollProgress, stop ledger.RollStop) {
	stop.Node, stop.Outdated = t.node.Name, t.node.Outdated()
	p.decision.Rolls[t.node.Group.ID] = ledger.Roll{Stop: stop}
}

// storedStop returns the stop of a group's roll. It is zero once there is reason to think that a new node would be good.
func (p *planner) storedStop(g *view.Group) ledger.RollStop {
	stop := p.view.Drains().Rolls[g.ID].Stop
	if !p.view.Now.Before(stop.Until()) {
		return ledger.RollStop{}
	}
	anyDue := slices.ContainsFunc(g.Nodes, func(i int) bool { return len(p.view.Nodes[i].Due) > 0 })
	gotGoodNode := slices.ContainsFunc(g.Nodes, func(i int) bool {
		node := p.view.Nodes[i]
		return node.State == view.Ready && len(node.Due) == 0 && !node.Created.Before(stop.Since)
	})
	old := p.view.Node(stop.Node)
	templateChanged := old != nil && old.Outdated() != stop.Outdated
	if !anyDue || gotGoodNode || templateChanged {
		return ledger.RollStop{}
	}
	return stop
}
