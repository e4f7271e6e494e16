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
      pods: "110"
- metadata:
    name: n1
- metadata:
    name: n2
  spec:
    unschedulable: true
  status:
    allocatable:
      pods: "110"
pods:
- metadata:
    name: p7
    namespace: three
    uid: p7
  spec:
    containers:
    - image: app
      name: c1
- metadata:
    name: p8
    namespace: three
    uid: p8
  spec:
    containers:
    - image: app
      name: c1
- metadata:
    name: p9
    namespace: one
    uid: p9
  spec:
    containers:
    - image: app
      name: c1
    tolerations:
    - operator: Exists
- metadata:
    name: p10
    namespace: one
    uid: p10
  spec:
    containers:
    - image: app
      name: c1
    tolerations:
    - operator: Exists
steps:
- do: close
  node: n1
- do: ask
  pod: p10
  verdicts:
    n0: fits
    n2: fits
- do: close
  node: n2
- do: ask
  pod: p9
  verdicts:
    n0: fits
- do: reopen
  node: n2
- do: ask
  pod: p9
  verdicts:
    n0: fits
    n2: fits
- do: ask
  pod: p10
  verdicts:
    n0: fits
    n2: fits
- do: place
  node: n2
  pod: p10
- do: ask
  pod: p9
  verdicts:
    n0: fits
    n2: fits
- do: ask
  pod: p7
  verdicts:
    n0: fits
    n2: NodeUnschedulable
- do: place
  node: n0
  pod: p7
- do: ask
  pod: p8
  verdicts:
    n0: fits
    n2: NodeUnschedulable
- do: place
  node: n0
  pod: p8
- do: ask
  pod: p9
  verdicts:
    n0: fits
    n2: fits
- do: place
  node: n0
  pod: p9
