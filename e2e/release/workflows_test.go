//go:build e2e

package release

import "testing"

func TestTheWorkflowsAreValid(t *testing.T) {
	run(t, checkout, "actionlint")
}

func TestTheReleaseConfigurationIsValid(t *testing.T) {
	// The check needs a remote, which a checkout may lack. It does not connect to it.
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "remote.origin.url")
	t.Setenv("GIT_CONFIG_VALUE_0", "https://github.com/shardscaler/shardscaler")
	run(t, checkout, "goreleaser", "check")
}
