# A sample of the scheduler's verdicts.
deviceClasses:
- metadata:
    name: any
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
    declaredFeatures:
    - RestartAllContainersOnContainerExits
pods:
- metadata:
    name: p3
    namespace: one
    uid: p3
  spec:
    containers:
    - image: app
      name: c1
      restartPolicy: Never
      restartPolicyRules:
      - action: RestartAllContainers
        exitCodes:
          operator: In
- metadata:
    name: p4
    namespace: one
    uid: p4
  spec:
    containers:
    - image: app
      name: c1
      restartPolicy: Never
      restartPolicyRules:
      - action: RestartAllContainers
        exitCodes:
          operator: In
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
      resourceClaimName: p6-gpu
- metadata:
    name: p7
    namespace: one
    uid: p7
  spec:
    containers:
    - image: app
      name: c1
    resourceClaims:
    - name: gpu
      resourceClaimName: p7-gpu
resourceClaims:
- metadata:
    name: p6-gpu
    namespace: one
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
    name: n2
  spec:
    devices:
    - name: d0
    driver: gpu.example.com
    nodeName: n2
    pool:
      name: n2
      resourceSliceCount: 2
- metadata:
    name: n2-counters
  spec:
    driver: gpu.example.com
    nodeName: n2
    pool:
      name: n2
      resourceSliceCount: 2
steps:
- do: ask
  pod: p6
  verdicts:
    n0: DynamicResources
    n1: DynamicResources
    n2: fits
- do: ask
  pod: p7
  verdicts:
    n0: DynamicResources
    n1: DynamicResources
    n2: DynamicResources
- do: ask
  pod: p3
  verdicts:
    n0: NodeDeclaredFeatures
    n1: NodeDeclaredFeatures
    n2: fits
- do: place
  node: n2
  pod: p3
- do: ask
  pod: p4
  verdicts:
    n0: NodeDeclaredFeatures
    n1: NodeDeclaredFeatures
    n2: fits
- do: place
  node: n2
  pod: p4
- do: ask
  pod: p6
  verdicts:
    n0: DynamicResources
    n1: DynamicResources
    n2: fits
- do: place
  node: n2
  pod: p6
