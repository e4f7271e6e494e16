# When this was found: p18 on n5: the simulator says "has too few suitable devices", and the scheduler "fits"
deviceClasses:
- metadata:
    name: any
namespaces:
- metadata:
    name: one
- metadata:
    name: three
nodes:
- metadata:
    name: n5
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
    nodeName: n5
    resourceClaims:
    - name: gpu
      resourceClaimTemplateName: gpu
  status:
    resourceClaimStatuses:
    - name: gpu
      resourceClaimName: p5-gpu
- metadata:
    name: p18
    namespace: three
    uid: p18
  spec:
    containers:
    - image: app
      name: c1
    resourceClaims:
    - name: gpu
      resourceClaimTemplateName: gpu
  status:
    resourceClaimStatuses:
    - name: gpu
      resourceClaimName: p18-gpu
resourceClaims:
- metadata:
    name: p5-gpu
    namespace: one
  spec:
    devices:
      requests:
      - exactly:
          deviceClassName: fast
        name: main
  status:
    allocation:
      devices:
        results:
        - device: d1
          driver: gpu.example.com
          pool: n5
    reservedFor:
    - resource: pods
- metadata:
    name: p18-gpu
    namespace: three
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: Pod
      name: p18
      uid: p18
  spec:
    devices:
      requests:
      - exactly:
          allocationMode: ExactCount
          count: 1
          deviceClassName: any
        name: main
resourceSlices:
- metadata:
    name: n5
  spec:
    devices:
    - name: d1
    driver: gpu.example.com
    nodeName: n5
    pool:
      name: n5
      resourceSliceCount: 1
steps:
- do: unplace
  node: n5
  pod: p5
- do: ask
  pod: p18
  verdicts:
    n5: fits
