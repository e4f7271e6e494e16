# docs/guide/deploying.md explains these values.

# aws, clusterapi, externalgrpc, mcm or sim. Each has a section below.
# "none" runs nothing: it admits replicas that run in another cluster.
provider: ""

# Unset, a new release has 3 replicas and an upgrade keeps the size that it finds.
replicaCount: null

# How many shards unpinned groups hash to.
shardCount: 16

# The live configuration, as in docs/reference/configuration.md. A change restarts nothing.
# While it is empty, the ConfigMap shardscaler-config in the release's namespace is yours to manage.
config: {}
#   shards:
#     blue: {mode: down-only}
#   groups:
#   - {match: "*-blue", shard: blue}
#   prices:
#     m6i.large: 0.096
#   disruptionBudgets:
#   - {name: gently, nodes: 10%}
#   headroom:
#   - {name: users, nodeSelector: {pool: user}, pod: {cpu: 1, memory: 1Gi}, freePercent: 20}

# For the priority expander, and live too: each priority has a list of regular expressions.
# Name it in extraArgs too. A ConfigMap in Cluster Autoscaler's namespace is not read.
expanderPriorities: {}

# For the gRPC expander. Name it in extraArgs too, as in expander: grpc,least-waste.
grpcExpander:
  # The server's host:port.
  url: ""
  # A Secret whose key ca.crt has the certificates that the server is verified with.
  caSecret: ""

statusPage:
  # The page has no login and names pods of every namespace, so it is served to loopback only, as for
  # kubectl port-forward. True serves it to whoever reaches the metrics port.
  expose: false

# More flags of flags.yaml, without their dashes. A list repeats the flag, and so do name_1 and name_2.
extraArgs: {}
#   expander: priority,least-waste
#   startup-taint: [example.com/booting, example.com/driver]

# The replicas stand by while a Cluster Autoscaler holds its Lease in any namespace. They read it
# in this one even if your own roles do not let them search. Empty is the release's namespace.
clusterAutoscalerNamespace: kube-system

# Set these if the cluster to scale is not the one that the replicas run in.
workloadCluster:
  # A Secret with the key "kubeconfig".
  kubeconfigSecret: ""
  # Where the chart is installed in that cluster, with provider "none".
  namespace: shardscaler

aws:
  region: ""
  # Finds the groups that have all of these tags, each "key" or "key=value".
  discoveryTags: []
  # Groups by name: {name, min, max}.
  groups: []

clusterapi:
  # These narrow the search for groups. A namespace narrows the permissions too.
  namespace: ""
  clusterName: ""
  labels: {}
  # A Secret with the key "kubeconfig", if the replicas do not run in the management cluster.
  kubeconfigSecret: ""
  # The API groups of the machine templates.
  infrastructureGroups: [infrastructure.cluster.x-k8s.io]

externalgrpc:
  address: ""
  timeout: 5s
  # A Secret with tls.crt, tls.key and ca.crt. Without one, the connection is plaintext.
  tlsSecret: ""

mcm:
  # Where the MachineDeployments are. Empty is the release's namespace.
  namespace: ""
  # MachineDeployments by name: {name, min, max}.
  groups: []

sim:
  # As in docs/providers/sim.md.
  groups: []

image:
  repository: ghcr.io/shardscaler/shardscaler
  # Empty is the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  # True leaves extraArgs unchecked, for an image that has other flags than this chart's version.
  otherFlags: false
imagePullSecrets: []

rbac:
  create: true
  # Allows pre-pull DaemonSets although no rule in `config` asks for one, for a ConfigMap that you manage.
  prePull: false
  # Allows surge although neither `config` nor `extraArgs` asks for it, for a ConfigMap that you manage or a provider's option.
  surge: false
serviceAccount:
  create: true
  name: ""
  annotations: {}

# Every replica watches the whole cluster, so more replicas do not need less memory each.
resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# A replica waits for its provider calls before it ends. Keep this above --settle-time.
terminationGracePeriodSeconds: 90

priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# One without a labelSelector gets the replicas'.
topologySpreadConstraints:
- {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podLabels: {}
podAnnotations: {}
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

# These two need the Prometheus Operator. The labels are for its selectors.
podMonitor:
  enabled: false
  labels: {}
  interval: 15s
prometheusRule:
  enabled: false
  labels: {}

# ConfigMaps for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}
