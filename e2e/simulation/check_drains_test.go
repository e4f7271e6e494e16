//go:build e2e

package simulation

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// checkAdmission holds a new drain against the room that is really there.
func (w *world) checkAdmission(by *process, drain ledger.Drain, before *ledger.Drains) {
	for _, move := range drain.Moves {
		to := w.machine(move.To)
		w.require(destinationStays, drainOf(w.state.Drains, to) == nil && !to.deletedByUs, "the drain of %s counts on %s, which is doomed", drain.Node, to.name)
	}
	w.checkAdmissionBesideNotices(by, drain)
	if drain.Reason.Rolls() {
		w.checkRollAdmission(by, drain)
	}
	if !w.group(drain.Group).pool.uniform() {
		return
	}
	w.checkRoomStaysTaken(drain)
	if drain.Reason.Mandatory() && !drain.Busy {
		return // No pod could have used it.
	}
	p, horizon := w.group(drain.Group).pool, by.horizon()
	least, most := p.demandSince(horizon)
	// An earlier drain that new pods have left without room is about to be called off.
	busy := slices.ContainsFunc(before.Entries, func(d ledger.Drain) bool { return d.Busy && d.Phase.Cancellable() && w.group(d.Group).pool == p })
	if busy && p.seats(before, horizon) < most {
		return
	}
	seats := p.seats(w.state.Drains, horizon)
	w.require(roomRemains, seats >= least, "the drain of %s leaves pool %s room for %d of its %d pods", drain.Node, p.name, seats, least)
}

// seats counts the room on the nodes that stay. A node that a person took away since the
// horizon counts, and so does one whose drain will fail on a pod that came after the plan.
func (p *pool) seats(drains *ledger.Drains, horizon time.Time) int {
	return p.podsPerNode * count(p.machines(), func(m *machine) bool {
		drain := drainOf(drains, m)
		stays := drain == nil || slices.ContainsFunc(m.pods(), func(pod *pod) bool {
			return !pod.ending && !slices.ContainsFunc(drain.Moves, func(move ledger.Move) bool { return move.Pod == pod.uid })
		})
		return stays && !m.deletedByUs && !m.usableAt.Before(horizon)
	})
}

// vouch marks the pods that a drain's retirer has seen on their nodes.
func (w *world) vouch(by *process, retired ledger.Drain) {
	if retired.Phase == ledger.Deleted && !by.disturbed() {
		for _, p := range w.group(retired.Group).pool.pods {
			p.vouched = p.vouched || p.machine != nil && time.Since(p.boundAt) > watchDelay
		}
	}
}

// checkRoomStaysTaken holds a new drain against the pods that earlier drains have moved.
func (w *world) checkRoomStaysTaken(drain ledger.Drain) {
	known := func(p *pod) bool { return p.vouched && !p.ending }
	for _, p := range those(w.machine(drain.Node).pods(), func(p *pod) bool { return known(p) && p.replaces != nil }) {
		planned := slices.ContainsFunc(drain.Moves, func(move ledger.Move) bool { return move.Pod == p.uid })
		w.require(roomStaysTaken, planned, "the drain of %s has no room for %s, which an earlier drain moved there", drain.Node, p.name)
	}
	for _, move := range drain.Moves {
		to := w.machine(move.To)
		pods := count(to.pods(), known) + count(drain.Moves, func(other ledger.Move) bool { return other.To == move.To })
		w.require(roomStaysTaken, pods <= to.group.pool.podsPerNode, "the drain of %s counts on room on %s that is taken", drain.Node, to.name)
	}
}
