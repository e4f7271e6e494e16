//go:build e2e

package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// restTimes returns how long the cluster has to come to rest, and how long it must stay so.
// A mixed pool stays past a purchase's first back-off, and now and then past a drain's.
func (w *world) restTimes() (within, stay time.Duration) {
	switch {
	case w.podGroups:
		return 15 * time.Minute, 70 * time.Second // It outlasts the pause before a gang is tried again.
	case !w.mixed:
		return 10 * time.Minute, 5 * time.Second
	case w.chance(5):
		return 2 * time.Hour, 20 * time.Minute
	}
	return 40 * time.Minute, 6 * time.Minute
}

// awaitRest runs the world on, with constant demand and no new fault.
func (w *world) awaitRest() {
	within, stay := w.restTimes()
	calm := time.Now()
	for busyAt := calm; !w.over && time.Since(latest(busyAt, w.actedAt)) < stay; {
		w.tick()
		w.require(actionsStop, w.actedAt.Before(calm.Add(within)), "purchases or evictions go on after %s of constant demand", within)
		if unrest := w.unrest(); unrest != "" {
			busyAt = time.Now()
			w.require(comesToRest, time.Since(calm) < within, "%s after the last fault, %s", within, unrest)
		}
	}
}

// unrest names something that is left to do, or returns "".
func (w *world) unrest() string {
	drains := w.state.Drains
	switch {
	case w.state.Orders == nil || drains == nil:
		return "the orders or the drains are missing"
	case len(drains.Entries) > 0:
		return fmt.Sprintf("the drain of %s is still %s", drains.Entries[0].Node, drains.Entries[0].Phase)
	case len(drains.Cancelled) > 0:
		return fmt.Sprintf("the drain of %s is not undone", drains.Cancelled[0].Node)
	case len(drains.Evacuations) > 0 && w.evacuated == nil || len(drains.Waiting) > 0:
		return "an evacuation or a wait for a slot is left over"
	case len(consolidations(drains)) > 0:
		return fmt.Sprintf("the replacement of %v is left over", consolidations(drains)[0].Nodes)
	case len(drains.Proposals) > 0:
		return "it is still proposed " + describeProposals(drains)
	case w.priced && w.awaitsBackoff():
		return "the bill has risen, and a drain is backed off"
	}
	unrest := cmp.Or(w.requestUnrest(), w.surgeUnrest(), w.gangUnrest(w.pools[0]))
	for _, g := range w.groups {
		unrest = cmp.Or(unrest, w.groupUnrest(g, w.record(g)), w.rollUnrest(g))
		for _, m := range g.machines {
			unrest = cmp.Or(unrest, w.machineUnrest(m))
		}
	}
	return unrest
}

func (w *world) groupUnrest(g *group, record *ledger.Record) string {
	limit := w.options.Limits.MaxNodes
	pending := g != w.evacuated && slices.ContainsFunc(g.pool.pending(), func(p *pod) bool {
		return p.workload.vetoed == nil && p.workload.podGroup == nil && g.wouldFit(p, g.actual) && g.wouldFit(p, g.advertised)
	})
	switch {
	case !w.wellHeld(g) || w.state.Records[g.id] == nil:
		return g.id + " has no holder or no record"
	case record.Operation != nil || len(g.calls) > 0 || w.state.Unstarted(g.id) > 0:
		return g.id + " has an order or an operation left over"
	case record.Target != g.target():
		return fmt.Sprintf("%s has size %d, and its record says %d", g.id, g.target(), record.Target)
	case w.priceIsStale(g):
		return "the stored price of " + g.id + " is out of date"
	case pending && g.target() < g.max && (limit == 0 || w.size() < limit) && !w.quota.stops(g):
		return fmt.Sprintf("a pod is pending, and %s could grow", g.id)
	}
	return ""
}

func (w *world) machineUnrest(m *machine) string {
	g := m.group
	spare := g.target() > g.min && w.options.Limits.Cores.Min == 0 && g.pool.headroom == 0 && !g.pool.hasVeto()
	// An evacuation that is blocked keeps trying, and holds on to the nodes that it counts on.
	held := w.evacuated != nil && g != w.evacuated
	switch {
	case m.registered && (m.deleted || g != w.evacuated && (m.closed || m.avoided && !held)):
		return m.name + " still has a taint, a cordon or no machine"
	case spare && !held && !m.deleted && len(m.pods()) == 0:
		return m.name + " is of no use, and still there"
	}
	return ""
}
