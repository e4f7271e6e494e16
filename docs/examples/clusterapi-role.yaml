# The least that shardscaler needs in a Cluster API management cluster, in the namespace of its
# Cluster. Without clusterapi:namespace= in --node-group-auto-discovery, make it a ClusterRole.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shardscaler
rules:
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinesets, machinepools]
  verbs: [get, list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments/scale, machinesets/scale, machinepools/scale]
  verbs: [patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [list, watch, update]
# Only for groups that grow from zero without capacity annotations.
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: ["*"]
  verbs: [get]
