//go:build e2e

package release

import "testing"

func TestTheWorkflowsAreValid(t *testing.T) {
	run(t, checkout, "actionlint")
}

func TestTheReleaseConfigurationIsValid(t *testing.T) {
	run(t, checkout, "goreleaser", "check")
}
