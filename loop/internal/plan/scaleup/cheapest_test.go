package scaleup

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/simulator"
)

// priced adds a group with so many GiB to a core. A price of zero is none.
func (f *fixture) priced(id string, cores, gibPerCore int64, hourly float64) *view.Group {
	g := f.group(id, cores)
	node := g.Template.Node
	node.Capacity.Memory = cores * gibPerCore << 30
	node.Allocatable = node.Capacity
	g.Price = view.RelativePrice(node.Capacity).WithHourly(hourly, "provider")
	return g
}

func (f *fixture) expand(t *testing.T, chain, priorities string) {
	t.Helper()
	var err error
	if f.options.Expanders, err = ParseExpanders(chain); err != nil {
		t.Fatal(err)
	}
	if f.options.Priorities, err = ParsePriorities(priorities); err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) replaceEverywhere() {
	for _, g := range f.groups {
		g.Options.Consolidation.Value = provider.ConsolidationReplace
	}
}

// wantPending adds pods to the end of the scheduler's queue, which were created so long before the fixture's time.
func (f *fixture) wantPending(pods []*simulator.Pod, age time.Duration) {
	for _, pod := range pods {
		pod.Unschedulable, pod.Created, pod.Revision = true, f.now.Add(-age), uint32(len(f.demand.Pods))
		f.demand.Pods = append(f.demand.Pods, pod)
	}
}

func critical(p *corev1.Pod) { p.Spec.Priority = new(int32(1000)) }

func ofReplicaSet(p *corev1.Pod) {
	p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", UID: types.UID(p.Labels["app"]), Controller: new(true)}}
}

func TestOnePodOnDemandLeavesTheOthersOnSpot(t *testing.T) {
	for _, chain := range []string{"price", "priority", "priority,price", "priority,least-waste", "least-waste with replace"} {
		t.Run(chain, func(t *testing.T) {
			f := newFixture()
			f.priced("demand/small", 4, 4, 0.2)
			f.priced("demand/large", 16, 4, 0.75)
			f.priced("spot", 16, 4, 0.225)
			if chain == "least-waste with replace" {
				f.replaceEverywhere()
			} else {
				f.expand(t, chain, "10: [spot]\n1: [demand]")
			}
			f.wantPending(slices.Concat(replicas("db", 1, 1000, inPool("demand"), critical), replicas("web", 15, 1000)), 0)
			f.expect(t, counts{"demand/small": 1, "spot": 1})
		})
	}
}

func TestTiesInPriorityGoToTheLowerPrice(t *testing.T) {
	f := newFixture()
	f.priced("large", 16, 4, 0.75)
	f.priced("small", 4, 4, 0.2)
	f.expand(t, "priority", "1: [.]")
	f.want(replicas("db", 5, 1000))
	f.expect(t, counts{"small": 2})
}

func TestTheCheapestMix(t *testing.T) {
	tests := map[string]struct {
		prepare func(t *testing.T, f *fixture)
		want    counts
	}{
		"has a small node for the rest": {func(*testing.T, *fixture) {}, counts{"large": 2, "small": 1}},
		"keeps to a group's maximum":    {func(_ *testing.T, f *fixture) { f.groups[0].Max = 1 }, counts{"large": 1, "small": 5}},
		"keeps to a higher priority": {
			func(t *testing.T, f *fixture) { f.expand(t, "priority,price", "2: [small]\n1: [large]") }, counts{"small": 9},
		},
		"keeps to a higher priority under replace, until that is full": {func(t *testing.T, f *fixture) {
			f.expand(t, "priority", "2: [small]\n1: [large]")
			f.replaceEverywhere()
			f.groups[1].Max = 5
		}, counts{"large": 1, "small": 5}},
		"ignores a priority that only breaks ties": {
			func(t *testing.T, f *fixture) { f.expand(t, "price,priority", "2: [small]") }, counts{"large": 2, "small": 1},
		},
		"breaks ties by the rest of the chain": {func(t *testing.T, f *fixture) {
			f.priced("twin", 16, 4, 0.7)
			f.expand(t, "price,priority", "2: [twin]")
		}, counts{"twin": 2, "small": 1}},
		"serves every pod under a limit on nodes": {func(_ *testing.T, f *fixture) {
			f.priced("tiny", 1, 4, 0.01)
			f.options.Limits = view.Limits{{Measure: view.NodeCount, Max: 3}}
		}, counts{"large": 2, "small": 1}},
		"avoids an unresponsive group": {func(_ *testing.T, f *fixture) { f.groups[0].Unresponsive = true }, counts{"small": 9}},
		"does not compare a weight with a price": {func(_ *testing.T, f *fixture) {
			f.groups[0].Price = f.groups[0].Price.WithHourly(700, "provider")
			f.groups[1].Price = f.groups[1].Price.WithHourly(200, "provider")
			f.priced("unpriced", 4, 4, 0)
		}, counts{"large": 2, "small": 1}},
		"counts all the nodes of an all-or-nothing group": {func(_ *testing.T, f *fixture) {
			f.groups[0].AllOrNothing, f.groups[0].Max = true, 4
		}, counts{"small": 9}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			f.priced("large", 16, 4, 0.7)
			f.priced("small", 4, 4, 0.2)
			f.expand(t, "price", "")
			f.wantPending(replicas("web", 35, 1000), 0)
			test.prepare(t, f)
			if d := f.expect(t, test.want); len(d.Unserved)+len(d.Deferred) > 0 {
				t.Errorf("%v are unserved, and %v deferred", d.Unserved, d.Deferred)
			}
		})
	}
}

func TestEachShapeOfPodGetsTheNodesThatSuitIt(t *testing.T) {
	f := newFixture()
	f.priced("compute", 16, 2, 0.68)
	f.priced("memory", 16, 8, 1.008)
	f.expand(t, "price", "")
	f.wantPending(slices.Concat(replicas("render", 64, 1000, memory("2Gi")), replicas("cache", 32, 1000, memory("8Gi"))), time.Hour)
	f.expect(t, counts{"compute": 4, "memory": 2})
}

func TestReplaceChangesOnlyThePurchasesThatItsGroupsAreIn(t *testing.T) {
	f := newFixture()
	for _, pool := range []string{"kept", "replaced"} {
		f.priced(pool+"/snug", 4, 1, 1)
		cheap := f.priced(pool+"/cheap", 16, 4, 0.5)
		if pool == "replaced" {
			cheap.Options.Consolidation.Value = provider.ConsolidationReplace
		}
		f.wantPending(replicas(pool, 4, 1000, inPool(pool)), 0)
	}
	f.expect(t, counts{"kept/snug": 1, "replaced/cheap": 1})
}

func TestBalancingOverridesNeitherPriceNorPriority(t *testing.T) {
	for _, test := range []struct {
		chain, priorities string
		dearest           float64
		want              counts
	}{
		{"price", "", 0.104, counts{"p/a": 2, "p/b": 2, "p/c": 2}},
		{"price", "", 0.3, counts{"p/a": 3, "p/b": 3}},
		{"priority", "2: [p/a, p/b]\n1: [p/c]", 0.1, counts{"p/a": 3, "p/b": 3}},
		{"priority", "1: [p]", 0.3, counts{"p/a": 3, "p/b": 3}},
		{"least-waste", "", 0.3, counts{"p/a": 2, "p/b": 2, "p/c": 2}},
	} {
		t.Run(fmt.Sprint(test.chain, " ", test.dearest), func(t *testing.T) {
			f := newFixture()
			f.priced("p/a", 4, 4, 0.1)
			f.priced("p/b", 4, 4, 0.1)
			f.priced("p/c", 4, 4, test.dearest)
			f.options.Balance = balanced
			f.expand(t, test.chain, test.priorities)
			f.wantPending(replicas("web", 24, 1000), 0)
			f.expect(t, test.want)
		})
	}
}

func TestSpreadPodsGetTheCheapestMixInEachZone(t *testing.T) {
	f := newFixture()
	for _, zone := range []string{"a", "b", "c"} {
		f.priced("large/"+zone, 16, 4, 0.7)
		f.priced("small/"+zone, 4, 4, 0.2)
	}
	f.expand(t, "price", "")
	f.wantPending(replicas("web", 57, 1000, spreadOver(zoneKey, 3)), time.Hour)
	f.expect(t, counts{"large/a": 1, "large/b": 1, "large/c": 1, "small/a": 1, "small/b": 1, "small/c": 1})
}

func TestBoundPodsGetTheCheapestMixToo(t *testing.T) {
	f := newFixture()
	large := f.priced("large", 16, 4, 0.7)
	f.priced("small", 4, 4, 0.2)
	f.expand(t, "price", "")
	f.want(f.node(large, view.Removing, replicas("web", 8, 1000)...))
	f.expect(t, counts{"small": 2})
}

// largePodsLast has small pods that the scheduler would spread over all nodes, and behind them pods that need almost a whole one.
func largePodsLast(t *testing.T, age time.Duration) *fixture {
	f := newFixture()
	f.priced("large", 16, 4, 0.7)
	f.expand(t, "price", "")
	f.wantPending(slices.Concat(replicas("web", 32, 1000, ofReplicaSet), replicas("train", 4, 15500, ofReplicaSet)), age)
	return f
}

func TestPodsThatTheSchedulerWouldLeaveWaitForASecondRound(t *testing.T) {
	f := largePodsLast(t, time.Second)
	d := f.expect(t, counts{"large": 2})
	if len(d.Unserved) > 0 || len(d.Deferred) == 0 || !d.DeferredUntil.Equal(f.now.Add(maxDeferral-time.Second)) {
		t.Fatalf("%v are unserved, and %v deferred until %v", d.Unserved, d.Deferred, d.DeferredUntil)
	}
	if pods := Unplaceable(f.view(), f.demand.Pods, nil); len(pods) > 0 {
		t.Errorf("%d pods count as unplaceable", len(pods))
	}
	f.now = d.DeferredUntil
	if d := f.expect(t, counts{"large": 4}); len(d.Deferred) > 0 {
		t.Errorf("%v are still deferred", d.Deferred)
	}
}

func TestNothingIsDeferred(t *testing.T) {
	t.Run("for old pods", func(t *testing.T) { largePodsLast(t, maxDeferral).expect(t, counts{"large": 6}) })
	t.Run("with headroom", func(t *testing.T) {
		f := largePodsLast(t, 0)
		f.demand.Headroom = replicas("", 1, 100, memory("1Mi"))
		f.expect(t, counts{"large": 6})
	})
	t.Run("that fits no upcoming node", func(t *testing.T) {
		f := largePodsLast(t, 0)
		f.priced("other", 2, 4, 0.1)
		f.wantPending(replicas("job", 1, 1000, inPool("other")), 0)
		if bought := f.order(f.plan()); bought["other"] != 1 {
			t.Errorf("bought %v", bought)
		}
	})
}

func TestTheSecondRoundWaitsUntilNewNodesAreFilled(t *testing.T) {
	f := largePodsLast(t, 10*time.Second)
	template := f.groups[0].Template.Node
	template.Ready, template.ReadySince = true, f.now
	f.node(f.groups[0], view.Ready)
	f.node(f.groups[0], view.Ready)
	d := f.expect(t, counts{})
	if !d.DeferredUntil.Equal(f.now.Add(bindingTime)) {
		t.Fatalf("deferred until %v", d.DeferredUntil)
	}
	f.now = d.DeferredUntil
	if len(f.plan().Purchases) == 0 {
		t.Error("nothing is bought, though the scheduler has had its time")
	}
}

// Whatever a plan by price defers, it has bought for by the end of the deferral, as far as a plan that ignores prices would.
func TestPlansByPriceConverge(t *testing.T) {
	seeds := []uint64{468} // Here an empty node of an earlier round once made the plan give back a needed one.
	for seed := range uint64(60) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		f, r := randomFixture(seed), rand.New(rand.NewPCG(seed, 1))
		f.options.Expanders = []Expander{Price}
		unlimited := f.options.Limits == nil
		for _, g := range f.groups {
			capacity := g.Template.Node.Capacity
			g.Price = view.RelativePrice(capacity).WithHourly(float64(capacity.MilliCPU*r.Int64N(4)), "provider")
			unlimited = unlimited && g.Max > 100
		}
		pods := f.demand.Pods
		f.demand.Pods = nil
		f.wantPending(pods, 0)
		var d Decision
		for range 2 {
			d = f.plan()
			if !cmp.Equal(d, f.plan(), cmp.Comparer(func(a, b *view.Group) bool { return a == b })) {
				t.Errorf("seed %d: the same view gave two plans", seed)
			}
			f.order(d)
			if again := f.order(f.plan()); len(again) > 0 {
				t.Errorf("seed %d: a second plan bought %v", seed, again)
			}
			f.now = f.now.Add(maxDeferral)
		}
		checkLimits(t, f, seed)
		f.options = Options{Limits: f.options.Limits}
		_, unserved := total(d)
		if _, possible := total(f.plan()); len(d.Deferred) > 0 || unlimited && unserved > possible {
			t.Errorf("seed %d: %d classes are deferred, and %d pods unserved where %d need be", seed, len(d.Deferred), unserved, possible)
		}
	}
}
