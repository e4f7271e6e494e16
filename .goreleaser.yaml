version: 2
project_name: shardscaler

builds:
- main: ./cmd/shardscaler
  goos: [darwin, linux]
  goarch: [amd64, arm64]
  # The same flags as in the Makefile and the Dockerfile.
  env: [CGO_ENABLED=0]
  flags: [-trimpath]
  ldflags: [-s -w] # No version: Go takes it from the tag.
  mod_timestamp: "{{ .CommitTimestamp }}"

archives:
- formats: [tar.gz]
  files: [LICENSE, README.md]
