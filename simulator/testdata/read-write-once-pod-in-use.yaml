# When this was found: p5 on n7: the simulator says "fits", and the scheduler "VolumeRestrictions"
namespaces:
- metadata:
    name: one
nodes:
- metadata:
    name: n4
- metadata:
    name: n7
  status:
    allocatable:
      pods: "2"
pods:
- metadata:
    name: p2
    namespace: one
    uid: p2
  spec:
    containers:
    - image: app
      name: c2
    nodeName: n4
    volumes:
    - name: v1
      persistentVolumeClaim:
        claimName: claim1
- metadata:
    name: p5
    namespace: one
    uid: p5
  spec:
    containers:
    - image: app
      name: c2
    volumes:
    - name: v0
      persistentVolumeClaim:
        claimName: claim1
steps:
- do: ask
  pod: p5
  verdicts:
    n4: NodeResourcesFit
    n7: VolumeRestrictions
volumeClaims:
- metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
    name: claim1
    namespace: one
  spec:
    accessModes:
    - ReadWriteOncePod
    resources:
      requests:
        storage: 1Gi
    volumeName: pv6
volumes:
- metadata:
    name: pv6
  spec:
    accessModes:
    - ReadWriteOncePod
    capacity:
      storage: 3Gi
    csi:
      driver: filer.example.com
      volumeHandle: pv6
