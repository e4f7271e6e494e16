package report

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// pricesLabel keeps money and weights apart. Every series that is a price has it.
const pricesLabel = "prices"

func pricesValue(relative bool) string {
	if relative {
		return "relative"
	}
	return "real"
}

// LowerBound is the bill's lower bound at some moment.
type LowerBound struct {
	Price    float64
	Relative bool
}

// NewLowerBound returns nil where the bill is not shown. It solves a linear programme, and so is not for a scrape.
func NewLowerBound(v *view.View) *LowerBound {
	b, shown := overview.ShownBill(v)
	if !shown {
		return nil
	}
	return &LowerBound{Price: b.LowerBound(v), Relative: b.Relative}
}

func (s Gauges) collectBill(emit floatGauge) {
	b, shown := overview.ShownBill(s.View)
	if !shown {
		return
	}
	prices := pricesValue(b.Relative)
	emit("shardscaler_hourly_bill", "What the groups' nodes cost for an hour.", b.Price, pricesLabel, prices)
	emit("shardscaler_hourly_bill_idle", "The part of the bill that pays for resources which no pod requests.", b.Idle, pricesLabel, prices)
	emit("shardscaler_unpriced_nodes", "The groups' nodes that a real bill leaves out, because they have no price.", float64(b.Unpriced.Nodes))
	if bound := s.LowerBound; bound != nil && bound.Relative == b.Relative {
		emit("shardscaler_hourly_bill_lower_bound", "What the running pods would cost on fractions of nodes.", bound.Price, pricesLabel, prices)
	}
	if s.PerGroup {
		for i, sum := range b.Groups {
			emit("shardscaler_group_hourly_bill", "What a group's nodes cost for an hour.", sum.Price,
				"node_group", s.View.Groups[i].ID, pricesLabel, pricesValue(sum.Relative))
		}
	}
	started, proposed := overview.Replacements(s.View, s.View.Drains().Replacements)
	for relative, saving := range sumSavings(proposed, b.Relative) {
		emit("shardscaler_hourly_savings_proposed", "What the proposals that wait would take off the hourly bill.", saving, pricesLabel, pricesValue(relative))
	}
	for relative, saving := range sumSavings(started, b.Relative) {
		emit("shardscaler_hourly_savings_in_flight", "What the replacements in flight will take off the hourly bill.", saving, pricesLabel, pricesValue(relative))
	}
}

// sumSavings is keyed by whether the prices are relative. It always has the bill's kind, so that a graph falls to zero.
func sumSavings(replacements []overview.Replacement, billIsRelative bool) map[bool]float64 {
	sums := map[bool]float64{billIsRelative: 0}
	for _, r := range replacements {
		sums[r.Relative] += r.Saving
	}
	return sums
}
