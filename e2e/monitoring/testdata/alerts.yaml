rule_files: [../../../charts/shardscaler/alerts/rules.yaml]
evaluation_interval: 1m

tests:
- name: a healthy fleet, with a migration, a failover, a slow boot, one cancelled order, a typo and a budget that soon yields
  interval: 1m
  input_series:
  - series: 'shardscaler_coordinator{namespace="ns",job="j",pod="a"}'
    values: 1x9 stale
  - series: 'shardscaler_coordinator{namespace="ns",job="j",pod="b"}'
    values: 0x10 1x29
  - series: 'shardscaler_unheld_shard{namespace="ns",job="j",pod="b",shard="blue"}'
    values: _x11 1 stale
  - series: 'shardscaler_last_success_timestamp_seconds{namespace="ns",job="j",pod="b",planner="scaleUp"}'
    values: 0+60x40
  - series: 'shardscaler_group_order_age_seconds{namespace="ns",job="j",pod="b",shard="blue",node_group="g"}'
    values: 0+60x9 0x30
  - series: 'shardscaler_cancelled_nodes_total{namespace="ns",job="j",pod="b"}'
    values: 0x14 3x25
  - series: 'shardscaler_config_valid{namespace="ns",job="j",pod="b"}'
    values: 1x9 0x2 1x27
  - series: 'shardscaler_evacuation_nodes{namespace="ns",job="j",pod="b",shard="blue",state="blocked"}'
    values: 0x9 2x4 0x25
  - series: 'shardscaler_evacuation_nodes{namespace="ns",job="j",pod="b",shard="blue",state="left"}'
    values: 5x40
  - series: 'shardscaler_standby{namespace="ns",job="j",pod="b"}'
    values: 1x5 0x34
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertstate="firing"}[40m])
    eval_time: 40m
    exp_samples: []
  - expr: count(count by (alertname) (count_over_time(ALERTS{alertstate="pending"}[40m])))
    eval_time: 40m
    exp_samples: [{labels: '{}', value: 6}]

- name: a shard that nobody takes
  interval: 1m
  input_series:
  - series: 'shardscaler_unheld_shard{namespace="ns",job="j",pod="a",shard="blue"}'
    values: 1x5
  alert_rule_test:
  - {eval_time: 1m, alertname: ShardscalerShardWithoutHolder}
  - eval_time: 2m
    alertname: ShardscalerShardWithoutHolder
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, shard: blue, severity: critical}
      exp_annotations:
        summary: Shard blue has no holder.
        description: Its groups neither grow nor shrink. Look at its Lease, and at the replicas' logs.

- name: replicas without a coordinator
  interval: 1m
  input_series:
  - series: 'shardscaler_coordinator{namespace="ns",job="j",pod="a"}'
    values: 0x10
  alert_rule_test:
  - eval_time: 5m
    alertname: ShardscalerNoCoordinator
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, severity: critical}
      exp_annotations:
        summary: No replica coordinates, or none can be scraped.
        description: Groups are not discovered, and nobody reports shards without a holder.

- name: no replica at all
  interval: 1m
  input_series:
  - series: 'shardscaler_coordinator{namespace="ns",job="j",pod="a"}'
    values: 1 stale
  alert_rule_test:
  - eval_time: 6m
    alertname: ShardscalerNoCoordinator
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No replica coordinates, or none can be scraped.
        description: Groups are not discovered, and nobody reports shards without a holder.

- name: one of two loops stalls
  interval: 1m
  input_series:
  - series: 'shardscaler_last_success_timestamp_seconds{namespace="ns",job="j",pod="a",planner="scaleUp"}'
    values: 0+60x10
  - series: 'shardscaler_last_success_timestamp_seconds{namespace="ns",job="j",pod="a",planner="scaleDown"}'
    values: 0x10
  alert_rule_test:
  - {eval_time: 5m, alertname: ShardscalerLoopStalled}
  - eval_time: 7m
    alertname: ShardscalerLoopStalled
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, pod: a, planner: scaleDown, severity: warning}
      exp_annotations:
        summary: The scaleDown loop of a has stalled.
        description: No pass has succeeded for over 5 minutes. The replica's log says why.

- name: a node that does not come
  interval: 1m
  input_series:
  - series: 'shardscaler_group_order_age_seconds{namespace="ns",job="j",pod="a",shard="blue",node_group="g"}'
    values: 0+60x15
  alert_rule_test:
  - {eval_time: 12m, alertname: ShardscalerOrderOverdue}
  - eval_time: 13m
    alertname: ShardscalerOrderOverdue
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, shard: blue, node_group: g, severity: warning}
      exp_annotations:
        summary: Group g has waited over 10 minutes for a node.
        description: Its machines are not made, do not register, or do not become ready.

- name: orders that nobody starts
  interval: 1m
  input_series:
  - series: 'shardscaler_cancelled_nodes_total{namespace="ns",job="j",pod="a"}'
    values: 0+2x10
  alert_rule_test:
  - eval_time: 7m
    alertname: ShardscalerOrdersNotStarted
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, severity: warning}
      exp_annotations:
        summary: Orders keep being cancelled because no holder starts them.
        description: A holder is stuck, or its provider does not answer. The coordinator's log names the groups.

- name: an evacuation that stays blocked through a handover
  interval: 1m
  input_series:
  - series: 'shardscaler_evacuation_nodes{namespace="ns",job="j",pod="a",shard="blue",state="blocked"}'
    values: 2x7 stale
  - series: 'shardscaler_evacuation_nodes{namespace="ns",job="j",pod="b",shard="blue",state="blocked"}'
    values: _x9 2x10
  alert_rule_test:
  - {eval_time: 14m, alertname: ShardscalerEvacuationBlocked}
  - eval_time: 15m
    alertname: ShardscalerEvacuationBlocked
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, shard: blue, severity: warning}
      exp_annotations:
        summary: The evacuation of shard blue is blocked.
        description: 2 of its nodes cannot go. The EvacuationBlocked events say why.

- name: an invalid edit that is left in place
  interval: 1m
  input_series:
  - series: 'shardscaler_config_valid{namespace="ns",job="j",pod="a"}'
    values: 0x10
  - series: 'shardscaler_config_valid{namespace="ns",job="j",pod="b"}'
    values: 0x10
  alert_rule_test:
  - {eval_time: 4m, alertname: ShardscalerConfigInvalid}
  - eval_time: 5m
    alertname: ShardscalerConfigInvalid
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, severity: warning}
      exp_annotations:
        summary: ConfigMap shardscaler-config has an invalid edit.
        description: The last valid version stays in force. The ConfigInvalid event names the mistake.

- name: a Cluster Autoscaler that was left running
  interval: 1m
  input_series:
  - series: 'shardscaler_standby{namespace="ns",job="j",pod="a"}'
    values: 1x35
  alert_rule_test:
  - {eval_time: 29m, alertname: ShardscalerStandingBy}
  - eval_time: 30m
    alertname: ShardscalerStandingBy
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, severity: warning}
      exp_annotations:
        summary: shardscaler does not act, because a Cluster Autoscaler may be running.
        description: This is expected only during a migration. The StandingBy event gives the reason.

- name: a dead provider, through a change of coordinator, with no alert for each group
  interval: 1m
  input_series:
  - series: 'shardscaler_provider_failing{namespace="ns",job="j",pod="a"}'
    values: 1x2 stale
  - series: 'shardscaler_provider_failing{namespace="ns",job="j",pod="b"}'
    values: _x4 1x16
  - series: 'shardscaler_group_unreadable{namespace="ns",job="j",pod="a",shard="blue",node_group="g"}'
    values: 1x20
  alert_rule_test:
  - {eval_time: 4m, alertname: ShardscalerProviderFailing}
  - eval_time: 5m
    alertname: ShardscalerProviderFailing
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, severity: critical}
      exp_annotations:
        summary: The provider cannot list the node groups, or can read none.
        description: Its credentials may be revoked or expired, or its server down. The command shardscaler status gives its error.
  - {eval_time: 20m, alertname: ShardscalerGroupUnreadable}

- name: one group that cannot be read, after a short outage of the provider
  interval: 1m
  input_series:
  - series: 'shardscaler_provider_failing{namespace="ns",job="j",pod="a"}'
    values: 1x1 0x28
  - series: 'shardscaler_group_unreadable{namespace="ns",job="j",pod="a",shard="blue",node_group="g"}'
    values: 1x30
  alert_rule_test:
  - {eval_time: 5m, alertname: ShardscalerProviderFailing}
  - {eval_time: 10m, alertname: ShardscalerGroupUnreadable}
  - eval_time: 20m
    alertname: ShardscalerGroupUnreadable
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, shard: blue, node_group: g, severity: warning}
      exp_annotations:
        summary: Group g cannot be read from the provider.
        description: It neither grows nor shrinks. The fault may be the group's or its holder's. The command shardscaler status gives the error.

- name: missing priorities, through a change of coordinator, beside an invalid edit that has its own alert
  interval: 1m
  input_series:
  - series: 'shardscaler_setting_problems{namespace="ns",job="j",pod="a",reason="PrioritiesMissing"}'
    values: 1x7 stale
  - series: 'shardscaler_setting_problems{namespace="ns",job="j",pod="b",reason="PrioritiesMissing"}'
    values: _x9 1x25
  - series: 'shardscaler_setting_problems{namespace="ns",job="j",pod="b",reason="ConfigInvalid"}'
    values: 1x35
  alert_rule_test:
  - {eval_time: 29m, alertname: ShardscalerSettingProblem}
  - eval_time: 30m
    alertname: ShardscalerSettingProblem
    exp_alerts:
    - exp_labels: {namespace: ns, job: j, reason: PrioritiesMissing, severity: warning}
      exp_annotations:
        summary: A setting has the problem PrioritiesMissing.
        description: It does nothing, or it is a pause that is still on. The command shardscaler status names it.
