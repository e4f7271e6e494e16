package plan

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

// UsesPrices says whether somebody has asked for the lowest bill.
func (p Planner) UsesPrices(v *view.View) bool { return p.PriceSetting(v) != "" }

// PriceSetting names a setting that goes by prices, if there is one.
func (p Planner) PriceSetting(v *view.View) string {
	switch {
	case slices.Contains(p.Expanders, scaleup.Price):
		return "--expander=price"
	case slices.ContainsFunc(v.Groups, func(g *view.Group) bool { return g.Options.Replaces() }):
		return "consolidation: replace"
	}
	return ""
}
