// Package chart tests the Helm chart, by rendering it and by installing it on a real control plane.
// Its tests need helm and the build tag e2e: run them with `make test-chart`, or on kind with `make e2e-kind`.
package chart
