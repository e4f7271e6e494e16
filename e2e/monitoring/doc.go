// Package monitoring tests the chart's dashboards and alerts with a real Prometheus.
// Its tests need the build tag e2e: run them with `make test-monitoring`.
package monitoring
