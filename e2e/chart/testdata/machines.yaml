# An empty group for Cluster API and one for Gardener, with no controller behind them, and demand for one node.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: TestMachineTemplate
metadata: {name: web}
status:
  capacity: {cpu: "4", memory: 16Gi}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineSet
metadata:
  name: web
  labels: {tier: web, cluster.x-k8s.io/cluster-name: prod}
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "3"
    capacity.cluster-autoscaler.kubernetes.io/labels: pool=web
spec:
  clusterName: prod
  replicas: 0
  template:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: TestMachineTemplate, name: web}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: Machine
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata: {name: small}
nodeTemplate:
  capacity: {cpu: "4", memory: 16Gi}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata: {name: workers-z1}
spec:
  replicas: 0
  template:
    metadata:
      labels: {name: workers-z1}
    spec:
      class: {name: small}
      nodeTemplate:
        metadata:
          labels: {pool: web}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: web}
template:
  spec:
    nodeSelector: {pool: web}
    containers:
    - {name: main, image: none, resources: {requests: {cpu: "1"}}}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: web}
spec: {podTemplateRef: {name: web}, replicas: 1}
