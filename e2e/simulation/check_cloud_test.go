//go:build e2e

package simulation

import (
	"slices"
	"time"
)

// checkCall judges a call as it leaves its replica.
func (w *world) checkCall(g *group, c *call) {
	if !w.fenced && g.resizedByHandAt.After(c.readAt.Add(-stalestReading)) {
		g.racedUntil = time.Now().Add(settleTime)
	}
	// Of calls with one precondition at most one lands, so they count as one.
	rivals := those(g.calls, func(other *call) bool {
		return g.live(other) && g.live(c) && (!w.fenced || other.String() != c.String())
	})
	w.require(aloneInFlight, len(rivals) == 0 || ahead(g.racedUntil), "%s %s was called for while %v could still land", g.id, c, rivals)

	// Work may begin until the renew deadline, and then has half the settle time to call.
	longest, held := w.options.Election.RenewDeadline+w.options.Provider.SettleTime/2, false
	for name := range g.shards {
		held = held || time.Since(c.by.renewedAt[shardLease+name]) <= longest
	}
	w.require(madeByHolder, held, "%s called for %s %s, and had not held its shard for %s", c.by.name, g.id, c, longest)
}

// checkNodeDeletion lets a Node go before its machine only when no taint can keep its pods away.
func (w *world) checkNodeDeletion(m *machine) {
	harmed := slices.ContainsFunc(m.pods(), func(p *pod) bool { return !p.ending && !p.workload.toleratesAll && p.intrudedAt.IsZero() })
	w.require(deletedIsEmpty, !harmed, "node %s was deleted with a pod on it", m.name)
}

// checkLanding judges a change that the cloud has just made.
func (w *world) checkLanding(g *group, c *call, victims []*machine) {
	for _, m := range victims {
		m.deletedByUs = true
		// Nothing can be done for a pod that ignores the taint after the last look.
		harmed := slices.IndexFunc(m.pods(), func(p *pod) bool { return !p.ending && p.intrudedAt.Before(c.readAt) })
		w.require(deletedIsEmpty, harmed < 0, "machine %s was deleted with a pod on it", m.name)
	}
	w.checkPurchaseIsNoRepeat(g)
	size := g.target()
	if ahead(g.racedUntil) {
		size = c.To
	}
	limits := w.options.Limits
	if c.To < c.From {
		w.require(groupInBounds, size >= g.min, "%s shrank to %d, below its minimum of %d", g.id, size, g.min)
		if limits.Cores.Min > 0 && c.Delete != nil && c.Delete[0].Node != "" && w.removedByHand == 0 {
			w.require(clusterInBounds, int64(w.cores()) >= limits.Cores.Min, "the cluster shrank to %d cores, below its minimum of %d", w.cores(), limits.Cores.Min)
		}
		return
	}
	w.actedAt = time.Now()
	g.delivered += c.To - c.From
	w.require(deliveredOnce, g.delivered <= g.ordered, "%s has got %d machines for %d orders", g.id, g.delivered, g.ordered)
	w.require(groupInBounds, size <= g.max, "%s grew to %d, above its maximum of %d", g.id, size, g.max)
	w.checkQuota(g)
	if limits.MaxNodes > 0 {
		w.require(clusterInBounds, w.size()-w.addedByHand <= limits.MaxNodes, "the cluster grew to %d nodes, above its maximum of %d", w.size(), limits.MaxNodes)
	}
}
