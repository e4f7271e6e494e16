# A sample of the scheduler's verdicts.
csiNodes:
- metadata:
    name: n4
  spec:
    drivers:
    - allocatable:
        count: 0
      name: disk.example.com
      nodeID: n4
namespaces:
- metadata:
    name: two
- metadata:
    name: three
nodes:
- metadata:
    name: n0
  status:
    allocatable:
      pods: "110"
- metadata:
    labels:
      topology.kubernetes.io/zone: b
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
    labels:
      topology.kubernetes.io/zone: b
    name: n3
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n4
  status:
    allocatable:
      pods: "110"
pods:
- metadata:
    name: p1
    namespace: two
    uid: p1
  spec:
    containers:
    - image: app
      name: c1
      ports:
      - containerPort: 81
        hostPort: 81
    nodeName: n4
- metadata:
    name: p2
    namespace: three
    uid: p2
  spec:
    containers:
    - image: app
      name: c2
      ports:
      - containerPort: 81
        hostPort: 81
    nodeName: n2
- metadata:
    name: p4
    namespace: three
    uid: p4
  spec:
    containers:
    - image: app
      name: c2
      ports:
      - containerPort: 81
        hostPort: 81
    nodeName: n0
- metadata:
    name: p5
    namespace: two
    uid: p5
  spec:
    containers:
    - image: app
      name: c1
      ports:
      - containerPort: 81
        hostPort: 81
    nodeName: n1
- metadata:
    name: p6
    namespace: three
    uid: p6
  spec:
    containers:
    - image: app
      name: c2
      ports:
      - containerPort: 81
        hostPort: 81
- metadata:
    name: p9
    namespace: two
    uid: p9
  spec:
    containers:
    - image: app
      name: c1
      ports:
      - containerPort: 81
        hostPort: 81
- metadata:
    name: p10
    namespace: three
    uid: p10
  spec:
    containers:
    - image: app
      name: c1
    volumes:
    - name: v0
      persistentVolumeClaim:
        claimName: claim5
- metadata:
    name: p11
    namespace: three
    uid: p11
  spec:
    containers:
    - image: app
      name: c1
steps:
- do: nominate
  node: n3
  pod: p9
- do: nominate
  node: n4
  pod: p11
- do: nominate
  node: n0
  pod: p6
- do: ask
  pod: p10
  verdicts:
    n0: VolumeBinding
    n1: fits
    n2: VolumeBinding
    n3: fits
    n4: NodeVolumeLimits
- do: place
  node: n1
  pod: p10
- do: ask
  pod: p6
  verdicts:
    n0: NodePorts
    n1: NodePorts
    n2: NodePorts
    n3: NodePorts
    n4: NodePorts
storageClasses:
- allowedTopologies:
  - matchLabelExpressions:
    - key: topology.kubernetes.io/zone
      values:
      - b
  metadata:
    name: zonal
  provisioner: disk.example.com
  volumeBindingMode: WaitForFirstConsumer
volumeClaims:
- metadata:
    name: claim5
    namespace: three
  spec:
    accessModes:
    - ReadWriteOncePod
    resources:
      requests:
        storage: 1Gi
    storageClassName: zonal
