# A sample of the scheduler's verdicts.
namespaces:
- metadata:
    name: one
nodes:
- metadata:
    name: n0
  status:
    allocatable:
      pods: "2"
- metadata:
    name: n1
  status:
    allocatable:
      pods: "2"
- metadata:
    name: n2
  status:
    allocatable:
      pods: "4"
- metadata:
    name: n3
  status:
    allocatable:
      pods: "4"
pods:
- metadata:
    name: p0
    namespace: one
    uid: p0
  spec:
    containers:
    - image: app
      name: c1
    nodeName: n0
- metadata:
    name: p2
    namespace: one
    uid: p2
  spec:
    containers:
    - image: app
      name: c1
- metadata:
    name: p3
    namespace: one
    uid: p3
  spec:
    containers:
    - image: app
      name: c1
steps:
- do: ask
  pod: p2
  verdicts:
    n0: fits
    n1: fits
    n2: fits
    n3: fits
- do: mark
- do: ask
  pod: p2
  verdicts:
    n0: fits
    n1: fits
    n2: fits
    n3: fits
- do: place
  node: n0
  pod: p2
- do: ask
  pod: p3
  verdicts:
    n0: NodeResourcesFit
    n1: fits
    n2: fits
    n3: fits
- do: place
  node: n1
  pod: p3
- do: mark
