//go:build e2e

package simulation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// unrest names something that is left to do, or returns "".
func (w *world) unrest() string {
	drains := w.state.Drains
	switch {
	case w.state.Orders == nil || drains == nil:
		return "the orders or the drains are missing"
	case len(drains.Entries) > 0:
		return fmt.Sprintf("the drain of %s is still %s", drains.Entries[0].Node, drains.Entries[0].Phase)
	case len(drains.Evacuations)+len(drains.Waiting) > 0:
		return "an evacuation or a wait for a slot is left over"
	}
	var unrest string
	for _, g := range w.groups {
		unrest = cmp.Or(unrest, w.groupUnrest(g, w.record(g)))
		for _, m := range g.machines {
			unrest = cmp.Or(unrest, w.machineUnrest(m))
		}
	}
	return unrest
}

func (w *world) groupUnrest(g *group, record *ledger.Record) string {
	limit := w.options.Limits.MaxNodes
	pending := slices.ContainsFunc(g.pool.pods, func(p *pod) bool { return p.machine == nil })
	switch {
	case !w.wellHeld(g) || w.state.Records[g.id] == nil:
		return g.id + " has no holder or no record"
	case record.Operation != nil || len(g.calls) > 0 || w.state.Unstarted(g.id) > 0:
		return g.id + " has an order or an operation left over"
	case record.Target != g.target():
		return fmt.Sprintf("%s has size %d, and its record says %d", g.id, g.target(), record.Target)
	case pending && g.target() < g.max && (limit == 0 || w.size() < limit):
		return fmt.Sprintf("a pod is pending, and %s could grow", g.id)
	}
	return ""
}

func (w *world) machineUnrest(m *machine) string {
	g := m.group
	spare := g.target() > g.min && w.options.Limits.Cores.Min == 0
	switch {
	case m.registered && (m.marked || m.deleted):
		return m.name + " still has a taint, a cordon or no machine"
	case spare && !m.deleted && len(m.pods()) == 0:
		return m.name + " is of no use, and still there"
	}
	return ""
}
