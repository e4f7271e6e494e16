package view

import (
	"fmt"
	"math"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// mixedGroup has the nodes n0 of type a, which is its sample, n1 of type b, and n2 without a type.
func mixedGroup() *fixture {
	f := newFixture(3)
	f.nodes[0].Labels = map[string]string{corev1.LabelInstanceTypeStable: "a"}
	f.nodes[1].Labels = map[string]string{corev1.LabelInstanceType: "b"}
	return f
}

func configured(text string) change {
	return func(f *fixture) { f.Live = expect.Must(config.Parse([]byte(text))) }
}

func TestTheOrderOfPriceSources(t *testing.T) {
	fetched := func(f *fixture) {
		price := provider.Price{Hourly: 6, ByInstanceType: map[string]float64{"a": 5, "b": 6}}
		f.Shared.Prices = &ledger.Prices{Groups: map[string]provider.Price{"g": price}}
	}
	described := func(f *fixture) { f.record.Description.HourlyPrice = 4 }
	tagged := func(f *fixture) { f.record.Description.Options.HourlyPrice = new(3.0) }
	for name, test := range map[string]struct {
		change change
		source string
		// want has the price of the next node, and then of each that exists.
		want string
	}{
		"none":              {all(), "", "[0 0 0 0]"},
		"fetched":           {fetched, FromProvider, "[6 5 6 5]"},
		"described":         {all(fetched, described), FromProvider, "[4 4 4 4]"},
		"tag":               {all(described, tagged), FromTag, "[3 3 3 3]"},
		"table":             {all(tagged, configured("prices: {a: 2, b: 2.5}")), FromTable, "[2 2 2.5 2]"},
		"table and tag":     {all(tagged, configured("prices: {b: 2.5}")), FromTag, "[3 3 2.5 3]"},
		"a type is missing": {configured("prices: {a: 2}"), FromTable, "[2 2 0 2]"},
		"rule": {
			all(tagged, configured("{prices: {a: 2}, groups: [{match: g, hourlyPrice: 1}]}")), "shardscaler-config groups[0] (g)", "[1 1 1 1]",
		},
	} {
		f := mixedGroup()
		test.change(f)
		v := f.build()
		got := []float64{v.Groups[0].Price.Hourly()}
		for i := range v.Nodes {
			got = append(got, v.NodePrice(v.Nodes[i]).Hourly())
		}
		expect.Equal(t, name, fmt.Sprint(got), test.want)
		expect.Equal(t, name+": source", v.Groups[0].Price.Source(), test.source)
	}
}

func TestANodeInNoGroupIsPricedByTheTable(t *testing.T) {
	f := mixedGroup()
	f.record.Instances = nil
	configured("prices: {b: 2}")(f)
	v := f.build()
	expect.Equal(t, "a listed type", v.NodePrice(v.Node("n1")).Hourly(), 2)
	expect.Equal(t, "another is relative", v.NodePrice(v.Node("n0")).Relative(), true)
}

func TestARelativePriceIsNeverComparedWithARealOne(t *testing.T) {
	relative := RelativePrice(simulator.Resources{MilliCPU: 4000, Memory: 16 << 30})
	priced := RelativePrice(simulator.Resources{MilliCPU: 2000}).WithHourly(0.1, FromTag)
	expect.Equal(t, "real ones", priced.In(CommonUnit(priced, priced)), 0.1)
	unit := CommonUnit(priced, relative)
	expect.Equal(t, "both kinds", []float64{priced.In(unit), relative.In(unit)}, []float64{2, 6})
	expect.Equal(t, "a relative one has no amount", math.IsNaN(relative.In(Money)), true)
}

func TestGPUsWeighTheSameAsResourcesAndAsDevices(t *testing.T) {
	devices := func(f *fixture) {
		f.record.Description.Devices = []resourcev1.ResourceSliceSpec{
			{Driver: "gpu.nvidia.com", Devices: make([]resourcev1.Device, 2)}, {Driver: "net.example.com", Devices: make([]resourcev1.Device, 5)},
		}
	}
	for name, change := range map[string]change{"resources": gpuTemplate, "devices": devices, "both": all(gpuTemplate, devices)} {
		f := newFixture(0)
		change(f)
		expect.Equal(t, name, f.build().Groups[0].Price.In(Weight), 44)
	}
}

func TestUnmatchedPrices(t *testing.T) {
	f := mixedGroup()
	configured("prices: {a: 1, b: 1, typo: 1, A: 1}")(f)
	expect.Equal(t, "unmatched", f.build().UnmatchedPrices(), []string{"A", "typo"})
	delete(f.Shared.Records, "g")
	expect.Equal(t, "before the group is read", f.build().UnmatchedPrices(), nil)
}
