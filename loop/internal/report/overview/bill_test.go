package overview

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// twoGroups has the nodes a1 to a3 in group a, and b1 and b2 in group b. Each weighs 4, and has a pod.
func twoGroups(live string, drains *ledger.Drains) *view.View {
	shared := &ledger.State{
		Assignment: &shard.Assignment{Groups: []shard.Group{{ID: "a", Shard: "s", Max: 9}, {ID: "b", Shard: "s", Max: 9}}},
		Records: map[string]*ledger.Record{
			"a": {Target: 3, Instances: []string{"a1", "a2", "a3"}}, "b": {Target: 2, Instances: []string{"b1", "b2"}},
		},
		Drains: drains,
	}
	cluster := simulator.NewCluster()
	for _, name := range []string{"a1", "a2", "a3", "b1", "b2"} {
		cluster.SetNode(&simulator.Node{Name: name, ProviderID: name, Ready: true, Capacity: simulator.Resources{MilliCPU: 4000}})
		cluster.SetPod(simulator.NewInterner().Pod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: name}}))
	}
	in := view.Inputs{Shared: shared, Cluster: cluster.Snapshot(), Live: expect.Must(config.Parse([]byte(live)))}
	return view.Build(in, view.Options{Group: config.Defaults().Group}, now)
}

func TestRealAndRelativePricesAreNeverAdded(t *testing.T) {
	for live, want := range map[string][]*Bill{
		"": {nil, nil, nil},
		"groups: [{match: a, hourlyPrice: 0.1}, {match: b, hourlyPrice: 1}]": {{Nodes: 5, Price: 2.3}, {Nodes: 3, Price: 0.3}, {Nodes: 2, Price: 2}},
		"groups: [{match: a, hourlyPrice: 0.1}]": {
			{Nodes: 3, Price: 0.3, UnpricedNodes: 2}, {Nodes: 3, Price: 0.3}, {Nodes: 2, Price: 8, Relative: true},
		},
		"groups: [{match: a, consolidation: replace}]": {
			{Nodes: 5, Price: 20, Relative: true}, {Nodes: 3, Price: 12, Relative: true}, {Nodes: 2, Price: 8, Relative: true},
		},
	} {
		o := Build(twoGroups(live, nil), nil, "")
		expect.Equal(t, "the bills of all, a and b with "+live, []*Bill{o.Bill, o.Groups[0].Bill, o.Groups[1].Bill}, want)
	}
}

func TestSmallAmountsKeepTheirDigits(t *testing.T) {
	for amount, want := range map[float64]string{
		0: "0.00", 1e-17: "0.00", 0.000001: "0.000001", 0.0312345: "0.03123", 0.096: "0.096", 0.3: "0.30", 0.99999: "1.00", 12: "12.00", 1234.567: "1234.57",
	} {
		expect.Equal(t, "the amount", Amount(amount), want)
	}
}

func TestReplacementsHaveStagesAndProposalsWait(t *testing.T) {
	oneOfB := []ledger.Purchase{{Group: "b", Count: 1}}
	saving := func(oldPrice float64) ledger.Saving { return ledger.Saving{OldPrice: oldPrice, NewPrice: 0.1} }
	drains := &ledger.Drains{
		Replacements: map[string][]ledger.Replacement{"s": {
			{Reason: ledger.Evacuated, Nodes: []string{"w"}},
			{Reason: ledger.Underutilized, Nodes: []string{"x"}, Tainted: true, Saving: ledger.Saving{OldPrice: 4, Relative: true}},
			{Reason: ledger.Cheaper, Nodes: []string{"y"}, Tainted: true, Buy: oneOfB, Saving: saving(0.3)},
			{Reason: ledger.Cheaper, Nodes: []string{"z"}, Buy: oneOfB, Saving: saving(0.4)},
		}},
		Proposals: map[string][]ledger.Proposal{"s": {
			{Nodes: []ledger.ProposedNode{{Name: "a1", Since: ago(60)}, {Name: "a2", Since: ago(120)}}, Buy: oneOfB, Saving: saving(0.2)},
			{Nodes: []ledger.ProposedNode{{Name: "a3", Since: ago(3600)}}, Buy: oneOfB, Saving: saving(0.5)},
			{Nodes: []ledger.ProposedNode{{Name: "gone"}}, Buy: oneOfB, Saving: saving(1)},
			{Nodes: []ledger.ProposedNode{{Name: "b1"}}, Buy: oneOfB, Saving: saving(1)}, // Its group does not replace.
		}},
	}
	o, buy := Build(twoGroups("groups: [{match: a, consolidation: replace}]", drains), nil, ""), []Purchase{{Group: "b", Count: 1}}
	expect.Equal(t, "replacements", o.Replacements, []Replacement{
		{Stage: Buying, Reason: ledger.Cheaper, Nodes: []string{"z"}, Buy: buy, OldPrice: 0.4, NewPrice: 0.1, Saving: 0.3},
		{Stage: Draining, Reason: ledger.Cheaper, Nodes: []string{"y"}, Buy: buy, OldPrice: 0.3, NewPrice: 0.1, Saving: 0.2},
		{Stage: Draining, Reason: ledger.Underutilized, Nodes: []string{"x"}, Buy: []Purchase{}, OldPrice: 4, Saving: 4, Relative: true},
	})
	expect.Equal(t, "proposals", o.Proposals, []Replacement{
		{Stage: Proposed, Reason: ledger.Cheaper, Nodes: []string{"a3"}, Buy: buy, OldPrice: 0.5, NewPrice: 0.1, Saving: 0.4},
		{Stage: Proposed, Reason: ledger.Cheaper, Nodes: []string{"a1", "a2"}, Buy: buy, OldPrice: 0.2, NewPrice: 0.1, Saving: 0.1, NotBefore: now.Add(9 * time.Minute)},
	})
}

func TestTheHistoryOfACheaperReplacement(t *testing.T) {
	expect.Equal(t, "the purchase", Cause(ledger.Decision{Change: 3, Reason: ledger.Cheaper, Example: "a1"}), "to replace dearer nodes, such as a1")
	expect.Equal(t, "the removal", Cause(ledger.Decision{Change: -2, Reason: ledger.Cheaper, Example: "a1", Pods: 4}),
		"a1 and 1 more, in favour of cheaper nodes, with 4 pods to move")
}
