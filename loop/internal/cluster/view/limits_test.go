package view

import (
	"math"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestLimits(t *testing.T) {
	each := Totals{NodeCount: 1, Cores: 4000, Memory: 16 << 30, gpusOfType("t4"): 2}
	total := Totals{}
	total.Add(each, 3)
	type answer struct {
		Room     int
		Tightest Measure
		CanSpare bool
	}
	for name, test := range map[string]struct {
		edit func(*config.Limits)
		want answer
	}{
		"nodes":        {func(l *config.Limits) { l.MaxNodes = 5 }, answer{2, NodeCount, true}},
		"already over": {func(l *config.Limits) { l.MaxNodes = 1 }, answer{0, NodeCount, true}},
		"cores":        {func(l *config.Limits) { l.Cores = config.Range{Min: 8, Max: 19} }, answer{1, Cores, true}},
		"memory":       {func(l *config.Limits) { l.MemoryGiB = config.Range{Min: 33, Max: 64} }, answer{1, Memory, false}},
		"GPUs": {func(l *config.Limits) {
			l.GPUs = map[string]config.Range{"t4": {Min: 4, Max: 10}, "a100": {Min: 8, Max: 8}}
		}, answer{2, gpusOfType("t4"), true}},
		"huge means none": {func(l *config.Limits) {
			l.MaxNodes, l.Cores.Max, l.MemoryGiB.Max = 9, math.MaxInt64, 9_999_999_999
		}, answer{6, NodeCount, true}},
	} {
		given := config.Defaults().Limits
		test.edit(&given)
		limits := NewLimits(given)
		room, tightest := limits.Room(total, &Group{PerNode: each})
		expect.Equivalent(t, name, answer{room, tightest, limits.AllowRemoval(total, each)}, test.want)
	}
}

func TestAVirtualKubeletCountsAgainstNoLimit(t *testing.T) {
	f := newFixture(1)
	f.nodes = append(f.nodes, &simulator.NodeInfo{Node: &simulator.Node{
		Name: "virtual", Labels: map[string]string{"type": "virtual-kubelet"}, Ready: true, Capacity: simulator.Resources{MilliCPU: 1e7, Memory: 4 << 40},
	}})
	v, want := f.build(), Totals{NodeCount: 1, Cores: 4000, Memory: 0}
	expect.Equivalent(t, "total", v.Total, want)
	expect.Equivalent(t, "standing", v.TotalAfterDrains, want)
}
