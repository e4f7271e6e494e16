# shardscaler plan -f cluster.yaml --groups groups.yaml --enable-provisioning-requests --add request.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: worker
template:
  spec:
    containers:
    - name: main
      image: registry.example.com/train:1.0
      resources:
        requests: {cpu: 3}
---
apiVersion: autoscaling.x-k8s.io/v1
kind: ProvisioningRequest
metadata:
  name: train
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  podSets:
  - {count: 4, podTemplateRef: {name: worker}}
---
apiVersion: autoscaling.x-k8s.io/v1
kind: ProvisioningRequest
metadata:
  name: vast
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  podSets:
  - {count: 500, podTemplateRef: {name: worker}}
