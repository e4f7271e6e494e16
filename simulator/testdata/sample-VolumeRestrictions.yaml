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
- metadata:
    name: n4
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n5
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n6
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n7
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n8
  status:
    allocatable:
      pods: "110"
pods:
- metadata:
    name: p1
    namespace: one
    uid: p1
  spec:
    containers:
    - image: app
      name: c1
    nodeName: n5
- metadata:
    name: p2
    namespace: one
    uid: p2
  spec:
    containers:
    - image: app
      name: c1
    volumes:
    - name: v0
      persistentVolumeClaim:
        claimName: claim0
steps:
- do: unplace
  node: n5
  pod: p1
- do: ask
  pod: p1
  verdicts:
    n0: fits
    n1: fits
    n2: fits
    n3: fits
    n4: fits
    n5: fits
    n6: fits
    n7: fits
    n8: fits
- do: place
  node: n0
  pod: p1
- do: ask
  pod: p2
  verdicts:
    n0: VolumeRestrictions
    n1: VolumeRestrictions
    n2: VolumeRestrictions
    n3: VolumeRestrictions
    n4: VolumeRestrictions
    n5: VolumeRestrictions
    n6: VolumeRestrictions
    n7: VolumeRestrictions
    n8: VolumeRestrictions
