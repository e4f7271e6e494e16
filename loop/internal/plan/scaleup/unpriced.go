package scaleup

import (
	"fmt"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

// Unpriced says where the price expander has nothing to go by, or returns nil.
// Whether a provider has prices shows only once its groups have been described.
func Unpriced(v *view.View, chain []Expander) error {
	if !slices.Contains(chain, Price) {
		return nil
	}
	var unpriced []string
	priced := false
	for _, g := range v.Groups {
		if !g.Price.Relative() {
			priced = true
		} else if g.Mode.Grows() && g.Record.Description.Template != nil {
			unpriced = append(unpriced, g.ID)
		}
	}
	switch {
	case len(unpriced) == 0:
		return nil
	case !priced:
		return fmt.Errorf("--expander=%s has no effect, because the provider gives no prices: use another, such as %s", Price, LeastWaste)
	case len(unpriced) > 1:
		return fmt.Errorf("--expander=%s has no price for group %s and %d more, so they may be chosen whatever they cost", Price, unpriced[0], len(unpriced)-1)
	}
	return fmt.Errorf("--expander=%s has no price for group %s, so it may be chosen whatever it costs", Price, unpriced[0])
}
