//go:build e2e

package simulation

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// drainMemory is the least for which a failed drain must be remembered. It is thirty times the run's delay after a failure.
const drainMemory = 5 * time.Minute

// noteFailure remembers a drain that evicted pods and then left its node standing.
func (w *world) noteFailure(retired ledger.Drain) {
	if m := w.machine(retired.Node); !m.deleted && m.evictedAt.After(retired.Started) {
		m.failedDrainBegan, m.failedDrainEnded = retired.Started, time.Now()
	}
}

// checkDrainIsNoRepeat follows each eviction.
func (w *world) checkDrainIsNoRepeat(p *pod) {
	m := p.machine
	m.evictedAt, w.actedAt = time.Now(), time.Now()
	since := time.Since(m.failedDrainEnded)
	// An evacuation may go on with the pods that it has not tried yet.
	resumed := m.group == w.evacuated && p.boundAt.Before(m.failedDrainBegan)
	repeated := since < drainMemory && !resumed && w.calmSince(m.failedDrainBegan)
	w.require(drainIsNoRepeat, !repeated, "%s is drained again %.0fs after a drain that evicted pods and failed", m.name, since.Seconds())
}

// checkPurchaseIsNoRepeat follows each deletion, which is when a purchase proves to have been useless.
func (w *world) checkPurchaseIsNoRepeat(g *group) {
	useless := those(g.machines, func(m *machine) bool {
		// The scheduler may leave a node of a replacement empty. If the old nodes went, the purchase has done what was planned.
		helped := slices.ContainsFunc(w.replacements, func(r *replacement) bool { return r.finished && r.mayHaveBought(m) })
		return !helped && m.deletedByUs && !m.used && !m.registeredAt.IsZero() && w.calmSince(m.launchedAt.Add(-orderWithin))
	})
	for _, first := range useless {
		// A purchase for pending pods and one for a replacement are for different pods.
		for _, second := range those(useless, func(m *machine) bool { return w.boughtForReplacement(m) == w.boughtForReplacement(first) }) {
			gap := second.launchedAt.Sub(first.registeredAt)
			w.require(purchaseIsNoRepeat, gap < startWithin+slack || gap >= w.options.Provider.Backoff.Initial,
				"%s was bought %.0fs after %s had come, and no pod ever ran on either", second.name, gap.Seconds(), first.name)
		}
	}
}
