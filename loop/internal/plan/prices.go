package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/provider"
)

// PriceProblem is something about prices that a person should mend. Reason is that of its event.
type PriceProblem struct{ Reason, Message string }

// UsesPrices says whether somebody has asked for the lowest bill.
func (p Planner) UsesPrices(v *view.View) bool { return p.priceSetting(v) != "" }

// priceSetting names a setting that goes by prices, if there is one.
func (p Planner) priceSetting(v *view.View) string {
	switch {
	case slices.Contains(p.Expanders, scaleup.Price):
		return "--expander=price"
	case slices.ContainsFunc(v.Groups, func(g *view.Group) bool { return g.Options.Replaces() }):
		return "consolidation: replace"
	}
	return ""
}

// PriceProblems tells of prices that are given in vain, and, where prices are used, of those that are missing or outdated.
func (p Planner) PriceProblems(v *view.View) (problems []PriceProblem) {
	if unmatched := v.UnmatchedPrices(); len(unmatched) > 0 {
		problems = append(problems, PriceProblem{"PricesUnmatched",
			"prices has entries that match no node group's label node.kubernetes.io/instance-type: " + someOf(unmatched)})
	}
	if ids := v.GroupIDs(); len(ids) > 0 {
		hasPrice := func(o provider.Options) bool { return o.HourlyPrice != nil }
		if rules := v.Live.UnmatchedRules(ids, hasPrice); len(rules) > 0 {
			problems = append(problems, PriceProblem{"PricesUnmatched", "hourlyPrice is set in rules that match no node group: " + someOf(rules)})
		}
	}
	setting := p.priceSetting(v)
	if setting == "" {
		return problems
	}
	var unpriced []string
	var anyPriced, anyFromProvider bool
	for _, g := range v.Groups {
		anyPriced = anyPriced || !g.Price.Relative()
		anyFromProvider = anyFromProvider || g.Price.Source() == view.FromProvider
		if g.Price.Relative() && g.Template != nil && (g.Mode.Grows() || len(g.Nodes) > 0) {
			unpriced = append(unpriced, g.ID)
		}
	}
	if stored := v.Shared.Prices; stored != nil && stored.Error != "" && (anyFromProvider || len(unpriced) > 0) {
		problems = append(problems, PriceProblem{"PricesUnavailable",
			"the provider cannot give some prices, and any that it gave before stay in force: " + stored.Error})
	}
	if len(unpriced) > 0 {
		problems = append(problems, PriceProblem{"PricesMissing", missingPrices(setting, unpriced, anyPriced)})
	}
	return problems
}

func missingPrices(setting string, unpriced []string, anyPriced bool) string {
	const remedy = "set prices or hourlyPrice in the live configuration"
	if !anyPriced {
		return fmt.Sprintf("no group has a price, so %s goes by cores, memory and GPUs, and all figures are relative: %s", setting, remedy)
	}
	groups := "group"
	if len(unpriced) > 1 {
		groups = "groups"
	}
	return fmt.Sprintf("%s has no price for %s %s, so it buys there only for pods that no priced group can take, "+
		"and compares those nodes by cores, memory and GPUs alone: %s", setting, groups, someOf(unpriced), remedy)
}

func someOf(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
