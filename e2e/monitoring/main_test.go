//go:build e2e

package monitoring

import (
	"os/exec"
	"testing"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
)

const (
	rulesFile  = "../../charts/shardscaler/alerts/rules.yaml"
	dashboards = "../../charts/shardscaler/dashboards/"
	manual     = "../../docs/guide/monitoring.md"
)

func TestMain(m *testing.M) {
	harness.Main(m)
}

func TestAlertsFireWhenTheyShouldAndOnlyThen(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"check", "rules", "--lint-fatal", rulesFile}, {"test", "rules", "testdata/alerts.yaml"}} {
		if output, err := command(t, "promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
}

func command(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Fatalf("%v: install the package prometheus, from Debian or Homebrew", err)
	}
	return exec.Command(program, args...)
}
