# When this was found: p6 on new-0: the simulator says "fits", and the scheduler "NodeResourcesFit"
daemonSets:
- metadata:
    name: logs
    namespace: one
  spec:
    selector:
      matchLabels:
        revision: "2"
    template:
      metadata:
        labels:
          revision: "2"
      spec:
        containers:
        - image: app
          name: c1
        resources:
          limits:
            memory: 1Gi
namespaces:
- metadata:
    name: one
pods:
- metadata:
    name: p6
    namespace: one
    uid: p6
  spec:
    containers:
    - image: app
      name: c1
      resources:
        requests:
          memory: 2Gi
steps:
- do: add
  node: new-0
  template: large
- do: ask
  pod: p6
  verdicts:
    new-0: NodeResourcesFit
templates:
- metadata:
    name: large
  status:
    allocatable:
      memory: 2Gi
      pods: "110"
