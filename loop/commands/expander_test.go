package commands

import (
	"strings"
	"testing"
)

func TestPlanSaysThatItDoesNotAskTheGRPCExpander(t *testing.T) {
	const note = "the gRPC expander is not asked"
	snapshot := contents(t, "SNAPSHOT")
	with := run(t, "plan -f -", strings.ReplaceAll(snapshot, "least-waste", "grpc,least-waste"))
	expect(t, with, note)
	for line := range strings.Lines(run(t, "plan -f -", snapshot)) {
		if !strings.Contains(with, line) || strings.Contains(line, note) {
			t.Errorf("only the plan without it has %q", line)
		}
	}
}
