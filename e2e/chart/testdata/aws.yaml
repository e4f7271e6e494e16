provider: aws
aws:
  region: eu-west-1
  discoveryTags: [k8s.io/cluster-autoscaler/enabled, k8s.io/cluster-autoscaler/prod=owned]
  groups:
  - {name: workers, min: 0, max: 10}
