//go:build e2e

package simulation

import (
	"slices"
	"time"
)

// These are ample for a replica that waits for no other: a deputy steps in after seconds.
const startWithin, orderWithin = 5 * time.Second, 20 * time.Second

// soundNodes counts those that one autoscaler would have counted on.
func (w *world) soundNodes(by *process, p *pool) int {
	horizon, nodes := by.horizon(), 0
	for _, g := range those(p.groups, func(g *group) bool { return g.evacuatedAt.Before(horizon) && g.racedUntil.Before(horizon) }) {
		coming := 0
		for _, c := range those(g.calls, g.live) {
			coming = max(coming, c.To-c.From)
		}
		nodes += coming + w.state.Unstarted(g.id) + count(g.machines, func(m *machine) bool { return m.doubtfulAt.Before(horizon) })
	}
	return nodes
}

// checkNeed holds an order against the sound nodes.
func (w *world) checkNeed(by *process, p *pool) {
	nodes := w.soundNodes(by, p)
	_, pods := p.demandSince(by.horizon())
	needed := (pods + p.podsPerNode - 1) / p.podsPerNode
	w.require(orderIsNeeded, nodes <= needed, "pool %s has %d sound nodes, there or coming, and its %d pods need %d", p.name, nodes, pods, needed)
}

// checkChoice holds an order against the pool's other groups, whoever holds them.
func (w *world) checkChoice(by *process, g *group) {
	horizon := by.horizon()
	for i, other := range g.pool.groups {
		if other == g || !other.closedAt.Before(horizon) || !other.resizedAt.Before(horizon) {
			continue
		}
		full := w.wanted(other) >= other.max
		switch balanced := w.options.ScaleUp.Balance.Enabled; {
		case balanced && g.resizedAt.Before(horizon):
			w.require(zonesStayEven, full || w.wanted(g) <= w.wanted(other)+1, "%s grows to %d while %s stays at %d", g.id, w.wanted(g), other.id, w.wanted(other))
		case !balanced && i < slices.Index(g.pool.groups, g):
			w.require(bestGroupFirst, full, "%s grows while the better %s has room", g.id, other.id)
		}
	}
}

// checkOrderIsStarted lets nothing but a group's own troubles delay it.
func (w *world) checkOrderIsStarted(g *group) {
	// A predecessor may end the operation while the holder's repeat of its call is still unanswered.
	calling := slices.ContainsFunc(g.calls, func(c *call) bool { return c.awaited && c.by == w.holder(g) })
	if record := w.record(g); w.state.Unstarted(g.id) == 0 || !w.wellHeld(g) || calling || ahead(g.hungUntil.Add(w.options.ScanInterval)) ||
		record.Operation != nil || ahead(record.QuietUntil.Add(time.Second)) || !w.fenced && ahead(record.RecentSizes.Until) {
		g.excusedAt = time.Now()
		return
	}
	w.require(orderIsStarted, time.Since(g.excusedAt) < startWithin, "an order for %s has waited for %s", g.id, startWithin)
}

// checkShortageIsMet needs just one sound group, whatever has befallen the others and their holders.
func (w *world) checkShortageIsMet(p *pool) {
	sound := func(g *group) bool { return w.wellHeld(g) && g.closedAt.Before(time.Now()) && w.wanted(g) < g.max }
	orders, limit := w.state.Orders, w.options.Limits.MaxNodes
	// A node with a termination notice is no room, whatever the budgets say. A pod that is ending there is no demand.
	noticed := those(p.machines(), func(m *machine) bool { return m.noticed() && m.registered && !m.deleted })
	pods := count(p.pods, func(pod *pod) bool { return !pod.ending || !slices.Contains(noticed, pod.machine) })
	if pods <= p.podsPerNode*(w.apparent(p.groups)-len(noticed)) || limit > 0 && w.apparent(w.groups) >= limit ||
		w.quota.covers(p.groups[0]) && w.apparent(w.quota.groups) >= w.quota.nodes ||
		orders == nil || ahead(orders.QuietUntil) || !slices.ContainsFunc(p.groups, sound) {
		p.excusedAt = time.Now()
		return
	}
	w.require(shortageIsMet, time.Since(p.excusedAt) < orderWithin, "pool %s has lacked a node for %s, and none is ordered", p.name, orderWithin)
}

// apparent is the most nodes that a planner could take the groups to have.
func (w *world) apparent(groups []*group) (nodes int) {
	for _, g := range groups {
		record := w.record(g)
		if last := w.state.DeletedRecords[g.id]; last != nil {
			record = last
		}
		nodes += record.Target + w.state.Unstarted(g.id) + count(g.machines, func(m *machine) bool { return m.registered && !record.Lists(m.name) })
	}
	return nodes
}
