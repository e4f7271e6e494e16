# A cluster that Cluster Autoscaler has nothing to remove from, cut short: see docs/guide/cost.md.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: node-1, uid: node-1, labels: {eks.amazonaws.com/nodegroup: general, node.kubernetes.io/instance-type: m6i.2xlarge}}
  status:
    capacity: {cpu: "8", memory: 32Gi, pods: "58"}
    allocatable: {cpu: 7900m, memory: 31Gi, pods: "58"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata: {name: node-2, uid: node-2, labels: {eks.amazonaws.com/nodegroup: general, node.kubernetes.io/instance-type: m6i.2xlarge}}
  status:
    capacity: {cpu: "8", memory: 32Gi, pods: "58"}
    allocatable: {cpu: 7900m, memory: 31Gi, pods: "58"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata: {name: node-3, uid: node-3, labels: {eks.amazonaws.com/nodegroup: general, node.kubernetes.io/instance-type: m6i.2xlarge}}
  status:
    capacity: {cpu: "8", memory: 32Gi, pods: "58"}
    allocatable: {cpu: 7900m, memory: 31Gi, pods: "58"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata: {name: node-4, uid: node-4, labels: {eks.amazonaws.com/nodegroup: general, node.kubernetes.io/instance-type: m6i.2xlarge}}
  status:
    capacity: {cpu: "8", memory: 32Gi, pods: "58"}
    allocatable: {cpu: 7900m, memory: 31Gi, pods: "58"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata: {name: node-5, uid: node-5, labels: {eks.amazonaws.com/nodegroup: compute, node.kubernetes.io/instance-type: c6i.xlarge}}
  status:
    capacity: {cpu: "4", memory: 8Gi, pods: "58"}
    allocatable: {cpu: 3900m, memory: 7Gi, pods: "58"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata: {name: node-6, uid: node-6, labels: {eks.amazonaws.com/nodegroup: memory, node.kubernetes.io/instance-type: r6i.xlarge}}
  status:
    capacity: {cpu: "4", memory: 32Gi, pods: "58"}
    allocatable: {cpu: 3900m, memory: 31Gi, pods: "58"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Pod
  metadata:
    namespace: shop
    name: api-1
    uid: api-1
    ownerReferences: &api-owner [{apiVersion: apps/v1, kind: ReplicaSet, name: api, uid: api, controller: true}]
  spec: {nodeName: node-1, containers: &api [{name: api, resources: {requests: {cpu: 1800m, memory: 2Gi}}}]}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: api-2, uid: api-2, ownerReferences: *api-owner}, spec: {nodeName: node-1, containers: *api}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: api-3, uid: api-3, ownerReferences: *api-owner}, spec: {nodeName: node-1, containers: *api}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: api-4, uid: api-4, ownerReferences: *api-owner}, spec: {nodeName: node-2, containers: *api}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: api-5, uid: api-5, ownerReferences: *api-owner}, spec: {nodeName: node-2, containers: *api}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: api-6, uid: api-6, ownerReferences: *api-owner}, spec: {nodeName: node-2, containers: *api}}
- apiVersion: v1
  kind: Pod
  metadata:
    namespace: shop
    name: cache-1
    uid: cache-1
    ownerReferences: &cache-owner [{apiVersion: apps/v1, kind: ReplicaSet, name: cache, uid: cache, controller: true}]
  spec: {nodeName: node-3, containers: &cache [{name: cache, resources: {requests: {cpu: 500m, memory: 9Gi}}}]}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: cache-2, uid: cache-2, ownerReferences: *cache-owner}, spec: {nodeName: node-3, containers: *cache}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: api-7, uid: api-7, ownerReferences: *api-owner}, spec: {nodeName: node-3, containers: *api}}
- apiVersion: v1
  kind: Pod
  metadata:
    namespace: shop
    name: report-1
    uid: report-1
    ownerReferences: &report-owner [{apiVersion: apps/v1, kind: ReplicaSet, name: report, uid: report, controller: true}]
    annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
  spec: {nodeName: node-4, containers: &report [{name: report, resources: {requests: {cpu: "1", memory: 2Gi}}}]}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: api-8, uid: api-8, ownerReferences: *api-owner}, spec: {nodeName: node-5, containers: *api}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: api-9, uid: api-9, ownerReferences: *api-owner}, spec: {nodeName: node-5, containers: *api}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: cache-3, uid: cache-3, ownerReferences: *cache-owner}, spec: {nodeName: node-6, containers: *cache}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: cache-4, uid: cache-4, ownerReferences: *cache-owner}, spec: {nodeName: node-6, containers: *cache}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: cache-5, uid: cache-5, ownerReferences: *cache-owner}, spec: {nodeName: node-6, containers: *cache}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: shop, name: api, uid: api}, spec: {replicas: 9}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: shop, name: cache, uid: cache}, spec: {replicas: 5}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: shop, name: report, uid: report}, spec: {replicas: 1}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: shop, name: all, uid: all}, spec: {selector: {}}, status: {disruptionsAllowed: 1}}
