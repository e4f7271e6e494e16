//go:build e2e

package chart

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/internal/expect"
)

const chartDir = "../../charts/shardscaler"

// Each has its values in testdata.
var providers = []string{"aws", "clusterapi", "externalgrpc", "mcm", "sim"}

func TestMain(m *testing.M) {
	harness.Main(m)
}

func valuesOf(name string) string { return "--values=testdata/" + name + ".yaml" }

// helm returns the standard output. Its error has all that helm printed.
func helm(args ...string) ([]byte, error) {
	output, err := exec.Command("helm", args...).Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%w: install it, for instance as conda-forge's kubernetes-helm", err)
	}
	if failed, ran := errors.AsType[*exec.ExitError](err); ran {
		return nil, fmt.Errorf("helm %s: %s%s", args[0], output, failed.Stderr)
	}
	return output, err
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	return text
}
