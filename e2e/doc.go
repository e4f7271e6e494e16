// Package e2e tests shardscaler's binary on a real control plane.
// Its tests need the build tag e2e: run them with `make test-e2e`.
package e2e
