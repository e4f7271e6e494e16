package report

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/shardscaler/shardscaler/loop/internal/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Picture is what the gauges show. Since they are made afresh at each scrape, a
// shard's series leave a replica when the shard does.
type Picture struct {
	// View is nil until the watches have synced.
	View        *view.View
	Members     int
	Coordinator bool
	ConfigValid bool
	Headroom    []headroom.Target
}

type gauge func(name, help string, value int64, labels ...string)

func (p Picture) collect(out chan<- prometheus.Metric) {
	emit := func(name, help string, value int64, labels ...string) {
		pairs := prometheus.Labels{}
		for i := 0; i < len(labels); i += 2 {
			pairs[labels[i]] = labels[i+1]
		}
		if metric, err := prometheus.NewConstMetric(prometheus.NewDesc(name, help, nil, pairs), prometheus.GaugeValue, float64(value)); err == nil {
			out <- metric
		}
	}
	emit("shardscaler_members", "Living replicas, as this one sees them.", int64(p.Members))
	emit("shardscaler_coordinator", "1 on the replica that coordinates.", one(p.Coordinator))
	emit("shardscaler_config_valid", "0 while the live configuration has an invalid edit.", one(p.ConfigValid))
	if p.View == nil {
		return
	}
	p.collectHeld(emit)
	// Dashboards sum these and alerts expect one series, so only the coordinator has them.
	if p.Coordinator {
		p.collectCluster(emit)
	}
}

func (p Picture) collectHeld(emit gauge) {
	groups := map[string]int64{}
	for _, g := range p.View.Groups {
		if !g.Held {
			continue
		}
		groups[g.Shard]++
		labels := []string{"shard", g.Shard, "node_group", g.ID}
		emit("shardscaler_group_wanted_nodes", "A group's size once its orders are filled.", int64(g.Wanted), labels...)
		emit("shardscaler_group_upcoming_nodes", "A group's nodes that are not usable yet.", int64(g.Upcoming), labels...)
		emit("shardscaler_group_backed_off", "1 while a group rests after a failed purchase.", one(g.Record.Backoff.Active(p.View.Now)), labels...)
	}
	for shard, count := range groups {
		emit("shardscaler_shard_groups", "Groups in each shard that this replica holds.", count, "shard", shard)
		if evacuation, ok := p.View.Drains().Evacuations[shard]; ok {
			collectEvacuation(emit, shard, evacuation.Progress)
		}
	}
}

func collectEvacuation(emit gauge, shard string, progress ledger.Progress) {
	for state, count := range map[string]int{"done": progress.Done, "left": progress.Left, "blocked": progress.Blocked} {
		emit("shardscaler_evacuation_nodes", "An evacuation's nodes. The blocked are among those left.", int64(count), "shard", shard, "state", state)
	}
	if !progress.Forecast.IsZero() {
		emit("shardscaler_evacuation_forecast_timestamp_seconds", "When the nodes that can go will be gone.", progress.Forecast.Unix(), "shard", shard)
	}
}

func (p Picture) collectCluster(emit gauge) {
	v := p.View
	emit("cluster_autoscaler_cluster_safe_to_autoscale", "0 while too many nodes are unready.", one(v.Halted == ""))
	for _, state := range []view.NodeState{view.Ready, view.Unready, view.Starting, view.Doomed} {
		emit("cluster_autoscaler_nodes_count", "Registered nodes.", int64(v.Count(state)), "state", string(state))
	}
	var unschedulable, unneeded int64
	for _, pod := range v.Cluster.Pending {
		unschedulable += one(pod.Unschedulable)
	}
	for _, g := range v.Groups {
		unneeded += int64(len(g.Record.Timers.Unneeded))
	}
	emit("cluster_autoscaler_unschedulable_pods_count", "Pods for which the scheduler found no node.", unschedulable, "type", "unschedulable")
	emit("cluster_autoscaler_unneeded_nodes_count", "Nodes whose scale-down timers run.", unneeded)
	emit("shardscaler_drains", "Removals under way.", int64(len(v.Drains().Entries)))
	for _, target := range p.Headroom {
		emit("shardscaler_headroom_pods", "Spare places that a rule asks for now.", int64(target.Count), "rule", target.Rule)
	}
}

func one(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
