package disrupt

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxAvoided bounds the names in the Avoided lists of all replacements to about 100 KiB.
const maxAvoided = 2000

// rollProgress is the stored replacement of one due node, and how far the view shows it to have come.
type rollProgress struct {
	ledger.Replacement
	shard string
	node  *view.Node
	// candidate is nil once the node is being removed. Otherwise keep is why it has to stay after all, if it has to.
	candidate *candidate
	keep      Keep
	// hasRoom means that the node can go, and its pods fit on Ready nodes. Those are not due, unless UsesDueNodes.
	hasRoom bool
}

// followRolls reserves room for every shard's replacements of due nodes, in the same order in every replica. It takes those
// of the held shards one step on, and returns the nodes that can be drained.
func (p *planner) followRolls() (ready []*candidate) {
	rolls := p.storedRolls()
	if len(rolls) == 0 {
		return nil
	}
	// The due nodes are open only to the pods that have nowhere else to go.
	p.reserveForRolls(slices.DeleteFunc(slices.Clone(rolls), func(t *rollProgress) bool { return !t.UsesDueNodes }))
	closed := p.closeDueNodes()
	p.reserveForRolls(slices.DeleteFunc(slices.Clone(rolls), func(t *rollProgress) bool { return t.UsesDueNodes }))
	reopenNodes(p.world, closed)
	for _, t := range rolls {
		mayDrain := t.Tainted && t.hasRoom
		if _, held := p.decision.Replacements[t.shard]; held && p.advanceRoll(t) {
			p.addReplacements(t.shard, t.Replacement)
			if mayDrain {
				ready = append(ready, t.candidate)
			}
		}
	}
	return ready
}

// reserveForRolls places the pods of each replacement on the open nodes, or else on those that are to come.
func (p *planner) reserveForRolls(rolls []*rollProgress) {
	var waiting []*candidate
	for _, t := range rolls {
		p.markDestinations(p.newNodes(t.Buy))
		if c := t.candidate; c != nil && t.keep.Reason == reason.None {
			t.hasRoom = p.minimums.check(c.Node) == reason.None && p.minimums.zones.check(c.Node) == reason.None &&
				(t.Tainted || p.risk.mayStrandIn(p.world, c) == nil) && p.reserveRoom(c)
			p.minimums.remove(c.Node)
			if !t.hasRoom {
				waiting = append(waiting, c)
			}
		}
	}
	if len(waiting) > 0 {
		p.reserveRoomToCome(waiting, nil)
	}
}

// storedRolls returns the replacements whose nodes are still there, in the order in which they started.
func (p *planner) storedRolls() (rolls []*rollProgress) {
	stored := p.view.Drains().Replacements
	for _, shard := range slices.Sorted(maps.Keys(stored)) {
		for _, r := range stored[shard] {
			if !r.Reason.Rolls() || len(r.Nodes) != 1 {
				continue
			}
			i, exists := p.view.Cluster.Index(r.Nodes[0])
			node := p.view.Node(r.Nodes[0])
			if !exists || node.Group == nil || node.Drain == nil && node.Group.Record.Removes(node.ProviderID) {
				continue
			}
			t := &rollProgress{Replacement: r, shard: shard, node: node}
			refusal := p.budgets.Check(budget.Disruption{Node: node.Name, Group: node.Group.ID, Reason: r.Reason})
			switch {
			case node.Drain != nil:
			case node.ReplaceFor != r.Reason || node.Group.Shard != shard:
				t.keep = Keep{Reason: reason.NoLongerWanted}
			case refusal != nil:
				t.keep = Keep{Reason: refusal.Reason()}
			case node.State == view.Removing || r.WaitingSince.IsZero():
				t.keep = Keep{Reason: reason.DrainEnded}
			case p.neededByPending[i]:
				t.keep = Keep{Reason: reason.PodPending}
			default:
				t.candidate, t.keep = p.evaluateDue(i, r.Reason)
			}
			rolls = append(rolls, t)
		}
	}
	slices.SortStableFunc(rolls, func(a, b *rollProgress) int { return a.Started.Compare(b.Started) })
	return rolls
}

// closeDueNodes keeps pods from being planned onto nodes that they would have to leave again. It returns those that were open.
func (p *planner) closeDueNodes() (closed []int) {
	for i := range p.view.Nodes {
		node := p.view.Nodes[i]
		if p.view.DueSoon(node) && node.TakesPods() && (node.Proposal == nil || p.isDestination[i]) {
			p.world.CloseNode(i)
			closed = append(closed, i)
		}
	}
	return closed
}

// reserveRoom moves all of a node's pods, or none.
func (p *planner) reserveRoom(c *candidate) bool {
	to, unplaced := simulateRemoval(p.world, c, p.world.FirstFit)
	if unplaced == nil {
		c.destinations = to
		p.movingPods = append(p.movingPods, c.Moved...)
		p.markDestinations(to)
	}
	return unplaced == nil
}

// reserveRoomToCome is reserveRoom with the upcoming nodes, and those of a purchase that is not stored yet.
func (p *planner) reserveRoomToCome(nodes []*candidate, purchases []scaleup.Purchase) {
	p.addUpcomingNodes()
	reopenNodes(p.world, p.upcomingNodes)
	coming := slices.Concat(p.upcomingNodes, addNodes(p.world, purchases))
	for _, c := range nodes {
		p.reserveRoom(c)
	}
	closeNodes(p.world, coming)
}

// addUpcomingNodes adds a closed node to the world for each that is upcoming, or that a roll is about to order. It does so once.
func (p *planner) addUpcomingNodes() {
	if len(p.upcomingNodes) > 0 {
		return
	}
	var coming []scaleup.Purchase
	for _, g := range p.view.Groups {
		if g.Template != nil {
			coming = append(coming, scaleup.Purchase{Group: g, Count: g.Upcoming})
		}
	}
	stored := p.view.Drains().Replacements
	for _, shard := range slices.Sorted(maps.Keys(stored)) {
		for _, r := range stored[shard] {
			if r.Reason.Rolls() && r.AwaitsOrder(p.view.Shared.Orders) {
				coming = append(coming, scaleup.Resolve(p.view, r.Buy, p.options.Limits)...)
			}
		}
	}
	p.upcomingNodes = addNodes(p.world, coming)
	closeNodes(p.world, p.upcomingNodes)
}

// newNodes returns the nodes that the groups of some purchases have got since those were planned, in any state.
func (p *planner) newNodes(purchases []ledger.Purchase) (nodes []int) {
	for _, purchase := range purchases {
		nodes = append(nodes, p.view.NodesSince(purchase)...)
	}
	return nodes
}

// advanceRoll brings the replacement up to date, or abandons it and reports false.
func (p *planner) advanceRoll(t *rollProgress) bool {
	why := t.keep.Reason
	switch {
	case t.node.Drain != nil:
		t.WaitingSince = time.Time{}
	case why != reason.None:
	case t.Tainted:
		why = p.awaitAdmission(t)
	default:
		why = p.awaitNewNodes(t)
	}
	if why != reason.None {
		p.abandonRoll(t, why)
		return false
	}
	t.Avoided = slices.DeleteFunc(slices.Clone(t.Avoided), func(name string) bool {
		i, exists := p.view.Cluster.Index(name)
		return !exists || !p.mayAvoid(i)
	})
	return true
}

// awaitNewNodes taints the node once its room is there. It says why not, if the room will not come.
func (p *planner) awaitNewNodes(t *rollProgress) reason.Reason {
	if t.AwaitsOrder(p.view.Shared.Orders) {
		if !p.requeueIfAhead(t.WaitingSince.Add(unorderedTimeout)) {
			return reason.RoomFailed
		}
		return reason.None
	}
	purchase := p.inspectPurchase(t)
	options := t.node.Group.Options
	overdue := !p.requeueIfAhead(t.WaitingSince.Add(options.MaxNodeProvisionTime.Value + options.MaxNodeStartupTime.Value))
	switch {
	case purchase.bad != nil:
		p.stopRoll(t, *purchase.bad)
		return reason.BadNewNode
	case purchase.failed:
		return reason.RoomFailed
	case t.hasRoom && !purchase.coming:
		t.Tainted, t.WaitingSince = true, p.view.Now
		if !t.UsesDueNodes {
			t.Avoided = p.nodesToAvoid(t.candidate)
		}
	case !purchase.coming && !anyUpcoming(p.view.Groups) && len(p.rescheduling) == 0:
		return reason.RoomTaken
	case overdue:
		return reason.RoomFailed
	}
	return reason.None
}

// awaitAdmission says why a tainted node will not get its drain, if it will not. It may wait for as long as others are drained.
func (p *planner) awaitAdmission(t *rollProgress) reason.Reason {
	draining := len(p.view.Drains().Entries) > 0
	lastProgress := slices.MaxFunc([]time.Time{t.WaitingSince, p.lastDelete()}, time.Time.Compare)
	switch {
	case !t.hasRoom && len(p.rescheduling) == 0:
		return reason.RoomTaken
	case !draining && !p.requeueIfAhead(lastProgress.Add(stallTimeout)):
		return reason.Stalled
	}
	return reason.None
}

// abandonRoll backs the node off if this has happened to it before, unless the cause has nothing to do with the node.
func (p *planner) abandonRoll(t *rollProgress, why reason.Reason) {
	unrelated := []string{reason.NoLongerWanted.Code, reason.OverBudget.Code, reason.RoomFailed.Code, reason.BadNewNode.Code}
	abandoned := Abandoned{Reason: t.Reason, Nodes: t.Nodes, Why: why, InVain: !slices.Contains(unrelated, why.Code), Halfway: true}
	if why == reason.RoomTaken {
		abandoned.UnlikeTemplate = p.unlikeTemplate(p.newNodes(t.Buy), t.candidate.Moved)
	}
	p.decision.Abandoned = append(p.decision.Abandoned, abandoned)
}

// nodesToAvoid returns the other due nodes that the scheduler could choose for one of the candidate's pods.
// If they are too many to store, it returns the emptiest, which the scheduler prefers.
func (p *planner) nodesToAvoid(c *candidate) (names []string) {
	if len(c.Moved) == 0 {
		return nil
	}
	w := simulator.NewWorld(p.view.WithoutOurTaints(func(*view.Node) bool { return true }))
	var nodes []int
	for _, pod := range onePodPerShape(w, []*candidate{c}) {
		nodes = append(nodes, w.FeasibleIgnoringTopology(pod)...)
	}
	slices.Sort(nodes)
	nodes = slices.DeleteFunc(slices.Compact(nodes), func(i int) bool { return i == c.index || !p.mayAvoid(i) })
	slices.SortStableFunc(nodes, func(a, b int) int { return cmp.Compare(w.Free(b).MilliCPU, w.Free(a).MilliCPU) })
	for _, i := range nodes[:min(len(nodes), maxAvoided/max(1, p.options.MaxRemovals))] {
		names = append(names, p.view.Nodes[i].Name)
	}
	return names
}

// mayAvoid says whether a node may be tainted for the sake of another's pods. It may not if any pod counts on it.
func (p *planner) mayAvoid(i int) bool {
	node := p.view.Nodes[i]
	return p.view.DueSoon(node) && node.Group.Mode.Shrinks() && node.Group.Rollout() == "" &&
		!p.isDestination[i] && !p.keptForDrain[i] && !p.neededByPending[i]
}
