# A sample of the scheduler's verdicts.
csiDrivers:
- metadata:
    name: filer.example.com
  spec:
    storageCapacity: true
csiNodes:
- metadata:
    name: n1
  spec:
    drivers:
    - allocatable:
        count: 1
      name: filer.example.com
      nodeID: n1
- metadata:
    name: n2
  spec:
    drivers:
    - allocatable:
        count: 0
      name: filer.example.com
      nodeID: n2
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
  status:
    allocatable:
      pods: "110"
- metadata:
    labels:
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
    containers:
    - image: app
      name: c1
    nodeName: n0
- metadata:
    name: p1
    namespace: two
    uid: p1
  spec:
    containers:
    - image: app
      name: c1
    nodeName: n1
    volumes:
    - name: v1
      persistentVolumeClaim:
        claimName: claim1
- metadata:
    name: p4
    namespace: one
    uid: p4
  spec:
    containers:
    - image: app
      name: c1
    nodeName: n0
    volumes:
    - name: v0
      persistentVolumeClaim:
        claimName: claim2
- metadata:
    name: p7
    namespace: one
    uid: p7
  spec:
    containers:
    - image: app
      name: c1
- metadata:
    name: p8
    namespace: one
    uid: p8
  spec:
    containers:
    - image: app
      name: c1
    volumes:
    - name: v0
      persistentVolumeClaim:
        claimName: claim5
- metadata:
    name: p9
    namespace: one
    uid: p9
  spec:
    containers:
    - image: app
      name: c1
steps:
- do: ask
  pod: p9
  verdicts:
    n0: fits
    n1: fits
    n2: fits
- do: mark
- do: unplace
  node: n0
  pod: p4
- do: ask
  pod: p4
  verdicts:
    n0: fits
    n1: fits
    n2: VolumeZone
- do: place
  node: n0
  pod: p4
- do: ask
  pod: p8
  verdicts:
    n0: VolumeBinding
    n1: NodeVolumeLimits
    n2: NodeVolumeLimits
- do: ask
  pod: p7
  verdicts:
    n0: fits
    n1: fits
    n2: fits
- do: mark
- do: unplace
  node: n0
  pod: p0
- do: ask
  pod: p0
  verdicts:
    n0: fits
    n1: fits
    n2: fits
- do: place
  node: n0
  pod: p0
- do: ask
  pod: p8
  verdicts:
    n0: VolumeBinding
    n1: NodeVolumeLimits
    n2: NodeVolumeLimits
storageClasses:
- metadata:
    name: tracked
  provisioner: filer.example.com
  volumeBindingMode: WaitForFirstConsumer
volumeClaims:
- metadata:
    name: claim1
    namespace: two
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: tracked
- metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
    name: claim2
    namespace: one
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 2Gi
    volumeName: pv6
- metadata:
    name: claim5
    namespace: one
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: tracked
volumes:
- metadata:
    labels:
      topology.kubernetes.io/zone: b__c
    name: pv6
  spec:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    csi:
      driver: disk.example.com
      volumeHandle: pv6
