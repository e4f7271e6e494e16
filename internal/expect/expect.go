// Package expect has the assertions that the tests of several packages share.
package expect

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Must returns value, and panics on an error. It is for set-up that cannot fail.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NoError ends the test on an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal reports how got differs from want, and lets the test go on.
func Equal[T any](t testing.TB, what string, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Equivalent is Equal, but takes an empty slice or map for a nil one.
func Equivalent[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	Equal(t, what, got, want, cmpopts.EquateEmpty())
}
