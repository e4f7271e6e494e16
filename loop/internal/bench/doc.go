// Package bench holds the benchmarks that `make bench` runs, and no other code.
//
// Each checks its answer and says what it leaves out. Except in TestProviderCalls and
// BenchmarkOnePodChanges, there is no API server and no provider: the clock starts at a
// published snapshot and stops at a decision.
package bench
