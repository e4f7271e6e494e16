//go:build e2e

package simulation

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// priorityFactor is how many times its price a node counts for, for each level that its priority is lower.
	priorityFactor = 4
	// priceTolerance is how far a stored price may be from the provider's.
	priceTolerance = 0.05
	// priceRounding allows for the digits that a quoted price lacks.
	priceRounding = 1.001
)

type pricingEvidence struct {
	replacements []*replacement
	// repricedAt is when a steady price last moved, or the stored one had yet to follow. switchedAt is the latest change of the option.
	repricedAt, switchedAt time.Time
	// lackedRoomAt is when pods, headroom or an evacuation last were a reason to buy.
	lackedRoomAt time.Time
	// overruledAt is when a mode, a person or the loss of state last decided which nodes there are.
	overruledAt time.Time
	lowest      servedBill
}

// servedBill is the bill at a moment when nothing was on its way, and what it paid for.
type servedBill struct {
	at     time.Time
	amount float64
	served string
}

// weighted is a group's steady price, as it counts for the bill.
func (w *world) weighted(g *group) float64 {
	return g.price * math.Pow(priorityFactor, float64(g.level))
}

func (w *world) bill() (amount float64) {
	for _, g := range w.groups {
		amount += w.weighted(g) * float64(g.target())
	}
	return amount
}

// priceSpread is the most by which the ratio of two prices, as the replicas have them, may differ from that of the steady ones.
func (w *world) priceSpread() float64 {
	spread := priceRounding * (1 + w.wobble) / (1 - w.wobble)
	if w.lookedUp {
		spread *= (1 + priceTolerance) / (1 - priceTolerance)
	}
	return spread
}

// checkSaving holds a new replacement against the steady prices. A wobble may tip one that all but saves enough, and no other.
func (w *world) checkSaving(by *process, r *replacement) {
	if w.repricedAt.After(by.horizon()) {
		return
	}
	var old, bought float64
	for _, m := range r.machines {
		old += w.weighted(m.group)
	}
	for _, purchase := range r.Buy {
		bought += w.weighted(w.group(purchase.Group)) * float64(purchase.Count)
	}
	enough := bought <= old*(1-w.minSaving)*w.priceSpread()
	if w.wobble > 0 {
		w.require(wobbleMovesNothing, enough, "only a wobble can make it worth paying %.4f in place of %.4f", bought, old)
	} else {
		w.require(savesEnough, enough, "to pay %.4f in place of %.4f saves less than minSaving", bought, old)
	}
}

// billChangedAt is when the bill last had a reason to rise. A crash, a pause or a stock-out is none.
func (w *world) billChangedAt() time.Time {
	return latest(latest(w.demandChangedAt, w.overruledAt), latest(w.repricedAt, w.switchedAt))
}

// surveyBill keeps the lowest bill at which the present demand has been served.
func (w *world) surveyBill() {
	pool, drains := w.pools[0], w.state.Drains
	stamp(&w.repricedAt, slices.ContainsFunc(w.groups, w.priceIsStale))
	stamp(&w.overruledAt, drains == nil || w.state.Orders == nil)
	evacuating := false
	for _, g := range w.groups {
		evacuating = evacuating || g.target() > 0 && !g.evacuatedAt.Before(time.Now())
		stamp(&w.overruledAt, evacuating || g != w.evacuated && !g.mayNotGrowAt.Before(time.Now()))
		w.overruledAt = latest(w.overruledAt, g.resizedByHandAt)
	}
	moving := slices.ContainsFunc(pool.workloads, func(a *workload) bool { return len(a.unreplaced) > 0 })
	stamp(&w.lackedRoomAt, evacuating || len(pool.pending()) > 0 || w.servedHeadroom(pool) < pool.headroom)

	changed := w.billChangedAt()
	unaware := slices.ContainsFunc(w.running(), func(p *process) bool { return p.horizon().Before(changed) })
	ordering := slices.ContainsFunc(w.groups, func(g *group) bool { return w.wanted(g) != g.target() || len(g.calls) > 0 })
	if unaware || ordering || moving || drains == nil || len(drains.Entries)+len(drains.Replacements) > 0 {
		return
	}
	now := servedBill{time.Now(), w.bill(), w.served(pool)}
	if w.lowest.at.Before(changed) || now.served != w.lowest.served || now.amount < w.lowest.amount {
		w.lowest = now
	}
}

// priceIsStale is true until the coordinator has stored a price that the provider could have quoted.
func (w *world) priceIsStale(g *group) bool {
	if !w.lookedUp {
		return false
	}
	if w.state.Prices == nil {
		return true
	}
	stored := w.state.Prices.Groups[g.id].Hourly
	return stored*(1+priceTolerance)*priceRounding < g.price*(1-w.wobble) || stored*(1-priceTolerance) > g.price*(1+w.wobble)*priceRounding
}

// served says how many pods of each workload are bound, and how many headroom pods would fit.
func (w *world) served(p *pool) string {
	counts := []int{w.servedHeadroom(p)}
	for _, a := range those(p.workloads, func(a *workload) bool { return a.kind != daemonSet }) {
		counts = append(counts, count(a.livePods(), func(pod *pod) bool { return pod.machine != nil }))
	}
	return fmt.Sprint(counts)
}

func (w *world) servedHeadroom(p *pool) (pods int) {
	if p.headroom == 0 {
		return 0
	}
	l := p.layout()
	for _, m := range those(l.machines, func(m *machine) bool { return !m.closed && !m.deleted && !w.leaves(m) }) {
		pods += max(0, l.free(m).milliCPU/oneCore.milliCPU)
	}
	return min(pods, p.headroom)
}

// awaitsBackoff says that a fault has spoilt a drain and raised the bill, and that nothing may be done about it yet.
func (w *world) awaitsBackoff() bool {
	drains := w.state.Drains
	backoffs := slices.Concat(slices.Collect(maps.Values(drains.NodeBackoff)), slices.Collect(maps.Values(drains.OwnerBackoff)))
	return w.billIsJudged() && w.billHasRisen() && w.troubledAt.After(w.lowest.at) &&
		slices.ContainsFunc(backoffs, func(b ledger.Backoff) bool { return ahead(b.Until) })
}

func (w *world) billIsJudged() bool {
	return w.lowest.at.After(w.billChangedAt()) && !w.pools[0].hasVeto()
}

func (w *world) billHasRisen() bool { return w.bill() > w.lowest.amount*priceRounding }

// checkBill judges the cluster at rest.
func (w *world) checkBill() {
	if w.billIsJudged() {
		w.require(billDoesNotRise, !w.billHasRisen(), "the bill at rest is %.4f, and at %.3f the same pods ran for %.4f",
			w.bill(), w.lowest.at.Sub(w.began).Seconds(), w.lowest.amount)
	}
}
