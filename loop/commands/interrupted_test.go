package commands

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
)

func TestAnInterruptedNodeShowsInASnapshot(t *testing.T) {
	const spec = `"spec":{"providerID":"general-2"`
	edit := []string{spec, spec + `,"taints":[{"key":"aws-node-termination-handler/spot-itn","effect":"NoSchedule"}]`}
	expect(t, statusOf(t, fixture(t, edit...), printout.Style{}), "1 interrupted")
	snapshot := strings.NewReplacer(edit...).Replace(contents(t, "SNAPSHOT"))
	expect(t, run(t, "explain -f - node general-2", snapshot), "Interrupted: it has the termination notice aws-node-termination-handler/spot-itn")
}
