package disrupt

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// consolidationProgress is a stored replacement that is to lower the bill, and how far the view shows it to have come.
type consolidationProgress struct {
	stored ledger.Replacement
	// next is what to store. It lacks the nodes that are gone, and those that have to stay, whose price it has lost too.
	next ledger.Replacement
	// remaining are the nodes that have no drain yet, and placed those of them whose pods have room.
	remaining, placed []*candidate
	draining          bool
	// staying names the nodes that this plan has found to have to stay.
	staying []string
	// overBudget is why some of those stay, if that is for a disruption budget.
	overBudget reason.Reason
	// coming is what has not come of the purchase, and failed says that some of it will not.
	coming []scaleup.Purchase
	failed bool
	// newNodes is what has come, as far as can be told: the groups' newest nodes.
	newNodes []int
	// growing says that those groups have upcoming nodes. What has come may have been ordered earlier, for other pods.
	growing bool
}

// followConsolidation reserves a consolidation's room, and returns those of its nodes that can be drained. Every replica does that, and each
// drains its own. The holder of the group given also takes the stored replacement one step on.
func (p *planner) followConsolidation(r ledger.Replacement, lead *view.Group) (ready []*candidate) {
	t := &consolidationProgress{stored: r, next: r}
	p.sortNodes(t)
	p.findNewNodes(t)
	p.markDestinations(t.newNodes)
	added := addNodes(p.world, t.coming)
	find := likeScheduler(p.world, t.remaining, slices.Concat(t.newNodes, added))
	for _, c := range t.remaining {
		if to, unplaced := simulateRemoval(p.world, c, find); unplaced == nil {
			c.destinations = to
			t.placed = append(t.placed, c)
			p.movingPods = append(p.movingPods, c.Moved...)
			p.markDestinations(to)
		}
	}
	for _, node := range added {
		p.world.CloseNode(node)
	}
	if lead.Held && len(t.next.Nodes)+len(t.staying) > 0 {
		if why := p.advanceConsolidation(t); why != reason.None {
			// Before any eviction, a new node with pods has been of use to others.
			empty := func(i int) bool { return p.view.Nodes[i].OnlyPerNodePods() }
			unused := r.Tainted || slices.ContainsFunc(t.newNodes, empty)
			wasted := unused && len(t.coming) == 0 || why == reason.NodesStay && len(t.coming) > 0 && !r.AwaitsOrder(p.view.Shared.Orders)
			inVain := wasted && !t.failed && !t.paysWithout(t.remaining)
			halfway := r.Tainted && why == reason.RoomTaken && !slices.ContainsFunc(t.newNodes, empty)
			if why == reason.NodesStay && t.overBudget != reason.None {
				why, halfway = t.overBudget, true
			}
			p.decision.Abandoned = append(p.decision.Abandoned, Abandoned{
				Nodes: slices.Concat(t.staying, namesOf(t.remaining)), Why: why, InVain: inVain,
				Halfway:        halfway,
				UnlikeTemplate: p.unlikeTemplate(t.newNodes, movedPods(t.unplaced())),
				Heirs:          p.heirs(t),
			})
			return nil
		}
		p.addReplacements(lead.Shard, t.next)
	}
	if !r.Tainted {
		return nil
	}
	return t.placed
}

// sortNodes finds out which of the nodes are gone, are being drained, have yet to go, or have to stay.
func (p *planner) sortNodes(t *consolidationProgress) {
	for _, c := range p.remainingNodes(t.stored) {
		inBudget := p.budgets.Check(goingFor(t.stored.Reason, c)...) == nil
		if inBudget && !p.neededByPending[c.index] && p.minimums.check(c.Node) == reason.None {
			p.minimums.remove(c.Node)
			t.remaining = append(t.remaining, c)
		}
	}
	t.next.Nodes = nil
	for _, name := range t.stored.Nodes {
		switch node := p.view.Node(name); {
		case node == nil || node.Group == nil || node.Group.Record.Removes(node.ProviderID):
		case node.Drain != nil || slices.Contains(namesOf(t.remaining), name):
			t.next.Nodes = append(t.next.Nodes, name)
			t.draining = t.draining || node.Drain != nil
		default:
			t.next.OldPrice -= t.amount(p.view.NodePrice(node))
			t.staying = append(t.staying, name)
			if refusal := p.budgets.Check(budget.Disruption{Node: name, Group: node.Group.ID, Reason: t.stored.Reason}); refusal != nil {
				t.overBudget = refusal.Reason()
			}
		}
	}
}

func (p *planner) findNewNodes(t *consolidationProgress) {
	unordered := t.stored.AwaitsOrder(p.view.Shared.Orders)
	for _, purchase := range t.stored.Buy {
		g := p.view.Group(purchase.Group)
		if g == nil || g.Template == nil {
			t.failed = true
			continue
		}
		t.growing = t.growing || g.Upcoming > 0
		newest := slices.DeleteFunc(slices.Clone(g.Nodes), func(i int) bool { return !p.view.Nodes[i].TakesPods() })
		slices.SortStableFunc(newest, func(a, b int) int { return p.view.Nodes[b].Created.Compare(p.view.Nodes[a].Created) })
		newest = newest[:max(0, min(purchase.Count, len(newest)))]
		if !t.stored.Tainted {
			newest = slices.DeleteFunc(newest, func(i int) bool { return !p.view.Nodes[i].Created.After(purchase.NewestBefore) })
			if missing := purchase.Count - len(newest); missing > 0 {
				t.coming = append(t.coming, scaleup.Purchase{Group: g, Count: min(missing, g.Max)})
				// With nothing upcoming, the order was cancelled, or another has voided it.
				t.failed = t.failed || g.Record.Backoff.Active(p.view.Now) || !unordered && g.Upcoming == 0
			}
		}
		t.newNodes = append(t.newNodes, newest...)
	}
}

// advanceConsolidation brings t.next up to date, or says why the consolidation cannot go on.
func (p *planner) advanceConsolidation(t *consolidationProgress) reason.Reason {
	overdue := func(timeout time.Duration) bool { return !p.requeueIfAhead(t.stored.WaitingSince.Add(timeout)) }
	if len(t.next.Nodes) == 0 {
		return reason.NodesStay
	}
	if t.stored.Tainted {
		movable := func(c *candidate) bool { return p.risk.mayStrand(c) == nil }
		switch {
		case t.draining:
			t.next.WaitingSince = time.Time{}
		case !slices.ContainsFunc(t.placed, movable) && len(p.rescheduling) == 0:
			return reason.RoomTaken
		case t.stored.WaitingSince.IsZero():
			t.next.WaitingSince = p.view.Now
		case overdue(stallTimeout):
			return reason.Stalled
		}
		return reason.None
	}
	unplaced := t.unplaced()
	switch {
	case t.failed, t.stored.AwaitsOrder(p.view.Shared.Orders) && overdue(unorderedTimeout):
		return reason.RoomFailed
	case len(t.staying) > 0 && !t.paysWithout(nil):
		return reason.NodesStay
	case len(t.coming) > 0 || len(unplaced) > 0 && t.growing:
		if options := p.view.Group(t.stored.Buy[0].Group).Options; overdue(options.MaxNodeProvisionTime.Value + options.MaxNodeStartupTime.Value) {
			return reason.RoomFailed
		}
	case len(unplaced) > 0 && !t.paysWithout(unplaced):
		return reason.RoomTaken
	default:
		t.next.Tainted, t.next.WaitingSince = true, p.view.Now
	}
	return reason.None
}

func (p *planner) heirs(t *consolidationProgress) (names []string) {
	for _, i := range t.newNodes {
		if node := p.view.Nodes[i]; t.stored.Tainted && !node.OnlyPerNodePods() {
			names = append(names, node.Name)
		}
	}
	return names
}

func (t *consolidationProgress) unplaced() []*candidate {
	return slices.DeleteFunc(slices.Clone(t.remaining), func(c *candidate) bool { return slices.Contains(t.placed, c) })
}

// amount is a price in the unit that the consolidation started with. A real price that has been lost since counts as nothing.
func (t *consolidationProgress) amount(price view.Price) float64 {
	if t.stored.Relative {
		return price.In(view.Weight)
	}
	return price.Hourly()
}

// paysWithout says whether the consolidation lowers the bill even if some more of its nodes stay.
func (t *consolidationProgress) paysWithout(staying []*candidate) bool {
	saving := t.next.OldPrice - t.next.NewPrice
	for _, c := range staying {
		saving -= t.amount(c.price)
	}
	return saving > rounding*t.stored.OldPrice
}
