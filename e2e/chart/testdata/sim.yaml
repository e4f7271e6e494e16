provider: sim
sim:
  groups:
  - &group
    name: blue
    max: 10
    cpu: 4
    memory: 16Gi
    labels: {pool: web}
    taints: [{key: simulated, effect: NoSchedule}]
    # A purchase stays in flight until the test lifts this taint.
    faults: {startupTaint: startup-taint.cluster-autoscaler.kubernetes.io/held, startupTime: 1h}
  - {<<: *group, name: green}
config:
  shards:
    green: {mode: down-only}
  groups:
  - {match: blue, shard: blue}
  - {match: green, shard: green}
  headroom:
  - name: images
    nodeSelector: {pool: web}
    tolerations: [{key: simulated, operator: Exists}]
    pod: {cpu: 1m}
    count: 0
    prePull: ["registry.example.com/web:1"]
expanderPriorities:
  10: [".*"]
extraArgs:
  expander: priority
  scan-interval: 500ms
  scale-down-delay-after-add: 0s
  node-delete-delay-after-taint: 500ms
  node-deletion-delay-timeout: 1h
  max-drain-parallelism: 10
