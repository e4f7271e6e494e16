# Prometheus rules for shardscaler. They need the target labels namespace, job and pod.
# A rule about a shard leaves out the pod and looks back a little, so that a handover does not restart its clock.
groups:
- name: shardscaler
  rules:
  - alert: ShardscalerShardWithoutHolder
    expr: max by (namespace, job, shard) (shardscaler_unheld_shard) == 1
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: Shard {{ $labels.shard }} has no holder.
      description: Its groups neither grow nor shrink. Look at its Lease, and at the replicas' logs.

  - alert: ShardscalerNoCoordinator
    expr: max by (namespace, job) (shardscaler_coordinator) == 0 or absent(shardscaler_coordinator)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica coordinates, or none can be scraped.
      description: Groups are not discovered, and nobody reports shards without a holder.

  - alert: ShardscalerProviderFailing
    expr: max by (namespace, job) (max_over_time(shardscaler_provider_failing[2m])) == 1
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The provider cannot list the node groups, or can read none.
      description: Its credentials may be revoked or expired, or its server down. The command shardscaler status gives its error.

  - alert: ShardscalerGroupUnreadable
    expr: >-
      max by (namespace, job, shard, node_group) (max_over_time(shardscaler_group_unreadable[2m])) == 1
      unless on (namespace, job) max_over_time(shardscaler_provider_failing[5m]) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Group {{ $labels.node_group }} cannot be read from the provider.
      description: It neither grows nor shrinks. The fault may be the group's or its holder's. The command shardscaler status gives the error.

  - alert: ShardscalerLoopStalled
    expr: time() - max by (namespace, job, pod, planner) (shardscaler_last_success_timestamp_seconds) > 300
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: The {{ $labels.planner }} loop of {{ $labels.pod }} has stalled.
      description: No pass has succeeded for over 5 minutes. The replica's log says why.

  - alert: ShardscalerOrderOverdue
    expr: max by (namespace, job, shard, node_group) (max_over_time(shardscaler_group_order_age_seconds[2m])) > 600
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: Group {{ $labels.node_group }} has waited over 10 minutes for a node.
      description: Its machines are not made, do not register, or do not become ready.

  - alert: ShardscalerOrdersNotStarted
    expr: sum by (namespace, job) (increase(shardscaler_cancelled_nodes_total[5m])) > 0
    for: 6m
    labels: {severity: warning}
    annotations:
      summary: Orders keep being cancelled because no holder starts them.
      description: A holder is stuck, or its provider does not answer. The coordinator's log names the groups.

  - alert: ShardscalerEvacuationBlocked
    expr: max by (namespace, job, shard) (max_over_time(shardscaler_evacuation_nodes{state="blocked"}[2m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The evacuation of shard {{ $labels.shard }} is blocked.
      description: "{{ $value }} of its nodes cannot go. The EvacuationBlocked events say why."

  - alert: ShardscalerConfigInvalid
    expr: min by (namespace, job) (shardscaler_config_valid) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: ConfigMap shardscaler-config has an invalid edit.
      description: The last valid version stays in force. The ConfigInvalid event names the mistake.

  - alert: ShardscalerStandingBy
    expr: max by (namespace, job) (shardscaler_standby) == 1
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: shardscaler does not act, because a Cluster Autoscaler may be running.
      description: This is expected only during a migration. The StandingBy event gives the reason.

  - alert: ShardscalerSettingProblem
    expr: max by (namespace, job, reason) (max_over_time(shardscaler_setting_problems{reason!="ConfigInvalid"}[2m])) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: A setting has the problem {{ $labels.reason }}.
      description: It does nothing, or it is a pause that is still on. The command shardscaler status names it.
