package report

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// twoForOne replaces two nodes at 1 an hour with one at 0.5.
func twoForOne(tainted bool) ledger.Replacement {
	buy := []ledger.Purchase{{Group: "spot", Count: 1}}
	return ledger.Replacement{
		Reason: ledger.Cheaper, Nodes: []string{"n1", "n2"}, Tainted: tainted, Buy: buy, Saving: ledger.Saving{OldPrice: 2, NewPrice: 0.5},
	}
}

// replacing is a view with the stored replacements, and some nodes of a group that replaces.
func replacing(stored []ledger.Replacement, nodes ...string) *view.View {
	cluster := simulator.NewCluster()
	for _, name := range nodes {
		cluster.SetNode(&simulator.Node{Name: name, ProviderID: name, Ready: true})
	}
	state := &ledger.State{
		Assignment: &shard.Assignment{Groups: []shard.Group{{ID: "dear", Shard: "s"}}},
		Records:    map[string]*ledger.Record{"dear": {Target: len(nodes), Instances: nodes}},
		Drains:     &ledger.Drains{Replacements: map[string][]ledger.Replacement{"s": stored}},
	}
	live := expect.Must(config.Parse([]byte("groups: [{match: dear, hourlyPrice: 1, consolidation: replace}]")))
	return view.Build(view.Inputs{Shared: state, Cluster: cluster.Snapshot(), Live: live}, view.Options{}, time.Now())
}

func TestAStartedReplacementNamesItsFigures(t *testing.T) {
	r, started := newRig(t), twoForOne(false)
	r.Consolidations(t.Context(), replacing(nil, "n1", "n2"), disrupt.Decision{Started: &started})
	const event = "Normal ReplacementStarted replacing n1 and 1 more with 1 node of spot, to save 1.50 an hour (75%)"
	r.wantEvents(event, event)
	r.wantSeries("shardscaler_replacements_started_total{reason=", `"cheaper"} 1`, `"underutilized"} 0`)
}

func TestAReplacementEndsAsCompletedOrAsAbandoned(t *testing.T) {
	for name, test := range map[string]struct {
		stored    ledger.Replacement
		nodes     []string
		next      []ledger.Replacement
		abandoned []disrupt.Abandoned

		completed, saved string
		why              reason.Reason
	}{
		"it goes on":         {stored: twoForOne(true), nodes: []string{"n2"}, next: []ledger.Replacement{{Reason: ledger.Cheaper, Nodes: []string{"n2"}}}, completed: "0", saved: "0"},
		"it is a wave":       {stored: ledger.Replacement{Reason: ledger.Evacuated, Nodes: []string{"n1"}}, completed: "0", saved: "0"},
		"all nodes are gone": {stored: twoForOne(true), completed: "1", saved: "1.5"},
		"no node may go": {
			stored: twoForOne(true), nodes: []string{"n1", "n2"}, abandoned: []disrupt.Abandoned{{Nodes: []string{"n1", "n2"}, Why: reason.NodesStay}},
			completed: "0", saved: "0", why: reason.NodesStay,
		},
		"one node is left": {
			stored: twoForOne(true), nodes: []string{"n2"}, abandoned: []disrupt.Abandoned{{Nodes: []string{"n2"}, Why: reason.RoomTaken}},
			completed: "0", saved: "0.5", why: reason.RoomTaken,
		},
		"the room fails, and a node is lost": {
			stored: twoForOne(false), nodes: []string{"n2"}, abandoned: []disrupt.Abandoned{{Nodes: []string{"n2"}, Why: reason.RoomFailed}},
			completed: "0", saved: "0", why: reason.RoomFailed,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			decision := disrupt.Decision{Replacements: map[string][]ledger.Replacement{"s": test.next}, Abandoned: test.abandoned}
			r.Consolidations(t.Context(), replacing([]ledger.Replacement{test.stored}, test.nodes...), decision)
			r.wantSeries("shardscaler_replacements_completed_total", test.completed)
			r.wantSeries("shardscaler_hourly_savings_total{prices=", `"real"} `+test.saved, `"relative"} 0`)
			var events []string
			if test.why != reason.None {
				r.wantSeries(`shardscaler_replacements_abandoned_total{reason="`+test.why.Code+`"}`, "1")
				for range test.nodes {
					events = append(events, "Normal ReplacementAbandoned the node stays: "+
						"its replacement with 1 node of spot, to save 1.50 an hour (75%), is abandoned because "+test.why.Message)
				}
			}
			r.wantEvents(events...)
		})
	}
}

func TestTheCoordinatorHasTheBill(t *testing.T) {
	r := newRig(t)
	unpriced := ledger.Replacement{Reason: ledger.Underutilized, Nodes: []string{"x"}, Saving: ledger.Saving{OldPrice: 6, Relative: true}}
	r.gauges = Gauges{View: replacing([]ledger.Replacement{twoForOne(false), unpriced}, "n1", "n2"), LowerBound: &LowerBound{Price: 0.25}}
	r.wantSeries("shardscaler_hourly_bill")

	r.gauges.Coordinator = true
	r.wantSeries("shardscaler_hourly_bill", `{prices="real"} 2`, `_idle{prices="real"} 0`, `_lower_bound{prices="real"} 0.25`)
	r.wantSeries("shardscaler_hourly_savings_in_flight{prices=", `"real"} 1.5`, `"relative"} 6`)
	r.wantSeries("shardscaler_hourly_savings_proposed{prices=", `"real"} 0`)
	r.wantSeries("shardscaler_group_hourly_bill")

	r.gauges.PerGroup, r.gauges.LowerBound.Relative = true, true
	r.wantSeries("shardscaler_group_hourly_bill", `{node_group="dear",prices="real"} 2`)
	r.wantSeries("shardscaler_hourly_bill_lower_bound") // It is from before there were prices.

	r.gauges.View = holding("blue")
	r.wantSeries("shardscaler_hourly_bill")
	r.wantSeries("shardscaler_group_hourly_bill")
	expect.Equal(t, "the lower bound without prices", NewLowerBound(r.gauges.View), nil)
}
