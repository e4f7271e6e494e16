provider: mcm
mcm:
  namespace: default
  groups:
  - {name: workers-z1, min: 0, max: 10}
  - {name: workers-z2, min: 1, max: 10}
