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
    labels:
      topology.kubernetes.io/zone: c
    name: n2
  status:
    allocatable:
      pods: "110"
- metadata:
    labels:
      topology.kubernetes.io/zone: a
    name: n3
  status:
    allocatable:
      pods: "110"
pods:
- metadata:
    name: p8
    namespace: one
    uid: p8
  spec:
    containers:
    - image: app
      name: c1
    volumes:
    - name: v1
      persistentVolumeClaim:
        claimName: claim4
- metadata:
    name: p10
    namespace: one
    uid: p10
  spec:
    containers:
    - image: app
      name: c1
    volumes:
    - name: v0
      persistentVolumeClaim:
        claimName: claim3
steps:
- do: ask
  pod: p10
  verdicts:
    n0: VolumeRestrictions
    n1: VolumeRestrictions
    n2: VolumeRestrictions
    n3: VolumeRestrictions
- do: ask
  pod: p8
  verdicts:
    n0: fits
    n1: fits
    n2: VolumeZone
    n3: VolumeZone
- do: place
  node: n0
  pod: p8
- do: ask
  pod: p10
  verdicts:
    n0: VolumeRestrictions
    n1: VolumeRestrictions
    n2: VolumeRestrictions
    n3: VolumeRestrictions
volumeClaims:
- metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
    name: claim4
    namespace: one
  spec:
    accessModes:
    - ReadWriteMany
    resources:
      requests:
        storage: 1Gi
    volumeName: pv6
volumes:
- metadata:
    labels:
      failure-domain.beta.kubernetes.io/zone: b
    name: pv6
  spec:
    accessModes:
    - ReadWriteMany
    capacity:
      storage: 1Gi
    csi:
      driver: disk.example.com
      volumeHandle: pv6
