# A sample of the scheduler's verdicts.
namespaces:
- metadata:
    name: one
- metadata:
    name: three
nodes:
- metadata:
    name: n0
  status:
    allocatable:
      memory: 2Gi
      pods: "4"
- metadata:
    labels:
      rack: r2
      topology.kubernetes.io/zone: b
    name: n1
  status:
    allocatable:
      memory: 4G
      pods: "110"
- metadata:
    name: n2
pods:
- metadata:
    name: p1
    namespace: three
    uid: p1
  spec:
    containers:
    - image: app
      name: c3
      resources:
        requests:
          memory: 2Gi
    topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
- metadata:
    name: p2
    namespace: one
    uid: p2
  spec:
    containers:
    - image: app
      name: c1
      resources:
        requests:
          memory: 2Gi
    topologySpreadConstraints:
    - maxSkew: 2
      topologyKey: rack
      whenUnsatisfiable: DoNotSchedule
- metadata:
    name: p3
    namespace: three
    uid: p3
  spec:
    containers:
    - image: app
      name: c3
      resources:
        requests:
          memory: 2Gi
    topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
- metadata:
    name: p4
    namespace: three
    uid: p4
  spec:
    containers:
    - image: app
      name: c3
      resources:
        requests:
          memory: 2Gi
    topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
steps:
- do: nominate
  node: n2
  pod: p1
- do: nominate
  node: n2
  pod: p4
- do: ask
  pod: p2
  verdicts:
    n0: PodTopologySpread
    n1: fits
    n2: NodeResourcesFit
- do: ask
  pod: p3
  verdicts:
    n0: PodTopologySpread
    n1: fits
    n2: NodeResourcesFit
- do: place
  node: n1
  pod: p3
- do: nominate
  node: n2
  pod: p1
- do: ask
  pod: p4
  verdicts:
    n0: PodTopologySpread
    n1: NodeResourcesFit
    n2: NodeResourcesFit
- do: mark
- do: ask
  pod: p1
  verdicts:
    n0: PodTopologySpread
    n1: NodeResourcesFit
    n2: NodeResourcesFit
- do: rollback
- do: ask
  pod: p2
  verdicts:
    n0: PodTopologySpread
    n1: NodeResourcesFit
    n2: NodeResourcesFit
