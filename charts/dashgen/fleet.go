package main

func fleet() *board {
	b := newBoard(fleetUID, "shardscaler / Fleet")
	b.row("Now",
		number("Replicas", query{expr: highest(series("shardscaler_members"))}),
		number("Shards", query{expr: highest(series("shardscaler_shards"))}),
		number("Node groups", query{expr: highest(series("cluster_autoscaler_node_groups_count", `node_group_type="autoscaled"`))}),
		name("Coordinator", query{series("shardscaler_coordinator") + " == 1", "{{pod}}"}),
		verdict("Out of standby", "1 - "+highest(series("shardscaler_standby"))),
		verdict("Safe to scale", highest(series("cluster_autoscaler_cluster_safe_to_autoscale"))),
		verdict("All shards held", "(count("+highest(series(heldSince), "shard")+") or vector(0)) >= bool "+highest(series("shardscaler_shards"))),
		verdict("Configuration valid", "min("+series("shardscaler_config_valid")+")"),
	)
	b.row("Ownership",
		listing("Shards", "groups", series("shardscaler_shard_groups"), "shard", "pod", "mode"),
		graph("Shards held", count, query{"count by (pod) (" + series(heldSince) + ")", "{{pod}}"}),
		graph("Handovers a minute", count, query{sum(perMinute(series("shardscaler_handovers_total")), "pod"), "to {{pod}}"}),
	)
	b.row("Cluster",
		graph("Nodes", count, query{highest(series("cluster_autoscaler_nodes_count"), "state"), "{{state}}"}),
		graph("Unschedulable pods", count, query{highest(series("cluster_autoscaler_unschedulable_pods_count", `type="unschedulable"`)), "pods"}),
		graph("Headroom asked for, in pods", count, query{highest(series("shardscaler_headroom_pods"), "rule"), "{{rule}}"}),
	)
	b.row("Scale-up",
		graph("Pending pod to request, 95th percentile", seconds,
			query{quantile(0.95, rate(series("shardscaler_shard_pod_to_request_seconds_bucket")), "shard"), "{{shard}}"}),
		graph("Nodes a minute", count,
			query{sum(perMinute(series("shardscaler_ordered_nodes_total"))), "ordered"},
			query{sum(perMinute(series("cluster_autoscaler_scaled_up_nodes_total"))), "added"},
			query{sum(perMinute(series("shardscaler_cancelled_nodes_total"))), "cancelled"}),
		graph("Failed purchases a minute", count, query{sum(perMinute(series("cluster_autoscaler_failed_scale_ups_total")), "reason"), "{{reason}}"}),
	)
	b.row("Orders",
		graph("Upcoming nodes", count, query{sum(highest(series("shardscaler_group_upcoming_nodes"), "shard", "node_group"), "shard"), "{{shard}}"}),
		graph("Oldest open order", seconds, query{highest(series("shardscaler_group_order_age_seconds"), "shard"), "{{shard}}"}),
	)
	b.row("Scale-down",
		graph("Drains under way", count, query{sum(highest(series("shardscaler_shard_drains"), "shard", "phase"), "shard"), "{{shard}}"}),
		graph("Removals a minute", count,
			query{sum(perMinute(series("cluster_autoscaler_scaled_down_nodes_total")), "reason"), "{{reason}}"},
			query{sum(perMinute(series("shardscaler_failed_removals_total"))), "failed"}),
		graph("Evacuations", count, query{highest(series("shardscaler_evacuation_nodes"), "shard", "state"), "{{shard}} {{state}}"}),
	)
	// Real and relative prices have different units, so every query keeps them apart.
	priced := func(metric, legend string) query {
		return query{highest(series(metric), "prices"), legend + " ({{prices}})"}
	}
	b.row("Cost",
		graph("Hourly bill", count, priced("shardscaler_hourly_bill", "bill"),
			priced("shardscaler_hourly_bill_lower_bound", "lower bound"), priced("shardscaler_hourly_bill_idle", "idle")),
		graph("Hourly bill of the ten dearest groups", count,
			query{"topk by (prices) (10, " + highest(series("shardscaler_group_hourly_bill"), "node_group", "prices") + ")", "{{node_group}} ({{prices}})"}),
		graph("Hourly savings", count,
			priced("shardscaler_hourly_savings_proposed", "proposed"), priced("shardscaler_hourly_savings_in_flight", "in flight"),
			query{sum(inLastHour(series("shardscaler_hourly_savings_total")), "prices") + " and on (prices) " + series("shardscaler_hourly_bill"),
				"made in the last hour ({{prices}})"}),
		graph("Replacements in the last hour", count,
			query{sum(inLastHour(series("shardscaler_replacements_started_total"))), "started"},
			query{sum(inLastHour(series("shardscaler_replacements_completed_total"))), "completed"},
			query{sum(inLastHour(series("shardscaler_replacements_abandoned_total")), "reason"), "abandoned: {{reason}}"}),
	)
	const loop = "{{pod}} {{planner}}"
	b.row("Loops",
		graph("Pass, 95th percentile", seconds, query{quantile(0.95, rate(series("shardscaler_pass_duration_seconds_bucket")), "pod", "planner"), loop}),
		graph("Plan, 95th percentile", seconds, query{quantile(0.95, rate(series("shardscaler_plan_duration_seconds_bucket")), "pod", "planner"), loop}),
		graph("Conflicts a minute", count, query{sum(perMinute(series("shardscaler_conflicts_total")), "pod", "planner"), loop}),
	)
	b.row("Processes",
		graph("Errors a minute", count, query{sum(perMinute(series("cluster_autoscaler_errors_total")), "type"), "{{type}}"}),
		graph("Live heap", size, query{series("go_gc_heap_live_bytes"), "{{pod}}"}),
		graph("Goroutines", count, query{series("go_goroutines"), "{{pod}}"}),
	)
	return b
}
