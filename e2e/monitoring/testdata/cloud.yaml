groups:
- {name: blue, max: 9, cpu: 4, memory: 16Gi, labels: {pool: web, shardscaler.dev/shard: blue}}
- {name: green, max: 9, cpu: 4, memory: 16Gi, labels: {pool: web, shardscaler.dev/shard: green}}
- {name: batch, max: 9, cpu: 4, memory: 16Gi, labels: {pool: batch}}
