# When this was found: p1 on n0: the simulator says "fits", and the scheduler "PodTopologySpread"
namespaces:
- metadata:
    name: one
nodes:
- metadata:
    labels:
      kubernetes.io/hostname: n0
    name: n0
  status:
    allocatable:
      pods: "110"
pods:
- metadata:
    name: p0
    namespace: one
    uid: p0
  spec:
    containers:
    - image: app
      name: c1
- metadata:
    name: p1
    namespace: one
    uid: p1
  spec:
    containers:
    - image: app
      name: c1
    topologySpreadConstraints:
    - labelSelector: {}
      maxSkew: 1
      minDomains: 3
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: DoNotSchedule
steps:
- do: nominate
  node: n0
  pod: p0
- do: ask
  pod: p1
  verdicts:
    n0: PodTopologySpread
