# A sample of the scheduler's verdicts.
namespaces:
- metadata:
    name: one
- metadata:
    name: three
nodes:
- metadata:
    name: n0
- metadata:
    labels:
      failure-domain.beta.kubernetes.io/zone: a
      rack: r1
    name: n1
  status:
    allocatable:
      pods: "110"
- metadata:
    name: n2
pods:
- metadata:
    name: p3
    namespace: three
    uid: p3
  spec:
    containers:
    - image: app
      name: c2
    nodeName: n0
    volumes:
    - name: v0
      persistentVolumeClaim:
        claimName: claim4
    - name: v1
      persistentVolumeClaim:
        claimName: claim5
- metadata:
    name: p6
    namespace: three
    uid: p6
  spec:
    containers:
    - image: app
      name: c2
- metadata:
    name: p8
    namespace: one
    uid: p8
  spec:
    containers:
    - image: app
      name: c2
      resources:
        limits:
          example.com/gpu: "1"
        requests:
          example.com/gpu: "1"
steps:
- do: add
  node: new-3
  template: small
- do: ask
  pod: p8
  verdicts:
    n0: NodeResourcesFit
    n1: NodeResourcesFit
    n2: NodeResourcesFit
    new-3: NodeResourcesFit
- do: unplace
  node: n0
  pod: p3
- do: ask
  pod: p3
  verdicts:
    n0: NodeResourcesFit
    n1: VolumeZone
    n2: NodeResourcesFit
    new-3: VolumeBinding
- do: ask
  pod: p6
  verdicts:
    n0: NodeResourcesFit
    n1: fits
    n2: NodeResourcesFit
    new-3: fits
- do: ask
  pod: p6
  verdicts:
    n0: NodeResourcesFit
    n1: fits
    n2: NodeResourcesFit
    new-3: fits
- do: place
  node: n1
  pod: p6
templates:
- metadata:
    name: small
  status:
    allocatable:
      pods: "110"
volumeClaims:
- metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
    name: claim4
    namespace: three
  spec:
    accessModes:
    - ReadWriteOncePod
    resources:
      requests:
        storage: 1Gi
    volumeName: pv7
- metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
    name: claim5
    namespace: three
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 2Gi
    volumeName: pv8
volumes:
- metadata:
    labels:
      failure-domain.beta.kubernetes.io/zone: b
    name: pv7
  spec:
    accessModes:
    - ReadWriteOncePod
    capacity:
      storage: 1Gi
    csi:
      driver: disk.example.com
      volumeHandle: pv7
- metadata:
    name: pv8
  spec:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    csi:
      driver: filer.example.com
      volumeHandle: pv8
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: rack
            operator: In
            values:
            - r1
