replicaCount: 1
config:
  headroom: []
extraArgs: {scale-down-enabled: false, max-bulk-soft-taint-count: 0}
