# A rollback keeps the node that an earlier pod selected for a shared claim.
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
pods:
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
- metadata:
    name: p3
    namespace: one
    uid: p3
  spec:
    containers:
    - image: app
      name: c1
    volumes:
    - name: v0
      persistentVolumeClaim:
        claimName: claim0
steps:
- do: ask
  pod: p2
  verdicts:
    n0: fits
    n1: fits
- do: place
  node: n0
  pod: p2
- do: mark
- do: ask
  pod: p3
  verdicts:
    n0: fits
    n1: VolumeBinding
- do: place
  node: n0
  pod: p3
- do: rollback
- do: ask
  pod: p3
  verdicts:
    n0: fits
    n1: VolumeBinding
storageClasses:
- metadata:
    name: tracked
  provisioner: filer.example.com
  volumeBindingMode: WaitForFirstConsumer
volumeClaims:
- metadata:
    name: claim0
    namespace: one
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: tracked
