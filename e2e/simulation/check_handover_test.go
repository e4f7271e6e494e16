//go:build e2e

package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// orderPatience is how long an order must have waited before it may be cancelled.
const orderPatience = 30 * time.Second

// checkRecord judges one write to a group's record, whoever made the one before.
func (w *world) checkRecord(by *process, g *group, old, record *ledger.Record) {
	if old == nil {
		return
	}
	w.require(nothingForgotten, record.Applied >= old.Applied && record.Epoch >= old.Epoch, "a counter of %s went back", g.id)
	w.require(nothingForgotten, !record.Backoff.Until.Before(old.Backoff.Until), "the back-off of %s was cut short", g.id)
	w.require(nothingForgotten, !record.Timers.LastAdd.Before(old.Timers.LastAdd) && !record.Timers.LastDelete.Before(old.Timers.LastDelete), "a delay of %s was cut short", g.id)
	for _, node := range slices.Sorted(maps.Keys(old.Timers.Unneeded)) {
		w.require(nothingForgotten, !record.Timers.Unneeded[node].After(old.Timers.Unneeded[node]), "the timer of %s started again", node)
	}

	dropped := int(record.Applied - max(old.Applied, g.givenBackUpTo))
	if op := record.Operation; op != nil && (old.Operation == nil || !op.Started.Equal(old.Operation.Started)) {
		dropped -= max(0, op.To-op.From)
	}
	if dropped > 0 {
		g.dropped, g.droppedAt = dropped, time.Now()
	}
	if orders := w.state.Orders; record.Applied > old.Applied && orders != nil && !ahead(orders.QuietUntil) {
		excused := time.Since(orders.Groups[g.id].Since) > orderPatience || record.Target >= g.max ||
			record.Backoff.Until.After(by.horizon()) || g.mayNotGrowAt.After(by.horizon())
		w.require(orderIsKept, dropped <= 0 || excused, "%d orders for %s were dropped", dropped, g.id)
	}
}

// noteGivenBackOrders remembers what failed gangs have cancelled, since a holder may act on it after their reservations have gone.
func (w *world) noteGivenBackOrders() {
	for _, r := range w.state.Orders.Reservations {
		for _, p := range r.Groups {
			if g := w.group(p.Group); r.Phase == ledger.Released && p.Count > 0 {
				g.givenBackUpTo = max(g.givenBackUpTo, r.CancelledOrders[p.Group])
			}
		}
	}
}

// checkDrainStep judges what one write did to an entry. The drain is nil if it was retired.
func (w *world) checkDrainStep(old ledger.Drain, drain *ledger.Drain) {
	if drain != nil {
		phases := []ledger.Phase{ledger.Tainting, ledger.Evicting, ledger.Deleting, ledger.Deleted}
		w.require(drainGoesOn, slices.Index(phases, drain.Phase) >= slices.Index(phases, old.Phase), "the drain of %s went back to %s", old.Node, drain.Phase)
		return
	}
	g := w.group(old.Group)
	for _, c := range those(g.calls, g.live) {
		for _, victim := range c.Delete {
			w.require(drainGoesOn, victim.ID != old.Instance, "the drain of %s was retired while its deletion could still land", old.Node)
		}
	}
}

// checkUndo requires that a drain which ends early stays stored until its node has lost the taint and the cordon.
func (w *world) checkUndo(before, drains *ledger.Drains) {
	for _, old := range before.Cancelled {
		if m := w.machine(old.Node); !slices.ContainsFunc(drains.Cancelled, old.Same) {
			over := m.undone || !m.registered || drainOf(drains, m) != nil
			w.require(drainIsUndone, over, "the drain of %s was forgotten before its taint and cordon were removed", old.Node)
		}
	}
	for _, old := range before.Entries {
		if m := w.machine(old.Node); old.Phase != ledger.Deleted && drains.Find(old) == nil {
			m.undone = !m.drained
			kept := slices.ContainsFunc(drains.Cancelled, old.Same) || drainOf(drains, m) != nil
			w.require(drainIsUndone, kept, "the drain of %s ended while %s, and no undo is stored", old.Node, old.Phase)
		}
	}
}
