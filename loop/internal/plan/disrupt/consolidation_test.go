package disrupt

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

type sizes = map[string]int

// onDemandFleet has three full nodes in the group demand, and an empty group spot of the same size at a third of the price.
func onDemandFleet(t *testing.T) *fleet {
	f := newFleet(t)
	f.offer("demand", "4", "16Gi", 0.3)
	f.offer("spot", "4", "16Gi", 0.1)
	for range 3 {
		f.fill("demand", 1, 1, 2)
	}
	return f
}

func (f *fleet) preferring(priorities string) {
	parsed, err := scaleup.ParsePriorities(priorities)
	if err != nil {
		f.Fatal(err)
	}
	f.options.ScaleUp.Expanders, f.options.ScaleUp.Priorities = []scaleup.Expander{scaleup.Priority}, parsed
}

func TestWhatIsReplaced(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*fleet)
		want    sizes
		evicted int
	}{
		"all, by spot":    {func(*fleet) {}, sizes{"spot": 3}, 9},
		"across replicas": {func(f *fleet) { f.holders["demand"] = "other" }, sizes{"spot": 3}, 9},
		"nothing by default": {
			func(f *fleet) { f.flags.Consolidation.Value = provider.ConsolidationRemove }, sizes{"demand": 3}, 0,
		},
		"nothing below minSaving":  {func(f *fleet) { f.flags.MinSaving.Value = 0.7 }, sizes{"demand": 3}, 0},
		"all at exactly minSaving": {func(f *fleet) { f.offer("spot", "4", "16Gi", 0.27) }, sizes{"spot": 3}, 9},
		"nothing at the same price": {func(f *fleet) {
			f.flags.MinSaving.Value = 0
			f.offer("spot", "4", "16Gi", 0.3)
		}, sizes{"demand": 3}, 0},
		"nothing for a group without a price": {func(f *fleet) { f.offer("spot", "4", "16Gi", 0) }, sizes{"demand": 3}, 0},
		"not a pod that needs its group": {
			func(f *fleet) { f.pod(f.add("demand", 0), 4, pinnedTo("demand")) }, sizes{"demand": 1, "spot": 3}, 9,
		},
		"not a pod that must not be evicted": {
			func(f *fleet) { f.pod("demand-0", 0, safeToEvict("false")) }, sizes{"demand": 1, "spot": 2}, 6,
		},
		"nothing under an exhausted PDB": {func(f *fleet) { f.setPDB(0) }, sizes{"demand": 3}, 0},
		"down to the minimum":            {func(f *fleet) { f.group("demand").Min = 2 }, sizes{"demand": 2, "spot": 1}, 3},
		"up to the maximum":              {func(f *fleet) { f.group("spot").Max = 2 }, sizes{"demand": 1, "spot": 2}, 6},
		"one at a time under the cluster's limit": {
			func(f *fleet) { f.options.Limits = view.Limits{{Measure: view.NodeCount, Max: 4}} }, sizes{"spot": 3}, 9,
		},
		"nothing at the cluster's limit": {
			func(f *fleet) { f.options.Limits = view.Limits{{Measure: view.NodeCount, Max: 3}} }, sizes{"demand": 3}, 0,
		},
		"nothing by a lower priority": {func(f *fleet) { f.preferring("{2: [demand], 1: [spot]}") }, sizes{"demand": 3}, 0},
		"all by a higher priority without prices": {func(f *fleet) {
			f.offer("demand", "4", "16Gi", 0)
			f.offer("spot", "4", "16Gi", 0)
			f.preferring("{1: [demand], 2: [spot]}")
		}, sizes{"spot": 3}, 9},
		"all by another group after a stock-out": {func(f *fleet) {
			f.stockedOut["spot"] = true
			f.offer("spot-b", "4", "16Gi", 0.15)
		}, sizes{"spot-b": 3}, 9},
		"nothing during a stock-out": {func(f *fleet) { f.stockedOut["spot"] = true }, sizes{"demand": 3}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := onDemandFleet(t)
			test.arrange(f)
			f.options.ScaleUp.Limits = f.options.Limits
			f.rest()
			expect(t, "sizes", f.sizes(), test.want)
			expect(t, "evictions and stranded pods", [2]int{f.evicted, f.stranded}, [2]int{test.evicted, 0})
		})
	}
}

func TestOneLargeNodeBecomesTwoSmallOnes(t *testing.T) {
	f := newFleet(t)
	f.offer("large", "16", "64Gi", 0.8)
	f.offer("small", "4", "16Gi", 0.22)
	f.fill("large", 3, 2, 2, 1)
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"small": 2})
}

func TestSmallNodesBecomeOneLargeOneWhateverTheirUtilization(t *testing.T) {
	f := newFleet(t)
	f.offer("large", "16", "64Gi", 0.8)
	f.offer("small", "4", "16Gi", 0.2)
	for range 5 {
		f.fill("small", 3)
	}
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"large": 1})
	expect(t, "bought and evicted", [2]int{f.bought, f.evicted}, [2]int{1, 5})
}

func TestNoPodIsPlannedOntoANodeThatGoesLater(t *testing.T) {
	f := newFleet(t)
	f.offer("demand", "8", "32Gi", 0.6)
	f.offer("spot", "8", "32Gi", 0.2)
	for range 2 * maxConsolidated {
		f.fill("demand", 1, 1)
	}
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"spot": maxConsolidated / 2})
	expect(t, "pods that moved twice", f.movedTwice(), 0)
}

func TestAReplacementWaitsForTheUnneededTimeAndThenForItsRoom(t *testing.T) {
	f := onDemandFleet(t)
	f.propose("me")
	f.wait(unneededTime - time.Second)
	f.propose("me")
	expect(t, "started early", f.pass().Started, nil)

	f.wait(time.Second)
	if f.pass().Started == nil {
		t.Fatal("no replacement started")
	}
	for range 3 {
		f.order()
		expect(t, "drains before the room is there", f.pass().Admit, nil)
	}
	ordered := f.shared.Unstarted("spot")
	expect(t, "nodes ordered", ordered, f.shared.Drains.Replacements[f.leadShard()][0].Buy[0].Count)
	if v := f.view("me"); slices.ContainsFunc(v.Nodes, v.WantsEvacuationTaint) {
		t.Error("a node is tainted before the room is there")
	}

	f.supply()
	f.pass()
	if len(f.pass().Admit) == 0 {
		t.Error("no drain starts once the room is there")
	}
}

func (f *fleet) leadShard() string {
	for shard := range f.shared.Drains.Replacements {
		return shard
	}
	return ""
}

func TestTheNextStepWaitsForANewSearch(t *testing.T) {
	f := newFleet(t)
	f.offer("demand", "8", "32Gi", 0.6)
	f.offer("spot", "8", "32Gi", 0.2)
	for range 2 * maxConsolidated {
		f.fill("demand", 2)
	}
	f.propose("me")
	f.wait(unneededTime)
	f.pass()
	f.shared.Drains.Replacements = nil
	expect(t, "started on the old search", f.pass().Started, nil)

	f.propose("me")
	if f.pass().Started == nil {
		t.Error("nothing started after a new search, so the timers were lost")
	}
}

func TestAProposalWhosePodsHaveGoneBuysNothingForThem(t *testing.T) {
	f := onDemandFleet(t)
	f.propose("me")
	f.wait(unneededTime)
	for _, pod := range f.allPods() {
		if pod.Shape.Requests.MilliCPU == 1000 {
			f.delete(pod)
		}
	}
	expect(t, "started on the old search", f.pass().Started, nil)
	f.rest()
	expect(t, "bought", f.bought, 2)
}

func TestANodeWithManySmallPodsMustSaveMore(t *testing.T) {
	f := newFleet(t)
	f.offer("demand", "4", "16Gi", 0.3)
	f.offer("spot", "4", "16Gi", 0.25)
	for range 8 {
		f.fill("demand", 4)
	}
	crowded := f.add("demand", 0)
	for range 40 {
		f.pod(crowded, 0, ofWorkload("small", "100m", "0"))
	}
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"demand": 1, "spot": 8})
	expect(t, "evictions", f.evicted, 8)
}

func TestWellUsedNodesAreNotDrainedIntoEachOthersGaps(t *testing.T) {
	for pods, want := range map[int]int{19: 20, 17: 17} {
		f := newFleet(t)
		f.offer("only", "20", "80Gi", 1)
		for range 20 {
			f.fill("only", slices.Repeat([]int{1}, pods)...)
		}
		f.rest()
		expect(t, fmt.Sprint("nodes left of those with ", pods, " pods"), f.sizes(), sizes{"only": want})
	}
}

func TestOverdueNodesAreNotDrainedOntoANewcomerWhileStepsCanStart(t *testing.T) {
	f := newFleet(t)
	f.offer("demand", "8", "32Gi", 0.6)
	f.offer("spot", "8", "32Gi", 0.2)
	for range 2 * maxConsolidated {
		f.fill("demand", 3)
	}
	f.propose("me")
	f.wait(3 * unneededTime)
	newcomer := f.fill("demand", 5)
	f.propose("me")
	if f.view("me").Node(newcomer).Proposal == nil {
		t.Errorf("%s is in none of %+v", newcomer, f.shared.Drains.Proposals)
	}
}

func TestDearPodsElsewhereDoNotHoldUpALargeSaving(t *testing.T) {
	f := onDemandFleet(t)
	f.offer("huge", "64", "256Gi", 24)
	f.fill("huge", 64)
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"huge": 1, "spot": 3})
}

func TestTwoReplicasDoNotStartTheSameProposal(t *testing.T) {
	f := onDemandFleet(t)
	f.propose("me")
	f.wait(unneededTime)
	before, after := f.view("me"), f.view("me") // As when a shard changes hands.
	first, _ := f.commit(before)
	second, stored := f.commit(after)
	if first.Started == nil || second.Started == nil || stored {
		t.Errorf("want both to decide, and only the first to be stored: %v, %v, %v", first.Started, second.Started, stored)
	}
}

func TestPricesThatWobbleCauseNoChurn(t *testing.T) {
	f := onDemandFleet(t)
	for i := range 8 {
		f.offer("spot", "4", "16Gi", 0.3+0.025*float64(i%3-1))
		f.rest()
	}
	expect(t, "evictions", f.evicted, 0)
}

func TestHeadroomSurvivesAReplacement(t *testing.T) {
	f := onDemandFleet(t)
	f.fill("demand", 1)
	f.configure("headroom: [{name: spare, pod: {cpu: 3}, count: 1}]")
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"spot": 4})
	expect(t, "bought", f.bought, 4)
}

func TestAZoneSpreadKeepsItsZones(t *testing.T) {
	f := newFleet(t)
	for _, zone := range []string{"a", "b", "c"} {
		for id, cpu := range map[string]string{"large-": "16", "small-": "4"} {
			f.offer(id+zone, cpu, "64Gi", map[string]float64{"16": 0.8, "4": 0.2}[cpu])
			f.record(id + zone).Description.Template.Labels[corev1.LabelTopologyZone] = zone
		}
		node := f.add("large-"+zone, 0)
		for range 3 {
			f.pod(node, 1, spreadOver(corev1.LabelTopologyZone))
		}
	}
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"small-a": 1, "small-b": 1, "small-c": 1})
	expect(t, "stranded pods", f.stranded, 0)
}

func TestAPendingPodThatFitsNowhereElseKeepsItsNode(t *testing.T) {
	f := newFleet(t)
	f.offer("demand", "4", "16Gi", 0.3)
	f.offer("spot", "4", "16Gi", 0.1)
	node := f.fill("demand", 2)
	for len(f.shared.Drains.Replacements) == 0 {
		f.round()
		f.wait(unneededTime / 2)
	}
	f.order()
	f.supply()
	f.pass()
	f.pod("", 1, pinnedTo("demand"))
	d := f.pass()
	expect(t, "drains", d.Admit, nil)
	expect(t, "abandoned", d.Abandoned, []Abandoned{{Nodes: []string{node}, Why: reason.NodesStay, InVain: true}})
	if v := f.view("me"); v.WantsEvacuationTaint(v.Node(node)) {
		t.Error("the node keeps its taint")
	}
}

func TestNothingIsBoughtForAProposalFoundWhileNodesForPendingPodsWereToCome(t *testing.T) {
	f := newFleet(t)
	f.flags.ScaleDownDelayAfterAdd.Value = 0
	f.offer("dear", "4", "16Gi", 0.3)
	f.offer("cheap", "4", "16Gi", 0.1)
	f.offer("large", "16", "64Gi", 0.5)
	f.fill("dear", 3)
	f.propose("me")
	f.wait(unneededTime)
	f.editPod(f.pod("", 12), func(pod *simulator.Pod) { pod.Created = f.now })
	f.propose("me")
	f.order()
	f.supply()
	f.bind()
	expect(t, "started before the next search", f.pass().Started != nil, false)

	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"large": 1})
	expect(t, "bought", f.bought, 1)
}

func TestPlainScaleDownRemovesTheDearerNode(t *testing.T) {
	for _, dear := range []string{"a", "b"} {
		for _, holder := range []string{"me", "other"} {
			f := newFleet(t)
			f.flags.Consolidation.Value = provider.ConsolidationRemove
			for _, id := range []string{"a", "b"} {
				f.offer(id, "10", "40Gi", 0.1)
				f.fill(id, 3)
			}
			f.offer(dear, "10", "40Gi", 0.3)
			f.holders[dear] = holder
			f.rest()
			expect(t, fmt.Sprintf("nodes left in %s, which %s holds", dear, holder), f.record(dear).Target, 0)
			expect(t, "bill", f.bill(), 0.1)
		}
	}
}

func TestReplacingComesToRestAndNeverRaisesTheBill(t *testing.T) {
	lowered := 0
	eachSeed(t, func(t *testing.T, seed uint64) {
		f := newFleet(t)
		f.random = rand.New(rand.NewPCG(seed, 1))
		f.options.MaxDrains = 1 + f.random.IntN(4)
		for i, id := range []string{"a", "b", "c", "d"} {
			size := 4 << f.random.IntN(3)
			f.offer(id, fmt.Sprint(size), "64Gi", float64(size)*(0.5+f.random.Float64()))
			f.holders[id] = fmt.Sprint("replica-", i%2)
			for range f.random.IntN(3) {
				node := f.add(id, 0)
				for free := f.random.IntN(size + 1); free > 0; {
					cores := 1 + f.random.IntN(min(free, 4))
					f.pod(node, cores)
					free -= cores
				}
			}
		}
		before := f.bill()
		f.rest()
		if f.bill() > before {
			t.Errorf("the bill rose from %.2f to %.2f", before, f.bill())
		}
		if f.bought > 0 && f.bill() < before {
			lowered++
		}
		expect(t, "stranded pods", f.stranded, 0)
		expect(t, "pending pods", f.view("").Cluster.Pending, []*simulator.Pod(nil))
		expect(t, "replacements", f.shared.Drains.Replacements, map[string][]ledger.Replacement(nil))
	})
	if lowered < seeds/2 {
		t.Errorf("%d replacements prove little", lowered)
	}
}
