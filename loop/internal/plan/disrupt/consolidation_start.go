package disrupt

import (
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxStartAttempts bounds the proposals that one plan simulates. The next search replaces those that no longer hold.
const maxStartAttempts = 3

// leastLoad is the share of its pods that a proposal must still have. With fewer, it waits for the next search.
const leastLoad = 0.95

func (p *planner) proposedNodes() (nodes []int) {
	for _, i := range p.view.Marked {
		if p.view.Nodes[i].Proposal != nil {
			nodes = append(nodes, i)
		}
	}
	return nodes
}

// closeProposed keeps pods from being planned onto nodes that they would soon have to leave again.
func (p *planner) closeProposed() {
	for _, node := range p.proposedNodes() {
		if !p.isDestination[node] {
			p.world.CloseNode(node)
		}
	}
}

// startProposal makes a replacement of the first of our proposals that has waited long enough, and still holds.
// It leaves that to the next plan if this one admits drains, since it has not counted those.
func (p *planner) startProposal(targets []headroom.Target) {
	if len(p.view.Drains().Proposals) == 0 || len(p.decision.Admit) > 0 || p.decision.Started != nil || !p.mayAdmit() || !p.mayStartReplacement() {
		return
	}
	buyingView := withGroupBackoff(p.view)
	attempts := 0
	for _, shard := range slices.Sorted(maps.Keys(p.decision.Replacements)) {
		// A shard's proposals were simulated one after another, and may count on being the only one with empty nodes.
		if p.view.Drains().Consolidating(shard) {
			continue
		}
		for _, proposal := range p.view.Drains().Proposals[shard] {
			if proposal.Stale {
				continue
			}
			nodes := p.nodesIfReady(proposal)
			purchases := scaleup.Resolve(buyingView, proposal.Buy, p.options.Limits)
			if len(nodes) == 0 || len(purchases) < len(proposal.Buy) || attempts == maxStartAttempts {
				continue
			}
			current := newProposal(nodes, purchases)
			if current.OldPrice != proposal.OldPrice || current.NewPrice != proposal.NewPrice ||
				float64(loadOf(nodes)) < leastLoad*float64(proposal.Load) {
				continue
			}
			if p.checkBudget(goingFor(current.Reason(), nodes...)).Reason != reason.None {
				continue
			}
			attempts++
			if p.pendingPodsWouldTake(purchases) || p.simulateReplacement(nodes, purchases, p.keptHeadroom(targets, p.proposedNodes())) != nil {
				continue
			}
			p.budgets.Take(goingFor(current.Reason(), nodes...)...)
			p.noteStartingPoint(current.Buy)
			started := ledger.Replacement{
				Reason: current.Reason(), Nodes: namesOf(nodes), WaitingSince: p.view.Now, Buy: current.Buy, Saving: current.Saving,
			}
			p.addReplacements(shard, started)
			p.decision.Started = &started
			return
		}
	}
}

// noteStartingPoint fills in what later tells whether the purchases have been ordered, and which nodes they have brought.
func (p *planner) noteStartingPoint(purchases []ledger.Purchase) {
	for i := range purchases {
		purchase := &purchases[i]
		purchase.OrderedBefore = p.view.Shared.Orders.Groups[purchase.Group].Ordered
		const withStarting = true
		purchase.NewestBefore = p.view.NewestNode(p.view.Group(purchase.Group), withStarting)
	}
}

// mayStartReplacement keeps purchases from running far ahead of the drains, and one order from voiding another.
func (p *planner) mayStartReplacement() bool {
	orders := p.view.Shared.Orders
	if orders == nil || p.requeueIfAhead(orders.QuietUntil) {
		return false
	}
	// The scheduler is about to bind these, and only then is it known which nodes have room to spare.
	if slices.ContainsFunc(p.pendingPlacements, func(e placement) bool {
		return e.pod.Unschedulable && p.requeueIfAhead(e.pod.Created.Add(untriedTimeout))
	}) {
		return false
	}
	return replacementsLeaveRoom(p.view, p.options.ScaleDown)
}

// replacementsLeaveRoom says whether the stored replacements have all been ordered, and have fewer nodes than may go at once.
func replacementsLeaveRoom(v *view.View, o config.ScaleDown) bool {
	leaving := 0
	for _, replacements := range v.Drains().Replacements {
		if slices.ContainsFunc(replacements, func(r ledger.Replacement) bool { return r.AwaitsOrder(v.Shared.Orders) }) {
			return false
		}
		for _, r := range replacements {
			leaving += len(r.Nodes)
		}
	}
	return leaving < o.MaxRemovals
}

// pendingPodsWouldTake says whether the new nodes would go to pods that are waiting now, as while a workload grows.
func (p *planner) pendingPodsWouldTake(purchases []scaleup.Purchase) bool {
	waiting := p.awaitingNodes(p.view.Groups)
	defer p.world.Rollback(p.world.Checkpoint())
	addNodes(p.world, purchases)
	return len(p.world.PlaceAll(waiting)) < len(waiting)
}

// awaitingNodes returns the unplaced pods that may soon get a node from some groups.
// Pods for which scale-up has long bought nothing do not count. They would hold a proposal up for ever.
func (p *planner) awaitingNodes(groups []*view.Group) []*simulator.Pod {
	if anyUpcoming(groups) {
		return p.unplaced
	}
	return slices.DeleteFunc(slices.Clone(p.unplaced), func(pod *simulator.Pod) bool { return !p.requeueIfAhead(pod.Created.Add(orderTimeout)) })
}

// nodesIfReady returns a proposal's nodes if all of them can go, and have waited for everything that they must.
func (p *planner) nodesIfReady(proposal ledger.Proposal) (nodes []*candidate) {
	minimums, lastDelete := p.minimums.clone(), p.lastDelete()
	for _, proposed := range proposal.Nodes {
		i, exists := p.view.Cluster.Index(proposed.Name)
		if !exists || p.view.Nodes[i].Proposal == nil || p.isDestination[i] || p.keptForDrain[i] {
			return nil
		}
		c, keep := p.evaluate(i)
		if keep.Reason != reason.None || c.since.IsZero() || minimums.check(c.Node) != reason.None || !p.waitsAreOver(c, lastDelete) {
			return nil
		}
		minimums.remove(c.Node)
		nodes = append(nodes, c)
	}
	return nodes
}

// newProposal leaves Nodes and Load to the search.
func newProposal(nodes []*candidate, purchases []scaleup.Purchase) *ledger.Proposal {
	proposal := &ledger.Proposal{Buy: storablePurchases(purchases)}
	proposal.NewPrice, proposal.Relative = priceOf(purchases), nodes[0].price.Relative()
	for _, c := range nodes {
		proposal.OldPrice += c.price.Amount()
	}
	return proposal
}

func storablePurchases(purchases []scaleup.Purchase) (all []ledger.Purchase) {
	for _, purchase := range purchases {
		all = append(all, ledger.Purchase{Group: purchase.Group.ID, Count: purchase.Count})
	}
	return all
}

func loadOf(nodes []*candidate) int64 { return simulator.TotalSize(movedPods(nodes)) }
