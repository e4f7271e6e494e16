# A full live configuration. Every section is optional. To check it, and to apply it
# in the replicas' --namespace, which with the chart is the release's:
#   shardscaler validate config.yaml
#   kubectl -n shardscaler create configmap shardscaler-config --from-file=config.yaml \
#     --dry-run=client -o yaml | kubectl apply -f -

shards:
  blue:
    mode: down-only
  green:
    mode: up-only
    replica: 1 # shardscaler-1 holds this shard while it lives

groups: # Where several rules match a group, the later one wins.
- match: "*-blue"
  shard: blue
- match: "*-green"
  shard: green
- match: "*small-*"
  ignoreDaemonSetsUtilization: true
  ignoreMirrorPodsUtilization: true
  scaleDownUtilizationThreshold: 0.6
  scaleDownUnneededTime: 2m
  scaleDownDelayAfterAdd: 1m
- match: MachineDeployment/training/*
  scaleDownGpuUtilizationThreshold: 25%
  scaleDownUnreadyTime: 1h
  maxNodeProvisionTime: 30m
  maxNodeStartupTime: 20m
  zeroOrMaxNodeScaling: true
- match: "*spot-*"
  hourlyPrice: 0.031
  consolidation: replace
  minSaving: 15%
  surge: true

prices: # For an hour, by the label node.kubernetes.io/instance-type.
  m6i.large: 0.096
  m6i.xlarge: 0.192

disruptionBudgets: # The strictest that applies wins.
- name: gently
  nodes: 10%
- name: office-hours
  match: "prod-*"
  reasons: [underutilized, cheaper, expired, outdated]
  nodes: 0
  windows:
  - {cron: "0 8 * * mon-fri", duration: 10h, timeZone: Europe/Berlin}

headroom:
- name: always
  nodeSelector: {pool: user}
  pod: {cpu: 1, memory: 1Gi}
  freePercent: 20
- name: classroom
  nodeSelector: {pool: gpu}
  tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  pod: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
  count: 30
  windows:
  - {cron: "45 8 * * 1-5", duration: 2h, timeZone: America/Los_Angeles}
  prePull: ["registry.example.com/course/notebook:2.1"]
  imagePullSecrets: [course-registry]
