# A sample of the scheduler's verdicts.
csiNodes:
- metadata:
    name: n6
  spec:
    drivers:
    - allocatable:
        count: 0
      name: disk.example.com
      nodeID: n6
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
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/network-unavailable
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
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/network-unavailable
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
  spec:
    unschedulable: true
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
    nodeName: n3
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
    tolerations:
    - operator: Exists
    volumes:
    - name: v1
      persistentVolumeClaim:
        claimName: claim2
- metadata:
    name: p6
    namespace: one
    uid: p6
  spec:
    containers:
    - image: app
      name: c2
steps:
- do: ask
  pod: p6
  verdicts:
    n0: fits
    n1: TaintToleration
    n2: fits
    n3: fits
    n4: TaintToleration
    n5: fits
    n6: NodeUnschedulable
- do: place
  node: n0
  pod: p6
- do: ask
  pod: p4
  verdicts:
    n0: fits
    n1: fits
    n2: fits
    n3: NodePorts
    n4: fits
    n5: fits
    n6: NodeVolumeLimits
- do: place
  node: n0
  pod: p4
storageClasses:
- metadata:
    name: anywhere
  provisioner: disk.example.com
  volumeBindingMode: WaitForFirstConsumer
volumeClaims:
- metadata:
    name: claim2
    namespace: one
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 2Gi
    storageClassName: anywhere
