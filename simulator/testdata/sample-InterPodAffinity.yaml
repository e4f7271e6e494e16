# A sample of the scheduler's verdicts.
namespaces:
- metadata:
    name: one
nodes:
- metadata:
    labels:
      rack: ""
      topology.kubernetes.io/zone: c
    name: n0
  status:
    allocatable:
      pods: "110"
- metadata:
    labels:
      topology.kubernetes.io/zone: c
    name: n1
  status:
    allocatable:
      pods: "110"
- metadata:
    labels:
      rack: r2
      topology.kubernetes.io/zone: a
    name: n2
  status:
    allocatable:
      pods: "110"
pods:
- metadata:
    name: p0
    namespace: one
    uid: p0
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector: {}
          topologyKey: topology.kubernetes.io/zone
    containers:
    - image: app
      name: c1
    nodeName: n1
- metadata:
    name: p3
    namespace: one
    uid: p3
  spec:
    containers:
    - image: app
      name: c1
    topologySpreadConstraints:
    - maxSkew: 2
      topologyKey: rack
      whenUnsatisfiable: DoNotSchedule
- metadata:
    name: p4
    namespace: one
    uid: p4
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector: {}
          topologyKey: topology.kubernetes.io/zone
    containers:
    - image: app
      name: c1
- metadata:
    name: p5
    namespace: one
    uid: p5
  spec:
    containers:
    - image: app
      name: c1
    topologySpreadConstraints:
    - labelSelector: {}
      maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
steps:
- do: ask
  pod: p3
  verdicts:
    n0: InterPodAffinity
    n1: PodTopologySpread
    n2: fits
- do: mark
- do: ask
  pod: p4
  verdicts:
    n0: InterPodAffinity
    n1: InterPodAffinity
    n2: fits
- do: place
  node: n2
  pod: p4
- do: ask
  pod: p3
  verdicts:
    n0: InterPodAffinity
    n1: PodTopologySpread
    n2: InterPodAffinity
- do: rollback
- do: ask
  pod: p3
  verdicts:
    n0: InterPodAffinity
    n1: PodTopologySpread
    n2: fits
- do: mark
- do: nominate
  node: n1
  pod: p4
- do: ask
  pod: p5
  verdicts:
    n0: InterPodAffinity
    n1: PodTopologySpread
    n2: fits
