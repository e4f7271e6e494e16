groups:
- {name: blue, max: 9, cpu: 4, memory: 16Gi, hourlyPrice: 0.25, labels: {pool: web, shardscaler.dev/shard: blue}}
- {name: green, max: 9, cpu: 4, memory: 16Gi, hourlyPrice: 0.25, labels: {pool: web, shardscaler.dev/shard: green}}
- {name: batch, max: 9, cpu: 4, memory: 16Gi, hourlyPrice: 0.5, labels: {pool: batch}}
