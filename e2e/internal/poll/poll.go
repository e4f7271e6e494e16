// Package poll checks conditions over time. A check returns nil if its condition
// holds, and otherwise an error that says what it saw.
package poll

import (
	"testing"
	"time"
)

// Limit is how long Eventually waits. It is generous, so that a busy machine fails no test.
const Limit = 2 * time.Minute

const interval = 100 * time.Millisecond

// Eventually ends the test unless check passes within Limit.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	Within(t, Limit, what, check)
}

// Within ends the test unless check passes within limit.
func Within(t testing.TB, limit time.Duration, what string, check func() error) {
	t.Helper()
	if err := Until(limit, check); err != nil {
		t.Fatalf("waited %v for %s; last seen: %v", limit, what, err)
	}
}

// Until repeats check until it passes or limit is over, and returns its last result.
func Until(limit time.Duration, check func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(interval) {
		over := !time.Now().Before(deadline)
		if err := check(); err == nil || over {
			return err
		}
	}
}

// Consistently ends the test if check fails at any time during period.
func Consistently(t testing.TB, period time.Duration, what string, check func() error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(interval) {
		elapsed := time.Since(began)
		if err := check(); err != nil {
			t.Fatalf("wanted %s for %v; seen after %v: %v", what, period, elapsed.Round(time.Millisecond), err)
		}
		if elapsed >= period {
			return
		}
	}
}
