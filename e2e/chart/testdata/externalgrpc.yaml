provider: externalgrpc
externalgrpc:
  address: localhost:8086
  tlsSecret: provider-tls
