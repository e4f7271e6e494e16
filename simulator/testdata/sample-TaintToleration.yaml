# A sample of the scheduler's verdicts.
namespaces:
- metadata:
    name: one
- metadata:
    name: two
nodes:
- metadata:
    name: n0
  spec:
    taints:
    - effect: NoSchedule
      key: level
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n1
  spec:
    taints:
    - effect: NoExecute
      key: node.kubernetes.io/network-unavailable
- metadata:
    name: n2
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n3
- metadata:
    name: n4
  spec:
    unschedulable: true
pods:
- metadata:
    name: p0
    namespace: one
    uid: p0
  spec:
    containers:
    - image: app
      name: c1
    tolerations:
    - key: level
- metadata:
    name: p1
    namespace: two
    uid: p1
  spec:
    containers:
    - image: app
      name: c1
- metadata:
    name: p2
    namespace: one
    uid: p2
  spec:
    containers:
    - image: app
      name: c1
    tolerations:
    - key: level
steps:
- do: close
  node: n3
- do: ask
  pod: p0
  verdicts:
    n0: fits
    n1: TaintToleration
    n2: fits
    n4: NodeUnschedulable
- do: ask
  pod: p1
  verdicts:
    n0: TaintToleration
    n1: TaintToleration
    n2: fits
    n4: NodeUnschedulable
- do: place
  node: n2
  pod: p1
- do: ask
  pod: p0
  verdicts:
    n0: fits
    n1: TaintToleration
    n2: fits
    n4: NodeUnschedulable
- do: place
  node: n0
  pod: p0
- do: ask
  pod: p2
  verdicts:
    n0: fits
    n1: TaintToleration
    n2: fits
    n4: NodeUnschedulable
- do: place
  node: n0
  pod: p2
