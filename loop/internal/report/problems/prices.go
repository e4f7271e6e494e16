package problems

import (
	"fmt"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

// addPrices tells of prices that are given in vain, and, where prices are used, of those that are missing or outdated.
func (l *list) addPrices(v *view.View, s Settings) {
	if unmatched := v.UnmatchedPrices(); len(unmatched) > 0 {
		l.add(PricesUnmatched,
			"prices has entries that match no node group's label node.kubernetes.io/instance-type: "+someOf(unmatched))
	}
	setting := s.PriceSetting(v)
	if setting == "" || s.AwaitsPrices {
		return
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
		l.add(PricesUnavailable,
			"the provider cannot give some prices, and any that it gave before stay in force: "+stored.Error)
	}
	if len(unpriced) > 0 {
		l.add(PricesMissing, missingPrices(setting, unpriced, anyPriced))
	}
}

func missingPrices(setting string, unpriced []string, anyPriced bool) string {
	const remedy = "set prices or hourlyPrice in the live configuration"
	if !anyPriced {
		return fmt.Sprintf("no group has a price, so %s goes by cores, memory and GPUs, and all figures are relative: %s", setting, remedy)
	}
	return fmt.Sprintf("%s has no price for %s, so it buys there only for pods that no priced group can take, "+
		"and compares those nodes by cores, memory and GPUs alone: %s", setting, groupNames(unpriced), remedy)
}
