//go:build e2e

package simulation

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/provider"
)

// isPriced picks the seed in three whose mixed pool has prices, and replaces nodes with cheaper ones.
func isPriced(seed uint64) bool { return seed%3 == 0 }

// pricing is what only a priced seed has.
type pricing struct {
	minSaving float64
	// wobble is the share by which a quoted price may be above or below the steady one, for the whole run.
	wobble float64
	// lookedUp says that prices come from the provider, and not from the live configuration.
	lookedUp bool
	// Until disturbStepsUntil, something may happen just as a replica takes a replacement one step on.
	disturbStepsUntil time.Time

	pricingEvidence
}

// groupPricing is zero unless the seed is priced.
type groupPricing struct {
	// price is the steady one, and quoted what the replicas are told.
	price, quoted float64
	// level is 0 for the highest priority, and 1 more for each lower one.
	level    int
	replaces bool
}

func (w *world) drawPricedOptions() {
	w.options.Shards = w.between(1, 4)
	w.options.ScaleUp.Expanders = pick(w.dice, "price", "priority")
	w.minSaving, w.lookedUp = pick(w.dice, 0.1, 0.1, 0.2), w.chance(15)
	w.options.Group.MinSaving.Value = w.minSaving
	if w.chance(35) {
		w.wobble = 0.4 * w.minSaving // From one extreme to the other is less than minSaving.
	}
}

// priceGroups gives like groups the same price half of the time, since a wobble then changes which is the cheaper.
func (w *world) priceGroups() {
	all, levels := w.chance(70), 0
	for i, g := range w.groups {
		g.price, g.replaces = w.drawPrice(g), all || i == 0 || w.chance(40)
		twin := slices.IndexFunc(w.groups[:i], func(other *group) bool { return other.actual.milliCPU == g.actual.milliCPU })
		if twin >= 0 && w.chance(50) {
			g.price = w.groups[twin].price
		}
		if i > 0 && w.options.ScaleUp.Expanders == "priority" && w.chance(50) {
			levels++
		}
		g.level = levels
		w.tell("setup", "group %s costs %g, is %d levels below the highest priority, replaces %t", g.id, g.price, g.level, g.replaces)
	}
	w.tell("setup", "expander %s, minSaving %g, wobble %.2f, looked up %t", w.options.ScaleUp.Expanders, w.minSaving, w.wobble, w.lookedUp)
	w.quote()
}

// drawPrice is that of spot or of on-demand nodes.
func (w *world) drawPrice(g *group) float64 {
	perCore := pick(w.dice, 0.015, 0.03, 0.05) * (0.8 + 0.4*w.Float64())
	return roundPrice(perCore * float64(g.actual.milliCPU) / 1000)
}

func roundPrice(price float64) float64 { return math.Round(price*1e5) / 1e5 }

// quote tells the replicas the prices, each at one extreme of its wobble.
func (w *world) quote() {
	for _, g := range w.groups {
		g.quoted = roundPrice(g.price * (1 + pick(w.dice, -w.wobble, w.wobble)))
	}
	w.publishConfig()
}

// pricedRule returns a group's keys in the live configuration.
func (w *world) pricedRule(g *group) (keys []string) {
	if g.replaces {
		keys = append(keys, "consolidation: replace")
	}
	if g.quoted > 0 && !w.lookedUp {
		keys = append(keys, fmt.Sprint("hourlyPrice: ", g.quoted))
	}
	return keys
}

// pricedPriorities returns the priority expander's configuration.
func (w *world) pricedPriorities() string {
	var lines []string
	for level := range w.groups[len(w.groups)-1].level + 1 {
		var ids []string
		for _, g := range those(w.groups, func(g *group) bool { return g.level == level }) {
			ids = append(ids, g.id)
		}
		lines = append(lines, fmt.Sprintf("%d: [%s]", len(w.groups)-level, strings.Join(ids, ", ")))
	}
	return strings.Join(lines, "\n")
}

// pricer is a process whose provider looks prices up.
type pricer struct{ *process }

func (p pricer) Prices(_ context.Context, groups []string) (map[string]provider.Price, error) {
	prices := map[string]provider.Price{}
	for _, id := range groups {
		prices[id] = provider.Price{Hourly: p.world.group(id).quoted}
	}
	return prices, p.travel()
}

func (p *process) asProvider() provider.Provider {
	if p.world.lookedUp {
		return pricer{p}
	}
	return p
}

// disturbPriced adds to what happens to a mixed pool until its demand is constant, and returns when the last of that ends.
func (w *world) disturbPriced(demandEnds time.Time) time.Time {
	calm := demandEnds.Add(w.seconds(0, 150))
	if w.chance(30) {
		w.runOutOfCheapest()
	}
	changes := []func(){w.movePrice, w.movePrice, w.movePrice, w.runOutOfCheapest, w.switchConsolidation}
	w.repeat(calm, 15, 100, func() { pick(w.dice, changes...)() })
	if w.wobble > 0 {
		w.repeat(calm.Add(24*time.Hour), 15, 45, w.quote)
	}
	if w.chance(50) {
		w.disturbStepsUntil = calm
	}
	return calm
}

func (w *world) movePrice() {
	g := pick(w.dice, w.groups...)
	if w.chance(40) {
		g = slices.MaxFunc(w.groups, func(a, b *group) int { return a.target() - b.target() })
	}
	g.price = w.drawPrice(g)
	w.repricedAt = time.Now()
	w.tell("prices", "%s now costs %g", g.id, g.price)
	w.tally[priceMoved]++
	w.quote()
}

func (w *world) runOutOfCheapest() {
	perCore := func(g *group) float64 { return w.weighted(g) / float64(g.actual.milliCPU) }
	w.runOut(slices.MinFunc(w.groups, func(a, b *group) int { return cmp.Compare(perCore(a), perCore(b)) }))
}

func (w *world) runOut(g *group) {
	duration := w.seconds(20, 150)
	g.shortage, g.shortageUntil = pick(w.dice, refusing, failing, unregisters), time.Now().Add(duration)
	w.tell("FAULT", "%s %s for %.0fs", g.id, g.shortage, duration.Seconds())
}

// switchConsolidation turns the option off in all groups or in one, and mostly on again a little later.
func (w *world) switchConsolidation() {
	groups := pick(w.dice, w.groups, []*group{pick(w.dice, w.groups...)})
	set := func(replaces bool) {
		for _, g := range groups {
			g.replaces = replaces
			w.tell("config", "%s replaces %t", g.id, replaces)
		}
		w.switchedAt = time.Now()
		w.publishConfig()
	}
	w.countIfReplacing(metSwitch)
	set(false)
	if w.chance(80) {
		w.after(w.seconds(1, 40), func() { set(true) })
	}
}

// disturbReplacement follows each step of a replacement. Chance alone would seldom hit those moments.
func (w *world) disturbReplacement(by *process) {
	switch {
	case !ahead(w.disturbStepsUntil) || by.dead:
	case w.chance(25):
		w.faultsUntil = latest(w.faultsUntil, time.Now().Add(slack))
		crash(by)
	case w.rolled && w.chance(15):
		w.after(0, pick(w.dice, w.stopRolling, w.changeImage, w.changeMixedDemand))
	case w.priced && w.chance(15):
		w.after(0, pick(w.dice, w.switchConsolidation, w.movePrice, w.runOutOfCheapest, w.changeMixedDemand))
	}
}
