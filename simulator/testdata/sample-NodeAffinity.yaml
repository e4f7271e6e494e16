# A sample of the scheduler's verdicts.
namespaces:
- metadata:
    name: two
nodes:
- metadata:
    name: n0
- metadata:
    name: n1
- metadata:
    name: n2
- metadata:
    name: n3
- metadata:
    labels:
      kubernetes.io/hostname: n4
    name: n4
  status:
    allocatable:
      pods: "110"
pods:
- metadata:
    name: p2
    namespace: two
    uid: p2
  spec:
    containers:
    - image: app
      name: c1
    nodeName: n0
    nodeSelector:
      kubernetes.io/hostname: n4
- metadata:
    name: p6
    namespace: two
    uid: p6
  spec:
    containers:
    - image: app
      name: c1
    nodeSelector:
      kubernetes.io/hostname: n4
steps:
- do: unplace
  node: n0
  pod: p2
- do: ask
  pod: p2
  verdicts:
    n0: NodeAffinity
    n1: NodeAffinity
    n2: NodeAffinity
    n3: NodeAffinity
    n4: fits
- do: place
  node: n4
  pod: p2
- do: ask
  pod: p6
  verdicts:
    n0: NodeAffinity
    n1: NodeAffinity
    n2: NodeAffinity
    n3: NodeAffinity
    n4: fits
