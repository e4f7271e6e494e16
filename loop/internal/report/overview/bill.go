package overview

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/bill"
)

// Bill is what some registered nodes cost.
type Bill struct {
	Nodes int `json:"nodes"`
	// Price is for an hour, or if Relative, a weight.
	Price    float64 `json:"price"`
	Relative bool    `json:"relative,omitempty"`
	// UnpricedNodes counts those that a real Price leaves out.
	UnpricedNodes int `json:"unpricedNodes,omitempty"`
}

// ShownBill returns the bill, and whether it is of interest. Weights are not, unless nodes are replaced by them.
func ShownBill(v *view.View) (b bill.Bill, shown bool) {
	b = bill.Of(v)
	return b, !b.Relative || slices.ContainsFunc(v.Groups, func(g *view.Group) bool { return g.Options.Replaces() })
}

// addBills needs the overview's groups to line up with the view's.
func (o *Overview) addBills(v *view.View) {
	b, shown := ShownBill(v)
	if !shown {
		return
	}
	o.Bill = newBill(b.Sum, b.Unpriced.Nodes)
	for i, sum := range b.Groups {
		o.Groups[i].Bill = newBill(sum, len(v.Groups[i].Nodes)-sum.Nodes)
	}
}

func newBill(sum bill.Sum, unpricedNodes int) *Bill {
	return &Bill{Nodes: sum.Nodes, Price: Round(sum.Price), Relative: sum.Relative, UnpricedNodes: unpricedNodes}
}

// Text gives the price with its unit, and says what it leaves out.
func (b Bill) Text() string {
	text := PriceText(b.Price, b.Relative)
	if b.UnpricedNodes > 0 {
		text += ", and " + Count(b.UnpricedNodes, "node") + " without a price"
	}
	return text
}

// Cell is Text for a table. It is empty without nodes.
func (b Bill) Cell() string {
	switch {
	case b.Nodes == 0:
		return ""
	case b.Relative:
		return PriceText(b.Price, true)
	case b.UnpricedNodes > 0:
		return Amount(b.Price) + " (" + strconv.Itoa(b.UnpricedNodes) + " unpriced)"
	}
	return Amount(b.Price)
}

// RealFirst sorts real figures before relative ones, since the two cannot be compared.
func RealFirst(aRelative, bRelative bool) int {
	switch {
	case aRelative == bRelative:
		return 0
	case aRelative:
		return 1
	}
	return -1
}

// PriceText gives an amount with its unit.
func PriceText(amount float64, relative bool) string {
	if relative {
		return Amount(amount) + " (relative)"
	}
	return Amount(amount) + " an hour"
}

// Amount has two decimals, or as many more as give it four significant digits.
func Amount(figure float64) string {
	decimals := 2
	for decimals < 9 && math.Abs(figure)*math.Pow10(decimals) < 1000 {
		decimals++
	}
	text := strconv.FormatFloat(figure, 'f', decimals, 64)
	cents := len(text) - decimals + 2
	return text[:cents] + strings.TrimRight(text[cents:], "0")
}

// Round drops the error of adding floats, so that JSON has 0.3 and not 0.30000000000000004. Adding zero makes -0 into 0.
func Round(figure float64) float64 { return math.Round(figure*1e9)/1e9 + 0 }
