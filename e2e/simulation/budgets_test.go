//go:build e2e

package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

var (
	budgetHolds = newCheck(limitsHold, "no disruption budget is exceeded")
	freezeHolds = newCheck(limitsHold, "no drain evicts its first pod during a freeze")
)

// These count what happens in seeds with budgets.
const (
	budgetFilled = "budget: was used up"
	windowMet    = "budget: a window opened on something in flight"
)

// coverable are the reasons that a budget covers if it names none.
var coverable = []ledger.Reason{
	ledger.Empty, ledger.Underutilized, ledger.Cheaper, ledger.Evacuated, ledger.Expired, ledger.Outdated, ledger.Requested,
}

// hasBudgets picks one seed in four, of every kind of pool.
func hasBudgets(seed uint64) bool { return seed%4 == 1 }

// budget is the checker's own model of a disruption budget.
type budget struct {
	name string
	// group is nil for all.
	group   *group
	reasons []ledger.Reason
	// It has a count or a percentage.
	count, percent int
	// window is for how long it applies from the start of each minute, or zero for always.
	window time.Duration
}

// drawBudgets has dice of its own, so that the rest of a seed is drawn as it would be without.
func (w *world) drawBudgets(seed uint64) {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	draw := func(b budget) {
		if d.chance(25) {
			b.group = pick(d, w.groups...)
		}
		if d.chance(25) {
			b.reasons = append(those(coverable, func(ledger.Reason) bool { return d.chance(50) }), ledger.Evacuated)
		}
		w.budgets = append(w.budgets, b)
		w.tell("setup", "budget %s", b)
	}
	draw(pick(d, budget{name: "one", count: 1}, budget{name: "one", count: 1}, budget{name: "two", count: 2}, budget{name: "share", percent: 25}))
	if d.chance(60) {
		draw(budget{name: "window", count: pick(d, 0, 0, 0, 1), window: time.Duration(d.between(10, 35)) * time.Second})
		w.options.Eviction.DelayAfterTaint = 2 * slack // So that a window often opens on a drain that has evicted nothing.
		w.awaitWindow()
	}
	if !w.mixed && d.chance(50) {
		w.after(d.seconds(5, 25), w.evacuateAllButOne)
	}
	w.publishConfig()
}

// evacuateAllButOne makes several holders want a budget at the same moment. Chance alone would seldom do that.
func (w *world) evacuateAllButOne() {
	w.faultsUntil = latest(w.faultsUntil, time.Now().Add(w.options.Election.DiscoveryInterval))
	for _, p := range w.pools {
		for _, g := range p.groups[1:] {
			w.tell("FAULT", "%s is labelled with mode evacuate", g.id)
			g.mode = shard.Evacuate
		}
	}
}

// String is the budget's live configuration.
func (b budget) String() string {
	keys := []string{"name: " + b.name, fmt.Sprint("nodes: ", b.count)}
	if b.percent > 0 {
		keys[1] = fmt.Sprintf("nodes: %d%%", b.percent)
	}
	if b.group != nil {
		keys = append(keys, "match: "+b.group.id)
	}
	if len(b.reasons) > 0 {
		keys = append(keys, "reasons: "+strings.ReplaceAll(fmt.Sprint(b.reasons), " ", ", "))
	}
	if b.window > 0 {
		keys = append(keys, fmt.Sprintf(`windows: [{cron: "* * * * 0-7", duration: %s, timeZone: Asia/Kathmandu}]`, b.window))
	}
	return "{" + strings.Join(keys, ", ") + "}"
}

func (w *world) budgetsConfig() (text string) {
	for _, b := range w.budgets {
		text = cmp.Or(text, "\ndisruptionBudgets:") + "\n- " + b.String()
	}
	return text
}

// awaitWindow notes each opening. It undoes purchases, as a switch of the option does.
func (w *world) awaitWindow() {
	w.after(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)), func() {
		i := slices.IndexFunc(w.budgets, func(b budget) bool { return b.window > 0 })
		if i < 0 {
			return
		}
		b := w.budgets[i]
		w.tell("config", "the window opens for %s", b.window)
		w.countIf(windowMet, len(w.going(b, w.state.Drains)) > b.count)
		w.switchedAt = time.Now().Add(b.window)
		w.faultsUntil = latest(w.faultsUntil, w.switchedAt)
		w.awaitWindow()
	})
}

// dropWindows is for the end of the faults. A replacement may take longer than the gap between two of these windows.
func (w *world) dropWindows() {
	w.budgets = those(w.budgets, func(b budget) bool { return b.window == 0 })
}

func (b budget) appliesSince(horizon time.Time) bool {
	opened := time.Now().Truncate(time.Minute)
	return b.window == 0 || !horizon.Before(opened) && ahead(opened.Add(b.window))
}

func (b budget) covers(m *machine, why ledger.Reason) bool {
	return (b.group == nil || b.group == m.group) && slices.Contains(coverable, why) && (len(b.reasons) == 0 || slices.Contains(b.reasons, why))
}

// going returns why each node that uses up a budget is being replaced or removed.
func (w *world) going(b budget, drains *ledger.Drains) map[string]ledger.Reason {
	reasons := map[string]ledger.Reason{}
	if drains == nil {
		return reasons
	}
	for _, shard := range slices.Sorted(maps.Keys(drains.Replacements)) {
		for _, r := range drains.Replacements[shard] {
			for _, node := range r.Nodes {
				reasons[node] = r.Reason
			}
		}
	}
	for _, drain := range drains.Entries {
		reasons[drain.Node] = drain.Reason
	}
	maps.DeleteFunc(reasons, func(node string, why ledger.Reason) bool {
		m := w.machine(node)
		return !m.registered || !b.covers(m, why)
	})
	return reasons
}

// allowed takes a percentage of every node that a replica may have seen.
func (w *world) allowed(b budget, why ledger.Reason, horizon time.Time) int {
	nodes := 0
	for _, g := range those(w.groups, func(g *group) bool { return b.group == nil || b.group == g }) {
		nodes += count(g.machines, func(m *machine) bool { return !m.usableAt.Before(horizon) })
	}
	allowed := b.count + (nodes*b.percent+99)/100
	if why == ledger.Requested && len(b.reasons) == 0 {
		return max(1, allowed)
	}
	return allowed
}

// checkBudgets judges each write of the drains that makes another node use a budget.
func (w *world) checkBudgets(by *process, before *ledger.Drains) {
	for _, b := range those(w.budgets, func(b budget) bool { return b.appliesSince(by.horizon()) }) {
		earlier, going := w.going(b, before), w.going(b, w.state.Drains)
		nodes := slices.Sorted(maps.Keys(going))
		for _, node := range those(nodes, func(node string) bool { return earlier[node] == "" }) {
			allowed := w.allowed(b, going[node], by.horizon())
			w.require(budgetHolds, len(nodes) <= allowed, "budget %s allows %d nodes, and with %s these are going: %v", b.name, allowed, node, nodes)
			w.countIf(budgetFilled, len(nodes) == allowed)
		}
	}
}

// checkFreeze follows each eviction. A replica cannot tell a pod that has left by itself from one that it has evicted.
func (w *world) checkFreeze(by *process, m *machine) {
	drain := drainOf(w.state.Drains, m)
	if drain == nil || count(m.pods(), func(p *pod) bool { return !p.ending && drain.Plans(p.uid) }) < len(drain.Moves) {
		return
	}
	for _, b := range those(w.budgets, func(b budget) bool { return b.window > 0 && b.covers(m, drain.Reason) }) {
		frozen := b.appliesSince(by.horizon()) && w.allowed(b, drain.Reason, by.horizon()) == 0
		w.require(freezeHolds, !frozen, "the drain of %s evicts its first pod, and budget %s allows no node", m.name, b.name)
	}
}
