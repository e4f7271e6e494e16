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
	if drain.Reason == ledger.Evacuated && !drain.Busy {
		return // No pod could have used it.
	}
	p, horizon := w.group(drain.Group).pool, by.horizon()
	least, most := p.demandSince(horizon)
	// An earlier drain that new pods have left without room is about to be called off.
	busy := slices.ContainsFunc(before.Entries, func(d ledger.Drain) bool { return d.Busy && d.Phase.Abortable() && w.group(d.Group).pool == p })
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
