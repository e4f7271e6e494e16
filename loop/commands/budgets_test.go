package commands

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
)

const officeHours = `disruptionBudgets:
- {name: office-hours, nodes: 0, reasons: [underutilized], windows: [{cron: "0 8 * * mon-fri", duration: 10h, timeZone: Europe/Berlin}]}
- {name: typo, nodes: 50%, match: "prod-*"}`

func TestPlanShowsTheBudgetsAtItsTime(t *testing.T) {
	const line = "plan CLUSTER --groups GROUPS --config - --at "
	expect(t, run(t, line+"2027-03-01T11:00:00+01:00", officeHours),
		`Problem: the disruption budget typo limits nothing, because no node group matches "prod-*"`,
		"office-hours 2 underutilized 0 of 0 until Mon 2027-03-01 17:00 UTC",
		"in 7h; the disruption budget office-hours lets no node go (7h left)")
	expect(t, run(t, line+"2027-03-01T11:00:00+01:00 -o json", officeHours),
		`"active": true, "nextChange": "2027-03-01T17:00:00Z", "inUse": 0, "allowed": 0`, `"reason": "disruptionBudget"`)
	expect(t, run(t, line+"2027-03-06T11:00:00+01:00", officeHours), "0 of 0 from Mon 2027-03-08 07:00 UTC", "1 pod to move in 10m KEEP")
}

func TestASimulationWaitsForAWindowToClose(t *testing.T) {
	const line = "plan ../../docs/examples/shop.yaml --until-rest --at 2027-03-01T11:00:00+01:00 --config -"
	prices := contents(t, "../../docs/examples/prices.yaml") + "\ngroups: [{match: '*', consolidation: replace}]\n"
	want := run(t, line, prices)
	if strings.Contains(want, "Would buy 0 nodes") {
		t.Fatalf("nothing is replaced even without a budget:\n%s", want)
	}
	frozen := prices + `disruptionBudgets: [{name: day, nodes: 0, windows: [{cron: "0 8 * * *", duration: 10h}]}]`
	if got := run(t, line, frozen); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestStatusShowsWhatUsesABudget(t *testing.T) {
	s := fixture(t, `shards:`, `disruptionBudgets: [{name: gently, nodes: 2}]\nshards:`)
	expect(t, statusOf(t, s, printout.Style{}), "BUDGET GROUPS REASONS IN USE APPLIES gently 4 all 1 of 2 now")
}
