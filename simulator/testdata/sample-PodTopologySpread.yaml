# A sample of the scheduler's verdicts.
namespaces:
- metadata:
    name: one
- metadata:
    name: two
nodes:
- metadata:
    name: n0
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n1
- metadata:
    labels:
      kubernetes.io/hostname: n2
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
- metadata:
    name: p2
    namespace: one
    uid: p2
  spec:
    containers:
    - image: app
      name: c1
    topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: DoNotSchedule
- metadata:
    name: p3
    namespace: two
    uid: p3
  spec:
    containers:
    - image: app
      name: c1
    priority: 10
- metadata:
    name: p5
    namespace: two
    uid: p5
  spec:
    containers:
    - image: app
      name: c1
    priority: 10
steps:
- do: close
  node: n1
- do: ask
  pod: p5
  verdicts:
    n0: fits
    n2: fits
- do: ask
  pod: p3
  verdicts:
    n0: fits
    n2: fits
- do: place
  node: n0
  pod: p3
- do: ask
  pod: p5
  verdicts:
    n0: fits
    n2: fits
- do: place
  node: n0
  pod: p5
- do: ask
  pod: p0
  verdicts:
    n0: fits
    n2: fits
- do: place
  node: n0
  pod: p0
- do: ask
  pod: p1
  verdicts:
    n0: fits
    n2: fits
- do: place
  node: n0
  pod: p1
- do: ask
  pod: p2
  verdicts:
    n0: PodTopologySpread
    n2: fits
- do: place
  node: n2
  pod: p2
