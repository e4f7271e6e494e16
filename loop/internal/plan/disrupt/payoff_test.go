package disrupt

import (
	"math"
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

// searches returns those that Propose would run, with another budget.
func (f *fleet) searches(budget int) (all []*partitionSearch) {
	v := f.view("me")
	p := newPlanner(v, f.options)
	p.simulateDrains()
	candidates := p.consolidationCandidates(false)
	kept := p.keptHeadroom(targetsOf(v), indexesOf(candidates))
	for _, partition := range p.partitions(candidates) {
		quoter := scaleup.NewQuoter(v, p.world, partition.groups, f.options.ScaleUp)
		all = append(all, p.newPartitionSearch(partition, quoter, kept, budget))
	}
	return all
}

// largeAndSmall has two empty groups with the same price for each core.
func largeAndSmall(t *testing.T) *fleet {
	f := newFleet(t)
	f.offer("large", "8", "32Gi", 0.4)
	f.offer("small", "6", "24Gi", 0.3)
	f.group("large").Max, f.group("small").Max = 1000, 1000
	return f
}

func TestNearItsLowerBoundABillIsLoweredOnlyByMoreThanGaps(t *testing.T) {
	for name, test := range map[string]struct {
		group      string
		pods       []int
		fullNodes  int
		wantsSmall bool
	}{
		"a gap, far from the bound": {"large", []int{2, 2, 2}, 1, true},
		"a gap, near it":            {"large", []int{2, 2, 2}, 9, false},
		"a mostly idle node":        {"large", []int{1, 1, 1}, 9, true},
		"a dear node":               {"dear", []int{2, 2, 2}, 9, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := largeAndSmall(t)
			f.offer("dear", "6", "24Gi", 0.4)
			f.fill(test.group, test.pods...)
			for range test.fullNodes {
				f.fill("large", 2, 2, 2, 2)
			}
			f.rest()
			expect(t, "replaced", f.sizes()["small"] == 1, test.wantsSmall)
		})
	}
}

func TestTheRoomOfANodeThatMustStayKeepsABillFromBeingNearItsBound(t *testing.T) {
	f := newFleet(t)
	f.offer("large", "8", "32Gi", 0.4)
	f.offer("small", "4", "16Gi", 0.2)
	f.fill("large", 1, 1, 1, 1, 1, 1, 1)
	f.pod(f.fill("large", 4), 1, safeToEvict("false"))
	f.fill("large", 2, 2, 2, 2)
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"large": 2, "small": 1})
}

func TestACheapGroupAtItsMaximumHidesNoGap(t *testing.T) {
	f := largeAndSmall(t)
	f.offer("reserved", "8", "32Gi", 0.1)
	f.group("reserved").Max = 1
	f.fill("reserved", 2, 2, 2, 2)
	f.fill("large", 2, 2, 2, 2)
	f.fill("large", 2, 2, 2)
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"reserved": 1, "large": 1, "small": 1})
}

func TestADearNodeAmongManyGapsIsProposedWithoutASearchForStages(t *testing.T) {
	f := largeAndSmall(t)
	f.offer("dear", "6", "24Gi", 0.42)
	dear := f.fill("dear", 3, 3)
	for range 24 {
		f.fill("large", 3, 3)
	}
	for range 80 {
		f.fill("large", 4, 4)
	}
	var proposed []string
	for _, proposal := range f.searches(stagingCost - 1)[0].run(maxProposed) {
		for _, node := range proposal.Nodes {
			proposed = append(proposed, node.Name)
		}
	}
	expect(t, "proposed", proposed, []string{dear})
}

func TestPartitionsShareTheExcessOfTheirGroups(t *testing.T) {
	const nodes = partitionSize + 44
	f := largeAndSmall(t)
	for range nodes {
		f.fill("large", 3, 3)
	}
	searches, excess := f.searches(searchBudget), 0.0
	for _, s := range searches {
		excess += s.payoff.Excess
	}
	expect(t, "partitions", len(searches), 2)
	// Each node wastes 0.10, of which 7% of its pods' 0.30 is tolerated.
	expect(t, "excess for each node, in thousandths", math.Round(1000*excess/nodes), 79.0)
}

func TestAnEstimateDoesNotPriceHeadroomAsTheNodesPods(t *testing.T) {
	f := newFleet(t)
	f.offer("demand", "4", "16Gi", 0.3)
	f.offer("spot", "4", "16Gi", 0.1)
	f.fill("demand", 2)
	f.configure("headroom: [{name: spare, pod: {cpu: 100m}, count: 10}]")
	s := f.searches(searchBudget)[0]
	e, _ := s.estimate(s.partition.candidates, noEstimate)
	expect(t, "worthwhile", e.worthwhile, true)
}

func TestDearPodsElsewhereDoNotKeepNodesWhosePodsFitOnTheOthers(t *testing.T) {
	f := newFleet(t)
	f.offer("general", "8", "32Gi", 0.4)
	f.offer("huge", "64", "256Gi", 24)
	f.fill("huge", 64)
	for range 4 {
		f.fill("general", 1, 1, 1, 1, 1, 1)
	}
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"huge": 1, "general": 3})
}
