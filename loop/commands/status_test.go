package commands

import (
	"strings"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
)

func fixture(t *testing.T, edits ...string) *snapshot.Snapshot {
	t.Helper()
	s := &snapshot.Snapshot{}
	if err := s.Read(snapshot.File{Text: strings.NewReader(strings.NewReplacer(edits...).Replace(contents(t, "SNAPSHOT")))}); err != nil {
		t.Fatal(err)
	}
	return s
}

func statusOf(t *testing.T, s *snapshot.Snapshot, style printout.Style) string {
	t.Helper()
	q, err := explain.Open(s)
	if err != nil {
		t.Fatal(err)
	}
	return printout.Status(q.Status(), style)
}

func TestStatusShowsEveryPart(t *testing.T) {
	expect(t, statusOf(t, fixture(t), printout.Style{}),
		"Nodes: 5 ready, 1 starting, 0 unready, 1 leaving. Pending pods: 4.",
		"scaler-0 coordinator 1 scaler-1 member 2",
		"blue evacuate 1 scaler-1",
		"general hash.01 both 0 10 4 3 1 1",
		"backed off for 4m after outOfStock",
		"shop/spare 1 1 now",
		"boot general 1 60s", "drain old 1 10s tainting",
		"blue 5m 2 2 1 0 true - running", "blue is blocked at old-2",
		"ordered general 1 60s for 1 pending pod",
	)
}

func TestStatusTellsOfAFailingProviderAndOfMissingPrices(t *testing.T) {
	failing := fixture(t, `{\"options\":{\"Namespace`, `{\"discoveryError\":\"access denied\",\"options\":{\"Namespace`)
	expect(t, statusOf(t, failing, printout.Style{}), "Problem: the provider cannot list the node groups: access denied")
	unpriced := fixture(t, "least-waste", "price", "hourlyPrice", "formerPrice")
	expect(t, statusOf(t, unpriced, printout.Style{}), "Problem: no group has a price, so --expander=price goes by cores, memory and GPUs")
}

func TestOnlyOurOwnColourReachesATerminal(t *testing.T) {
	plain, coloured := statusOf(t, fixture(t), printout.Style{Wide: true}), statusOf(t, fixture(t), printout.Style{Wide: true, Colour: true})
	expect(t, plain, `no capacity\x1b[2J\nin this zone`)
	stripped := strings.NewReplacer("\x1b[0m", "", "\x1b[1m", "", "\x1b[33m", "").Replace(coloured)
	if strings.Contains(plain, "\x1b") || coloured == plain || stripped != plain {
		t.Errorf("got\n%q\nand in colour\n%q", plain, coloured)
	}
}

func TestReplicasLiveByTheirLeasesUnlessThereIsOnlyOne(t *testing.T) {
	late := []string{`"time":"2026-03-02T09:00:00Z"`, `"time":"2026-03-02T09:00:20Z"`}
	expect(t, statusOf(t, fixture(t, late...), printout.Style{}), "Problem: no replica is running", "<none> (assigned to scaler-1)")
	lone := append([]string{`\"Elect\":true`, `\"Elect\":false`, "scaler-1", "scaler-0"}, late...)
	expect(t, statusOf(t, fixture(t, lone...), printout.Style{}), "scaler-0 coordinator 3")
}

func TestAWatchIntoAPipeShowsOnlyChanges(t *testing.T) {
	var out strings.Builder
	display, s := statusDisplay{to: &out, output: &output{format: asYAML}, target: &target{}, watching: true}, fixture(t)
	for _, step := range []time.Duration{0, time.Second, time.Second, time.Minute} {
		s.Time = s.Time.Add(step)
		if err := display.show(s); err != nil {
			t.Fatal(err)
		}
	}
	if got := strings.Count(out.String(), "---\n"); got != 2 {
		t.Errorf("got %d documents, want the first, and one for the Leases' expiry:\n%s", got, out.String())
	}
}
