package view

import (
	"math"
	"testing"

	"github.com/shardscaler/shardscaler/loop/config"
)

func TestLimits(t *testing.T) {
	each := Tally{NodeCount: 1, Cores: 4000, Memory: 16 << 30, GPUs("t4"): 2}
	total := Tally{}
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
		}, answer{2, GPUs("t4"), true}},
		"huge means none": {func(l *config.Limits) {
			l.MaxNodes, l.Cores.Max, l.MemoryGiB.Max = 9, math.MaxInt64, 9_999_999_999
		}, answer{6, NodeCount, true}},
	} {
		given := config.Defaults().Limits
		test.edit(&given)
		limits := NewLimits(given)
		room, tightest := limits.Room(total, each)
		expectEqual(t, name, answer{room, tightest, limits.CanSpare(total, each)}, test.want)
	}
}
