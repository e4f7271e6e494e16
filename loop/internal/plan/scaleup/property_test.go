package scaleup

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

func randomWorkload(r *rand.Rand, n int) []*simulator.Pod {
	app, other := fmt.Sprint("app", n), fmt.Sprint("app", r.IntN(n+1))
	choices := [][]tweak{
		nil, nil, {spreadOver(zoneKey, 1)}, {spreadOver(zoneKey, 3)}, {spreadOver(hostKey, 1)},
		{spreadOver(zoneKey, 1), spreadOver(hostKey, 1)}, {spreadOver(zoneKey, 1), awayFrom(app, hostKey)},
		{awayFrom(app, hostKey)}, {awayFrom(other, hostKey)}, {awayFrom(other, zoneKey)}, {beside(other, zoneKey)},
	}
	tweaks := choices[r.IntN(len(choices))]
	tweaks = append(tweaks, memory(fmt.Sprint(1+r.IntN(8), "Gi")))
	if r.IntN(4) == 0 {
		tweaks = append(tweaks, inPool(fmt.Sprint("pool", r.IntN(2))))
	}
	return replicas(app, 1+r.IntN(25), 250*(1+r.Int64N(14)), tweaks...)
}

func randomFixture(seed uint64) *fixture {
	r := rand.New(rand.NewPCG(seed, 0))
	f := newFixture()
	f.options.Expanders = []Expander{expanders[r.IntN(len(expanders))]}
	if r.IntN(2) == 0 {
		f.options.Balance = balanced
	}
	for pool := range 1 + r.IntN(3) {
		f.zonal(fmt.Sprint("pool", pool), 2<<r.IntN(4), "abc"[r.IntN(2):])
	}
	for _, g := range f.groups {
		for range r.IntN(3) * int(seed%2) {
			f.node(g, view.Ready, randomWorkload(r, r.IntN(4))[0])
		}
		if r.IntN(5) == 0 {
			g.Max = g.Wanted + r.IntN(4)
		}
	}
	if r.IntN(5) == 0 {
		f.options.Limits = view.Limits{{Measure: view.NodeCount, Max: f.view().Total[view.NodeCount] + r.Int64N(20)}}
	}
	for n := range 1 + r.IntN(6) {
		f.want(randomWorkload(r, n))
	}
	if r.IntN(4) == 0 {
		f.demand.Headroom = slices.Repeat(replicas("", 1, 1000), r.IntN(20))
	}
	return f
}

// emptyNodes counts the nodes of a decision on which its own packing puts nothing.
func emptyNodes(f *fixture, d Decision) int {
	v := f.view()
	components, _ := Split(v, f.demand, f.options)
	p := newPlanner(v, components, f.options)
	for _, purchase := range d.Purchases {
		p.groups[slices.Index(p.templates.groups, purchase.Group)].bought = purchase.Count
	}
	return len(slices.DeleteFunc(p.simulate().nodes, func(a futureNode) bool { return !a.bought() || len(a.pods)+len(a.headroom) > 0 }))
}

// In these, greedy packing once bought nodes that then stayed empty.
var awkwardSeeds = []uint64{2288, 2989, 3183, 5594, 5792, 5925, 8053, 10467, 10746}

func TestPlansConverge(t *testing.T) {
	seeds := slices.Clone(awkwardSeeds)
	for seed := range uint64(300) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		f := randomFixture(seed)
		d, repeated := f.plan(), f.plan()
		if n := emptyNodes(f, d); n > 0 {
			t.Errorf("seed %d: %d nodes are bought for nothing", seed, n)
		}
		if !cmp.Equal(d, repeated, cmp.Comparer(func(a, b *view.Group) bool { return a == b })) {
			t.Errorf("seed %d: the same view gave two plans", seed)
		}
		f.order(d)
		checkLimits(t, f, seed)
		if again := f.order(f.plan()); len(again) > 0 {
			t.Errorf("seed %d: a second plan bought %v", seed, again)
		}
	}
}

func checkLimits(t *testing.T, f *fixture, seed uint64) {
	t.Helper()
	for _, g := range f.groups {
		if g.Wanted > g.Max {
			t.Errorf("seed %d: %s is at %d of %d", seed, g.ID, g.Wanted, g.Max)
		}
	}
	for _, limit := range f.options.Limits {
		if got := f.view().Total[limit.Measure]; got > limit.Max {
			t.Errorf("seed %d: %d nodes, over the limit of %d", seed, got, limit.Max)
		}
	}
}

// Here each further small node goes to other pods than the one that it was bought for.
func TestPurchasesThatDoNotHelpAreDropped(t *testing.T) {
	if bought, _ := total(randomFixture(298).plan()); bought > 26 {
		t.Errorf("bought %d nodes where 26 are enough", bought)
	}
}

// Largest first, these pack as 5+4 and 3+3+3, which leaves the 2 unplaced.
func TestAnotherOrderSavesANode(t *testing.T) {
	f := newFixture()
	g := f.group("a", 10)
	g.Wanted, g.Upcoming = 2, 2
	f.want(slices.Concat(replicas("w", 1, 5000), replicas("x", 1, 4000), replicas("y", 3, 3000), replicas("z", 1, 2000)))
	f.expect(t, counts{})
}
