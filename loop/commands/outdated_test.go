package commands

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
)

func TestOutdatedNodesShowInASnapshot(t *testing.T) {
	const record = `{\"group\":\"general\",`
	edit := []string{
		record, record + `\"rollout\":\"a refresh is under way\",\"outdated\":[{\"reason\":\"it has image 1\",\"instances\":[\"general-2\",\"general-3\"]}],`,
	}
	expect(t, statusOf(t, fixture(t, edit...), printout.Style{}), "2 outdated")
	snapshot := strings.NewReplacer(edit...).Replace(contents(t, "SNAPSHOT"))
	expect(t, run(t, "explain -f - group general", snapshot), "2 outdated (general-2: it has image 1)")
	expect(t, run(t, "explain -f - node general-2", snapshot),
		"Outdated: it has image 1", "Rollout: it is left to the provider: a refresh is under way")
	if got := run(t, "explain -f - node general-1", snapshot); strings.Contains(got, "Outdated") || strings.Contains(got, "Rollout") {
		t.Errorf("an up-to-date node is explained as:\n%s", got)
	}
}
