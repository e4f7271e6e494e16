# A sample of the scheduler's verdicts.
deviceClasses:
- metadata:
    name: any
  spec:
    extendedResourceName: example.com/accelerator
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
    name: p3
    namespace: one
    uid: p3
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
      resourceClaimName: p3-gpu
- metadata:
    name: p4
    namespace: one
    uid: p4
  spec:
    containers:
    - image: app
      name: c1
      resources:
        limits:
          example.com/accelerator: "2"
        requests:
          example.com/accelerator: "2"
- metadata:
    name: p5
    namespace: one
    uid: p5
  spec:
    containers:
    - image: app
      name: c1
    resourceClaims:
    - name: gpu
      resourceClaimName: p5-gpu
- metadata:
    name: p6
    namespace: one
    uid: p6
  spec:
    containers:
    - image: app
      name: c1
    resourceClaims:
    - name: gpu
      resourceClaimName: p5-gpu
resourceClaims:
- metadata:
    name: p0-gpu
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
        - device: d0
          driver: gpu.example.com
          pool: n2
    reservedFor:
    - resource: pods
- metadata:
    name: p3-gpu
    namespace: one
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: Pod
      name: p3
      uid: p3
  spec:
    devices:
      requests:
      - exactly:
          adminAccess: true
          allocationMode: ExactCount
          count: 1
          deviceClassName: any
        name: main
- metadata:
    name: p5-gpu
    namespace: one
  spec:
    devices:
      requests:
      - exactly:
          allocationMode: All
          deviceClassName: any
        name: main
resourceSlices:
- metadata:
    name: n1
  spec:
    devices:
    - name: d0
    driver: gpu.example.com
    nodeName: n1
    pool:
      name: n1
      resourceSliceCount: 1
- metadata:
    name: n2
  spec:
    devices:
    - name: d0
    driver: gpu.example.com
    nodeName: n2
    pool:
      name: n2
      resourceSliceCount: 1
steps:
- do: ask
  pod: p5
  verdicts:
    n0: DynamicResources
    n1: fits
    n2: DynamicResources
- do: ask
  pod: p6
  verdicts:
    n0: DynamicResources
    n1: fits
    n2: DynamicResources
- do: place
  node: n1
  pod: p6
- do: ask
  pod: p4
  verdicts:
    n0: DynamicResources
    n1: DynamicResources
    n2: DynamicResources
- do: mark
- do: ask
  pod: p3
  verdicts:
    n0: DynamicResources
    n1: fits
    n2: fits
- do: place
  node: n1
  pod: p3
- do: ask
  pod: p5
  verdicts:
    n0: DynamicResources
    n1: fits
    n2: DynamicResources
- do: place
  node: n1
  pod: p5
