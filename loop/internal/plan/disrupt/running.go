package disrupt

import (
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// simulateDrains makes the moves that every replica's drains have committed to, and cancels those of our own that can no
// longer be made. It returns virtual pods for the replacement pods that controllers have yet to make.
func (p *planner) simulateDrains() (expected []*simulator.Pod) {
	all := progressOfDrains(p.view, p.rules)
	for _, d := range all {
		// The remaining pods may need to follow a replacement pod that is not bound yet. Until it is, NextStep checks them.
		feasible := p.simulateDrain(d) || d.awaitsCreation || len(d.pending) > 0
		if g := p.view.Group(d.Group); g != nil && (!feasible || !p.stillWanted(d.Drain, g) || p.reservedSince(d)) {
			p.cancel(d.Drain)
		}
		p.keepRoomForReplacementPods(d)
		if d.awaitsCreation || len(d.pending) > 0 {
			p.rescheduling = append(p.rescheduling, d.Drain)
		}
		expected = append(expected, d.expected...)
	}
	p.drainingPods = unplacedOf(all)
	p.movingPods = slices.Clone(p.drainingPods)
	return expected
}

// cancel ends a drain if it is ours, and not too far on.
func (p *planner) cancel(drain ledger.Drain) {
	if p.view.Group(drain.Group).Held && drain.Cancellable() && !slices.ContainsFunc(p.decision.Cancel, drain.Same) {
		p.decision.Cancel = append(p.decision.Cancel, drain)
	}
}

// stillWanted lets a drain that is evicting outlast the option that caused it, or its evictions would be in vain.
func (p *planner) stillWanted(drain ledger.Drain, g *view.Group) bool {
	var lapsed bool
	switch node := p.view.Node(drain.Node); {
	case drain.Reason == ledger.Cheaper:
		lapsed = !g.SeeksCheaper() && drain.Phase == ledger.Tainting
	case node == nil:
	case drain.Reason.Rolls():
		lapsed = (!slices.Contains(node.Due, drain.Reason) || g.Rollout() != "") && !p.view.EvictedAny(drain)
	case drain.Reason == ledger.Interrupted:
		lapsed = !node.Interrupted() && !p.view.EvictedAny(drain)
	}
	return p.options.Enabled && g.Mode.Shrinks() && g.Record.ScaleDownBlocked == "" && !p.partlyDraining(g) &&
		(drain.Reason != ledger.Evacuated || g.Mode == shard.Evacuate) && !lapsed
}

// simulateDrain places the pods that are still on the node.
func (p *planner) simulateDrain(d *drainProgress) (feasible bool) {
	p.pdbs.charge(d.onNode.Evicted())
	planned := map[*simulator.Pod]int{}
	for _, pod := range d.remaining {
		move := d.Moves[slices.IndexFunc(d.Moves, func(m ledger.Move) bool { return m.Pod == pod.UID })]
		if to, ok := p.view.Cluster.Index(move.To); ok {
			planned[pod] = to
		}
	}
	pods := slices.Concat(d.remaining, d.returned)
	to, unplaced := movePods(p.world, d.node, pods, preferring(p.world, planned))
	for i, pod := range pods {
		// The node that the entry names is kept, even if the pod no longer fits there.
		if node, ok := planned[pod]; ok && (unplaced != nil || to[i] != node) {
			p.keptForDrain[node] = true
		}
	}
	p.markDestinations(to)
	return unplaced == nil
}

// keepRoomForReplacementPods keeps the room and the PDBs of the pods that a drain has evicted.
func (p *planner) keepRoomForReplacementPods(d *drainProgress) {
	if len(d.evicted) == 0 {
		return
	}
	for _, owner := range slices.Sorted(maps.Keys(d.Replicas)) {
		if example := p.view.Owner(owner).Example; example != nil {
			p.pdbs.markInUse(example)
		}
	}
	// A deletion that hangs at the provider must not keep other groups' nodes.
	if d.awaitsCreation || len(d.pending) > 0 || !stuck(p.view, d.Drain) {
		for _, move := range d.evicted {
			if to, ok := p.view.Cluster.Index(move.To); ok {
				p.keptForDrain[to] = true
			}
		}
	}
}

// stuck says whether all that is left of a drain is to wait for a hung provider or a dead holder.
func stuck(v *view.View, drain ledger.Drain) bool {
	g := v.Group(drain.Group)
	return g == nil || g.Unresponsive && drain.Phase == ledger.Deleting
}
