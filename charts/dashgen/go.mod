module github.com/shardscaler/shardscaler/charts/dashgen

go 1.26.0

require github.com/grafana/grafana-foundation-sdk/go v0.0.22
