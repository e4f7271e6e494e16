package main

func shard() *board {
	b := newBoard(shardUID, "shardscaler / Shard")
	b.variable("shard", series(heldSince))
	byGroup := func(metric string) query { return query{highest(inShard(metric), "node_group"), "{{node_group}}"} }
	b.row("Now",
		name("Holder", query{inShard(heldSince), "{{pod}}"}),
		name("Mode", query{highest(inShard("shardscaler_shard_groups"), "mode"), "{{mode}}"}),
		number("Held for", query{expr: "time() - " + highest(inShard(heldSince))}).Unit(seconds),
		number("Handovers in this range", query{expr: handovers(inShard(heldSince))}),
	)
	b.row("Groups",
		graph("Holders", count, query{"count by (pod) (" + inShard(heldSince) + ")", "{{pod}}"}),
		graph("Wanted nodes", count, byGroup("shardscaler_group_wanted_nodes")),
		graph("Backed off", count, byGroup("shardscaler_group_backed_off")),
	)
	reaction := rate(inShard("shardscaler_shard_pod_to_request_seconds_bucket"))
	b.row("Scale-up",
		graph("Pending pod to request", seconds, query{quantile(0.5, reaction), "median"}, query{quantile(0.95, reaction), "95th percentile"}),
		graph("Purchases a minute", count,
			query{sum(perMinute(inShard("shardscaler_shard_added_nodes_total"))), "nodes added"},
			query{sum(perMinute(inShard("shardscaler_shard_failed_purchases_total")), "reason"), "failed: {{reason}}"}),
		graph("Upcoming nodes", count, byGroup("shardscaler_group_upcoming_nodes")),
		graph("Oldest open order", seconds, byGroup("shardscaler_group_order_age_seconds")),
	)
	b.row("Scale-down",
		graph("Unneeded nodes", count, byGroup("shardscaler_group_unneeded_nodes")),
		graph("Drains under way", count, query{highest(inShard("shardscaler_shard_drains"), "phase"), "{{phase}}"}),
		graph("Removals a minute", count, query{sum(perMinute(inShard("shardscaler_shard_removed_nodes_total")), "reason"), "{{reason}}"}),
	)
	b.row("Evacuation",
		graph("Nodes to evacuate", count, query{highest(inShard("shardscaler_evacuation_nodes"), "state"), "{{state}}"}),
		graph("Time left", seconds, query{timeLeft(inShard("shardscaler_evacuation_forecast_timestamp_seconds")), "forecast"}),
	)
	loop := func(histogram string) query {
		return query{quantile(0.95, ofHolder(rate(series(histogram+"_bucket"))), "planner"), "{{planner}}"}
	}
	b.row("The holder's loops, which serve its other shards too",
		graph("Pass, 95th percentile", seconds, loop("shardscaler_pass_duration_seconds")),
		graph("Plan, 95th percentile", seconds, loop("shardscaler_plan_duration_seconds")),
		graph("Conflicts a minute", count, query{sum(ofHolder(perMinute(series("shardscaler_conflicts_total"))), "planner"), "{{planner}}"}),
	)
	return b
}
