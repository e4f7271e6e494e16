//go:build e2e

package release

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
)

const checkout = "../.."

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	// The version comes from git, which a developer's own settings may have switched off.
	command.Env = append(command.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -buildvcs=true")
	output, err := command.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		t.Fatalf("%v: install it, for instance from conda-forge", err)
	}
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return string(output)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	expect.NoError(t, err)
	return content
}
