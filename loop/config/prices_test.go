package config

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

func TestPricesAndTheirOptions(t *testing.T) {
	live := mustParse(t, `
prices: {m6i.large: 0.096, Standard_D4s_v5: "0.192"}
groups:
- {match: "*", consolidation: Replace, minSaving: "15%"}
- {match: "spot-*", hourlyPrice: '0.031', minSaving: 0.2}
`)
	expect.Equal(t, "the table", live.Prices, map[string]float64{"m6i.large": 0.096, "Standard_D4s_v5": 0.192})
	spot, other := live.Group("spot-a", Defaults().Group, provider.Options{}), live.Group("b", Defaults().Group, provider.Options{})
	expect.Equal(t, "prices", []float64{spot.HourlyPrice.Value, other.HourlyPrice.Value}, []float64{0.031, 0})
	expect.Equal(t, "savings", []float64{spot.MinSaving.Value, other.MinSaving.Value}, []float64{0.2, 0.15})
	expect.Equal(t, "replacing, here and by default", []bool{other.Replaces(), Defaults().Group.Replaces()}, []bool{true, false})
}

func TestABadPriceIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"prices:\n  a: 1\n  m6i.large: $0.10":     `line 3: prices.m6i.large: "$0.10" is not an hourly price: leave out the currency`,
		"prices:\n  a: 0,10":                      `line 2: prices.a: "0,10" is not an hourly price: write a decimal point`,
		"prices: {a: 1,10}":                       "line 1: prices.10: has no price",
		"prices: {a: .nan}":                       `prices.a: ".nan" is not an hourly price`,
		"prices: {a: {spot: 1}}":                  "prices.a: expected a single value",
		"prices: {m6i.*: 1}":                      "no node can have this instance type",
		"groups:\n- match: a\n  hourlyPrice: -.5": `line 3: groups[0].hourlyPrice: "-.5" is not an hourly price`,
		group("hourlyPrice: 0"):                   "give a small amount",
		group("minSaving: 10"):                    "such as 0.6 or 60%",
		group("consolidation: true"):              `want remove or replace, found "true"`,
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
