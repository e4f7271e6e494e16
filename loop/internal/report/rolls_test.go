package report

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestARollIsReportedAsItChanges(t *testing.T) {
	r, v := newRig(t), holding("blue")
	buy := []ledger.Purchase{{Group: "b", Count: 1}}
	r.Rolls(t.Context(), v, disrupt.Decision{Started: &ledger.Replacement{Reason: ledger.Outdated, Nodes: []string{"n"}, Buy: buy}})
	r.wantEvents("Normal ReplacementStarted replacing the outdated node n with 1 node of b")
	r.wantSeries(`shardscaler_roll_replacements_started_total{reason="outdated"}`, "1")

	stopped := map[string]ledger.Roll{"b": {Stop: ledger.RollStop{Since: time.Now(), Message: "the new node m is not Ready"}}}
	abandoned := []disrupt.Abandoned{{Reason: ledger.Outdated, Nodes: []string{"n"}, Why: reason.BadNewNode}}
	r.Rolls(t.Context(), v, disrupt.Decision{Rolls: stopped, Abandoned: abandoned})
	r.wantEvents(
		"Normal ReplacementAbandoned the node stays: its replacement is abandoned because "+reason.BadNewNode.Message,
		"Warning RollStopped group b: no more of its nodes are replaced: the new node m is not Ready",
	)

	v.Shared.Drains.Rolls, v.Nodes[0].Due, r.gauges.View = stopped, []ledger.Reason{ledger.Outdated}, v
	r.Rolls(t.Context(), v, disrupt.Decision{Rolls: stopped})
	r.wantEvents()
	r.wantSeries("shardscaler_group_roll_stopped", `{node_group="b",shard="blue"} 1`)
	r.wantSeries(`shardscaler_group_due_nodes{node_group="b",reason="outdated"`, `,shard="blue"} 1`)

	r.Rolls(t.Context(), v, disrupt.Decision{Rolls: map[string]ledger.Roll{"b": {}}})
	r.wantEvents("Normal RollResumed group b: its due nodes may be replaced again")

	v.Shared.Drains.Rolls = nil
	for range 2 {
		r.Rolls(t.Context(), v, disrupt.Decision{Rolls: map[string]ledger.Roll{"b": {Blocked: 2, Blocker: "n: it is full"}}})
	}
	r.wantEvents("Warning RollBlocked group b: 2 due nodes cannot be replaced, such as n: it is full")
}
