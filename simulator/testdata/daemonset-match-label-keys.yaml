# When this was found: p6 on new-0: the simulator says "would break pod anti-affinity", and the scheduler "fits"
daemonSets:
- metadata:
    name: agent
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
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector: {}
              matchLabelKeys:
              - revision
              topologyKey: topology.kubernetes.io/zone
        containers:
        - image: app
          name: c1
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
steps:
- do: add
  node: new-0
  template: small
- do: ask
  pod: p6
  verdicts:
    new-0: fits
templates:
- metadata:
    labels:
      topology.kubernetes.io/zone: b
    name: small
  status:
    allocatable:
      pods: "110"
