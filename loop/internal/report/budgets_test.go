package report

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestBudgetsInEventsAndMetrics(t *testing.T) {
	r, v := newRig(t), replacing([]ledger.Replacement{twoForOne(false)}, "n1", "n2", "n3")
	v.Now = time.Unix(0, 0)
	v.Live = expect.Must(config.Parse([]byte(`disruptionBudgets:
- {name: night, nodes: 2, windows: [{cron: "@daily", duration: 1h}]}
- {name: typo, nodes: 0, match: deer}`)))
	delayed := map[string]*budget.Refusal{"n3": budget.NewGate(v).Check(budget.Disruption{Node: "n3", Group: "dear", Reason: ledger.Empty})}

	r.Budgets(t.Context(), delayed)
	r.Budgets(t.Context(), delayed)
	const why = "the disruption budget night has 2 of 2 in use, and applies until 1970-01-01T01:00:00Z"
	r.wantEvents(
		"Normal DisruptionDelayed 1 node cannot go yet, such as n3: "+why,
		"Normal DisruptionDelayed the node cannot go yet: "+why,
	)

	r.gauges = Gauges{View: v, Coordinator: true, Delayed: delayed}
	r.wantSeries(`shardscaler_budget_nodes{budget="night",state=`, `"allowed"} 2`, `"delayed"} 1`, `"in_use"} 2`)
	r.wantSeries("shardscaler_budget_active{budget=", `"night"} 1`, `"typo"} 1`)
	r.wantSeries("shardscaler_budget_next_change_timestamp_seconds{budget=", `"night"} 3600`)
}
