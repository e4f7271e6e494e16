package report

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Gauges is the source of the gauges. Since they are made afresh at each scrape, a
// shard's series leave a replica when the shard does.
type Gauges struct {
	// View is nil until the watches have synced.
	View        *view.View
	Members     int
	Coordinator bool
	ConfigValid bool
	Standby     bool
	Heartbeats  map[Planner]Heartbeat
	// ProviderReadable is this replica's own experience.
	ProviderReadable bool

	// Only the coordinator needs the rest.
	Limits   config.Limits
	Delays   config.ScaleDown
	PerGroup bool
	Headroom []headroom.Target
	// ProviderFailingSince is zero unless the provider fails the whole cluster.
	ProviderFailingSince time.Time
	// Kept says why nodes stay, in all shards.
	Kept map[string]disrupt.Keep
	// Delayed has the nodes that wait for a disruption budget, in all shards.
	Delayed map[string]*budget.Refusal
	// Problems are those of the settings.
	Problems []ledger.Problem
	// LowerBound is nil until it has been computed.
	LowerBound *LowerBound
}

type gauge func(name, help string, value int64, labels ...string)

type floatGauge func(name, help string, value float64, labels ...string)

func (s Gauges) collect(out chan<- prometheus.Metric) {
	emitFloat := func(name, help string, value float64, labels ...string) {
		pairs := prometheus.Labels{}
		for i := 0; i < len(labels); i += 2 {
			pairs[labels[i]] = labels[i+1]
		}
		if metric, err := prometheus.NewConstMetric(prometheus.NewDesc(name, help, nil, pairs), prometheus.GaugeValue, value); err == nil {
			out <- metric
		}
	}
	emit := func(name, help string, value int64, labels ...string) {
		emitFloat(name, help, float64(value), labels...)
	}
	emit("shardscaler_members", "Living replicas, as this one sees them.", int64(s.Members))
	emit("shardscaler_coordinator", "1 on the replica that coordinates.", one(s.Coordinator))
	emit("shardscaler_config_valid", "0 while the live configuration has an invalid edit.", one(s.ConfigValid))
	emit("shardscaler_standby", "1 while this replica does not act, because a Cluster Autoscaler may be running.", one(s.Standby))
	if s.View == nil {
		return
	}
	s.collectHeartbeats(emit)
	emit("shardscaler_provider_readable", "0 while this replica can read no group from the provider.", one(s.ProviderReadable))
	for name, groups := range byShard(s.View) {
		if groups[0].Held {
			collectShard(emit, s.View, name, groups)
		}
	}
	// Dashboards sum these and alerts expect one series, so only the coordinator has them.
	if s.Coordinator {
		s.collectCluster(emit)
		s.collectBill(emitFloat)
		s.collectBudgets(emit)
		s.collectGangs(emit)
		s.collectProblems(emit)
	}
}

func (s Gauges) collectProblems(emit gauge) {
	counts := map[string]int64{}
	for _, p := range s.Problems {
		counts[p.Reason]++
	}
	for reason, count := range counts {
		emit("shardscaler_setting_problems", "Settings that do not do what they say, by the reason of their event.", count, "reason", reason)
	}
}

func byShard(v *view.View) map[string][]*view.Group {
	shards := map[string][]*view.Group{}
	for _, g := range v.Groups {
		shards[g.Shard] = append(shards[g.Shard], g)
	}
	return shards
}

func collectShard(emit gauge, v *view.View, name string, groups []*view.Group) {
	modes := map[shard.Mode]int64{}
	phases := map[ledger.Phase]int64{ledger.Tainting: 0, ledger.Evicting: 0, ledger.Deleting: 0, ledger.Deleted: 0}
	for _, g := range groups {
		modes[g.Mode]++
		labels := []string{"shard", name, "node_group", g.ID}
		emit("shardscaler_group_wanted_nodes", "A group's size once its orders are filled.", int64(g.Wanted), labels...)
		emit("shardscaler_group_upcoming_nodes", "A group's nodes that are not usable yet.", int64(g.Upcoming), labels...)
		emit("shardscaler_group_unneeded_nodes", "A group's nodes whose scale-down timers run.", int64(len(g.Record.Timers.Unneeded)), labels...)
		emit("shardscaler_group_interrupted_nodes", "A group's nodes that have a termination notice.", int64(len(v.InterruptedNodes(g))), labels...)
		emit("shardscaler_group_outdated_nodes", "A group's nodes that differ from what it would launch now.", int64(len(v.OutdatedNodes(g))), labels...)
		emit("shardscaler_group_backed_off", "1 while a group rests after a failed purchase.", one(g.Record.Backoff.Active(v.Now)), labels...)
		emit("shardscaler_group_unreadable", "1 while a group cannot be read from the provider.", one(g.Record.ProviderError() != ""), labels...)
		emit("shardscaler_group_order_age_seconds", "The longest that a group has been waiting for an upcoming node.", int64(orderAge(v, g).Seconds()), labels...)
		collectRoll(emit, v, g, labels)
	}
	for mode, count := range modes {
		emit("shardscaler_shard_groups", "A shard's groups, by their mode.", count, "shard", name, "mode", string(mode))
	}
	for _, drain := range v.Drains().Entries {
		if g := v.Group(drain.Group); g != nil && g.Shard == name {
			phases[drain.Phase]++
		}
	}
	for phase, count := range phases {
		emit("shardscaler_shard_drains", "Removals under way.", count, "shard", name, "phase", string(phase))
	}
	if evacuation, ok := v.Drains().Evacuations[name]; ok {
		collectEvacuation(emit, name, evacuation.Progress)
	}
}

// orderAge is how long the group has been waiting for an order to start, or for an upcoming node.
func orderAge(v *view.View, g *view.Group) time.Duration {
	age := v.Now.Sub(cmp.Or(g.WaitingSince(), v.Now))
	if v.Shared.Unstarted(g.ID) > 0 {
		age = max(age, v.Now.Sub(cmp.Or(v.Shared.Orders.Groups[g.ID].Since, v.Now)))
	}
	return max(age, 0)
}

func collectEvacuation(emit gauge, shard string, progress ledger.Progress) {
	for state, count := range map[string]int{"done": progress.Done, "left": progress.Left, "blocked": progress.Blocked} {
		emit("shardscaler_evacuation_nodes", "An evacuation's nodes. The blocked are among those left.", int64(count), "shard", shard, "state", state)
	}
	if !progress.Forecast.IsZero() {
		emit("shardscaler_evacuation_forecast_timestamp_seconds", "When the nodes that can go will be gone.", progress.Forecast.Unix(), "shard", shard)
	}
}

func one(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
