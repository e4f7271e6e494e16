# A sample of the scheduler's verdicts.
deviceClasses:
- metadata:
    name: any
  spec:
    extendedResourceName: example.com/accelerator
namespaces:
- metadata:
    name: one
nodes:
- metadata:
    name: n0
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n1
  status:
    allocatable:
      pods: "2"
- metadata:
    name: n2
  spec:
    taints:
    - effect: NoExecute
      key: team
- metadata:
    name: n3
  spec:
    unschedulable: true
  status:
    allocatable:
      pods: "4"
- metadata:
    name: n4
  spec:
    taints:
    - effect: NoExecute
      key: node.kubernetes.io/network-unavailable
pods:
- metadata:
    name: p0
    namespace: one
    uid: p0
  spec:
    containers:
    - image: app
      name: c1
    priority: 10
    tolerations:
    - effect: NoSchedule
      operator: Exists
- metadata:
    name: p1
    namespace: one
    uid: p1
  spec:
    containers:
    - image: app
      name: c1
      resources:
        limits:
          example.com/accelerator: "2"
        requests:
          example.com/accelerator: "2"
- metadata:
    name: p2
    namespace: one
    uid: p2
  spec:
    containers:
    - image: app
      name: c1
    priority: 10
    resourceClaims:
    - name: gpu
      resourceClaimName: p2-gpu
    tolerations:
    - effect: NoSchedule
      operator: Exists
resourceClaims:
- metadata:
    name: p2-gpu
    namespace: one
  spec:
    devices:
      requests:
      - exactly:
          allocationMode: ExactCount
          count: 2
          deviceClassName: any
        name: main
resourceSlices:
- metadata:
    name: n0
  spec:
    devices:
    - name: d0
    - name: d1
    driver: gpu.example.com
    nodeName: n0
    pool:
      name: n0
      resourceSliceCount: 1
- metadata:
    name: n1
  spec:
    devices:
    - name: d0
    - name: d1
    driver: gpu.example.com
    nodeName: n1
    pool:
      name: n1
      resourceSliceCount: 1
- metadata:
    name: n3
  spec:
    devices:
    - name: d0
    - name: d1
    driver: gpu.example.com
    nodeName: n3
    pool:
      name: n3
      resourceSliceCount: 1
steps:
- do: nominate
  node: n0
  pod: p2
- do: nominate
  node: n3
  pod: p2
- do: nominate
  node: n3
  pod: p2
- do: ask
  pod: p0
  verdicts:
    n0: fits
    n1: fits
    n2: TaintToleration
    n3: fits
    n4: TaintToleration
- do: place
  node: n0
  pod: p0
- do: ask
  pod: p2
  verdicts:
    n0: fits
    n1: fits
    n2: TaintToleration
    n3: fits
    n4: TaintToleration
- do: place
  node: n0
  pod: p2
- do: ask
  pod: p1
  verdicts:
    n0: DynamicResources
    n1: fits
    n2: TaintToleration
    n3: NodeUnschedulable
    n4: TaintToleration
- do: place
  node: n1
  pod: p1
- do: mark
- do: rollback
