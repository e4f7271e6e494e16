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
pods:
- metadata:
    name: p0
    namespace: one
    uid: p0
  spec:
    containers:
    - image: app
      name: c1
      ports:
      - containerPort: 80
        hostPort: 80
        protocol: UDP
    nodeName: n0
- metadata:
    name: p1
    namespace: one
    uid: p1
  spec:
    containers:
    - image: app
      name: c1
    nodeName: n2
- metadata:
    name: p4
    namespace: one
    uid: p4
  spec:
    containers:
    - image: app
      name: c1
      ports:
      - containerPort: 80
        hostPort: 80
        protocol: UDP
- metadata:
    name: p5
    namespace: one
    uid: p5
  spec:
    containers:
    - image: app
      name: c1
    volumes:
    - name: v0
      persistentVolumeClaim:
        claimName: claim4
steps:
- do: ask
  pod: p4
  verdicts:
    n0: NodePorts
    n1: fits
    n2: fits
- do: unplace
  node: n2
  pod: p1
- do: ask
  pod: p1
  verdicts:
    n0: fits
    n1: fits
    n2: fits
- do: place
  node: n1
  pod: p1
- do: ask
  pod: p5
  verdicts:
    n0: VolumeBinding
    n1: VolumeBinding
    n2: VolumeBinding
- do: add
  node: new-3
  template: small
- do: ask
  pod: p4
  verdicts:
    n0: NodePorts
    n1: fits
    n2: fits
    new-3: fits
- do: ask
  pod: p4
  verdicts:
    n0: NodePorts
    n1: fits
    n2: fits
    new-3: fits
- do: place
  node: n1
  pod: p4
templates:
- metadata:
    name: small
  status:
    allocatable:
      pods: "110"
volumeClaims:
- metadata:
    name: claim4
    namespace: one
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 2Gi
