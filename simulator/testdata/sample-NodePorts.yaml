# A sample of the scheduler's verdicts.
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
      pods: "110"
- metadata:
    name: n2
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n3
  status:
    allocatable:
      pods: "110"
pods:
- metadata:
    name: p2
    namespace: one
    uid: p2
  spec:
    containers:
    - image: app
      name: c2
      ports:
      - containerPort: 80
        hostPort: 80
        protocol: UDP
    nodeName: n3
- metadata:
    name: p5
    namespace: one
    uid: p5
  spec:
    containers:
    - image: app
      name: c2
      ports:
      - containerPort: 80
        hostPort: 80
        protocol: UDP
    nodeName: n1
- metadata:
    name: p7
    namespace: one
    uid: p7
  spec:
    containers:
    - image: app
      name: c1
    priority: 10
- metadata:
    name: p8
    namespace: one
    uid: p8
  spec:
    containers:
    - image: app
      name: c2
      ports:
      - containerPort: 80
        hostPort: 80
        protocol: UDP
    priority: 10
- metadata:
    name: p9
    namespace: one
    uid: p9
  spec:
    containers:
    - image: app
      name: c1
- metadata:
    name: p10
    namespace: one
    uid: p10
  spec:
    containers:
    - image: app
      name: c2
steps:
- do: nominate
  node: n2
  pod: p10
- do: nominate
  node: n2
  pod: p7
- do: ask
  pod: p9
  verdicts:
    n0: fits
    n1: fits
    n2: fits
    n3: fits
- do: place
  node: n2
  pod: p9
- do: ask
  pod: p8
  verdicts:
    n0: fits
    n1: NodePorts
    n2: fits
    n3: NodePorts
- do: place
  node: n0
  pod: p8
- do: ask
  pod: p7
  verdicts:
    n0: fits
    n1: fits
    n2: fits
    n3: fits
- do: place
  node: n0
  pod: p7
- do: ask
  pod: p10
  verdicts:
    n0: fits
    n1: fits
    n2: fits
    n3: fits
- do: place
  node: n0
  pod: p10
