package reserve

import (
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
)

func TestAGangTakesLargerNodesIfThePreferredOnesUseUpALimit(t *testing.T) {
	for limit, want := range map[int64]string{4: "a+4", 2: "b+2", 1: ""} {
		f := newFixture(t)
		f.group("a", 4, 9)
		f.group("b", 10, 9)
		f.input.ScaleUp.Limits = view.Limits{{Measure: view.NodeCount, Max: limit}}
		f.gang("job", f.pods(4, 4, 16))
		f.wantBought(want)
	}
}

func TestAGangTakesTheOnlyMixThatALimitAllows(t *testing.T) {
	f := newFixture(t)
	f.group("a", 8, 9)
	f.group("b", 12, 9)
	f.input.ScaleUp.Limits = view.Limits{{Measure: view.Cores, Max: 20_000}}
	f.gang("job", f.pods(1, 6, 1), f.pods(3, 4, 1))
	f.wantBought("a+1 b+1")
}

func TestARefusedGangIsTriedAtOnceWhenTheCauseIsMended(t *testing.T) {
	quotaOf := func(nodes int) []*view.Quota {
		spec := map[string]any{"limits": map[string]any{"resources": map[string]any{"nodes": nodes}}}
		return []*view.Quota{view.NewQuota(&optional.Object{Object: map[string]any{"spec": spec}})}
	}
	for name, c := range map[string]struct {
		maxSize, quota int
		mend           func(*fixture, *demand.Gang)
		want           string
	}{
		"a larger group":  {2, 9, func(f *fixture, _ *demand.Gang) { f.shared.Assignment.Groups[0].Max = 3 }, "a+3"},
		"a larger quota":  {9, 2, func(f *fixture, _ *demand.Gang) { f.quotas = quotaOf(3) }, "a+3"},
		"no quota":        {9, 2, func(f *fixture, _ *demand.Gang) { f.quotas = nil }, "a+3"},
		"a lower minimum": {2, 9, func(_ *fixture, g *demand.Gang) { g.Optional = 1 }, "a+2"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.group("a", 4, c.maxSize)
			f.quotas = quotaOf(c.quota)
			g := f.gang("job", f.pods(3, 4, 1))
			f.wantRefusal(f.wantBought(""), "job", "1 of 3 pods")
			c.mend(f, g)
			f.wantBought(c.want)
		})
	}
}
