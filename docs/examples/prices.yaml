# Prices for `shardscaler cost --config`: see docs/guide/cost.md.
prices:
  m6i.2xlarge: 0.384
  c6i.xlarge: 0.17
  r6i.xlarge: 0.252
