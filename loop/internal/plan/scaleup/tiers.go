package scaleup

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// priceTolerance is how much dearer a group may be than a similar one, and still share its growth.
const priceTolerance = 0.05

// LeadsWithPriority says whether the priority expander decides before any other.
func LeadsWithPriority(chain []Expander) bool { return len(chain) > 0 && chain[0] == Priority }

func (o Options) leadsWithPriority() bool { return LeadsWithPriority(o.Expanders) }

// leadsWithPrice says whether the price expander decides before any other but priority.
func (o Options) leadsWithPrice() bool {
	i := slices.Index(o.Expanders, Price)
	return i == 0 || i == 1 && o.leadsWithPriority()
}

// BuysByPrice says whether pods that fit any of some groups get the cheapest mix.
func (o Options) BuysByPrice(groups ...*view.Group) bool {
	replaces := func(g *view.Group) bool { return g.Options.Replaces() }
	return !o.ignorePrices && (o.leadsWithPrice() || slices.ContainsFunc(groups, replaces))
}

func (p *planner) byPrice(pod *simulator.Pod) bool {
	return p.anyByPrice && slices.ContainsFunc(p.templates.fits(pod), func(i int) bool { return p.groups[i].byPrice })
}

// priceChain is the chain for pods that are bought for by price. Expanders that would come before price only break its ties.
func (o Options) priceChain() []Expander {
	if o.leadsWithPriority() {
		return slices.Concat([]Expander{Priority, Price}, o.Expanders[1:])
	}
	return slices.Concat([]Expander{Price}, o.Expanders)
}

// price is in money if the group has a real price, and otherwise in weight. Only prices in one tier may be compared.
func (g *plannedGroup) price() float64 { return g.Price.Amount() }

// newTiers sorts groups into tiers, best first. Price decides only within a tier, and a later tier gets only the pods that
// the earlier ones cannot take. Responsive groups come first, then higher priorities, then real prices before relative ones.
func newTiers(groups []*plannedGroup, o Options) (tiers [][]*plannedGroup) {
	keys := make([][]float64, len(groups))
	const tierKeys = 3 // The keys after these break ties in price.
	for i, g := range groups {
		keys[i] = []float64{oneIf(g.Unresponsive), 0, oneIf(g.Price.Relative())}
		if o.leadsWithPriority() {
			keys[i][1] = g.priority
		}
		for _, e := range o.Expanders {
			if e == Priority || e == Random { // The others need an estimate.
				keys[i] = append(keys[i], e.score(expansion{plannedGroup: g}, o))
			}
		}
	}
	sorted := slices.SortedStableFunc(slices.Values(groups), func(a, b *plannedGroup) int {
		return slices.Compare(keys[a.position], keys[b.position])
	})
	for i, g := range sorted {
		if i == 0 || !slices.Equal(keys[g.position][:tierKeys], keys[sorted[i-1].position][:tierKeys]) {
			tiers = append(tiers, nil)
		}
		g.tier = len(tiers) - 1
		tiers[g.tier] = append(tiers[g.tier], g)
	}
	return tiers
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// mayShare says whether another group may take a share of the growth of a chosen one.
// Balancing overrides neither price nor priority, where those chose the group.
func (p *planner) mayShare(chosen, other *plannedGroup, byPrice bool) bool {
	if other.labels != chosen.labels || other.Unresponsive != chosen.Unresponsive {
		return false
	}
	if p.options.leadsWithPriority() && other.priority != chosen.priority {
		return false
	}
	if byPrice || p.options.leadsWithPriority() && !chosen.Price.Relative() && !other.Price.Relative() {
		if other.tier != chosen.tier || other.price() > chosen.price()*(1+priceTolerance) {
			return false
		}
	}
	return p.options.Balance.similarSize(chosen.Group, other.Group)
}

// spending has what some nodes cost in each tier.
type spending []float64

func (p *planner) spendingOn(counts []int) spending {
	spent := make(spending, len(p.tiers))
	for i, g := range p.groups {
		spent[g.tier] += float64(counts[i]) * g.price()
	}
	return spent
}

func (s spending) times(factor float64) spending {
	product := make(spending, len(s))
	for tier, amount := range s {
		product[tier] = amount * factor
	}
	return product
}

func (s spending) plus(other spending) spending {
	sum := slices.Clone(s)
	for tier, amount := range other {
		sum[tier] += amount
	}
	return sum
}

// compare goes by the last tier in which two differ by more than rounding.
func (s spending) compare(other spending) int {
	for tier := len(s) - 1; tier >= 0; tier-- {
		if min(s[tier], other[tier]) < max(s[tier], other[tier])*(1-1e-9) {
			return cmp.Compare(s[tier], other[tier])
		}
	}
	return 0
}
