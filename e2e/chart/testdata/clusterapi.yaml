provider: clusterapi
clusterapi:
  namespace: default
  clusterName: prod
  labels: {tier: web}
