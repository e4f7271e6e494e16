# A sample of the scheduler's verdicts.
csiNodes:
- metadata:
    name: n0
  spec:
    drivers:
    - allocatable:
        count: 0
      name: disk.example.com
      nodeID: n0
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
        claimName: claim3
- metadata:
    name: p6
    namespace: one
    uid: p6
  spec:
    containers:
    - image: app
      name: c1
- metadata:
    name: p7
    namespace: one
    uid: p7
  spec:
    containers:
    - image: app
      name: c1
steps:
- do: ask
  pod: p6
  verdicts:
    n0: fits
    n1: fits
    n2: fits
- do: ask
  pod: p5
  verdicts:
    n0: NodeVolumeLimits
    n1: fits
    n2: fits
- do: ask
  pod: p5
  verdicts:
    n0: NodeVolumeLimits
    n1: fits
    n2: fits
- do: place
  node: n1
  pod: p5
- do: ask
  pod: p6
  verdicts:
    n0: fits
    n1: fits
    n2: fits
- do: place
  node: n0
  pod: p6
- do: ask
  pod: p7
  verdicts:
    n0: fits
    n1: fits
    n2: fits
- do: place
  node: n0
  pod: p7
storageClasses:
- metadata:
    name: anywhere
  provisioner: disk.example.com
  volumeBindingMode: WaitForFirstConsumer
volumeClaims:
- metadata:
    name: claim3
    namespace: one
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 2Gi
    storageClassName: anywhere
