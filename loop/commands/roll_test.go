package commands

import (
	"strings"
	"testing"
	"time"

	check "github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	monthOld = `groups: [{match: dear, maxNodeAge: 720h}]`
	// nightsOnly is the rest of a configuration.
	nightsOnly = "\ndisruptionBudgets: [{name: daytime, nodes: 0, windows: [{cron: '0 8 * * *', duration: 12h}]}]"
)

// newYearNode is made on 1 January 2026, and is three quarters full.
func newYearNode(name, podMetadata string) string {
	node := strings.Replace(poolNode(name, "dear", 4, ""), "labels:", "creationTimestamp: '2026-01-01T12:00:00Z', labels:", 1)
	return node + webPods(name, 3, podMetadata, "")
}

func TestPlanShowsWhenANodeIsReplaced(t *testing.T) {
	cluster := newYearNode("n1", "") + newYearNode("n2", "")
	planAt := func(moment string) explain.Plan {
		return answer[explain.Plan](t, "plan --at "+moment, cluster, twoPools, monthOld+nightsOnly)
	}
	before := planAt("2026-01-30T22:00:00Z")
	check.Equal(t, "removed before it expires", len(before.Remove), 0)
	check.Equal(t, "next expiry", before.Rolls[0].NextExpiry.Format(time.RFC3339), "2026-01-31T12:00:00Z")

	day := planAt("2026-01-31T13:00:00Z")
	check.Equal(t, "bought by day", len(day.Buy), 0)
	check.Equal(t, "cause", day.Remove[0].Cause, ledger.Expired)
	check.Equal(t, "not before", day.Remove[0].NotBefore.Hour(), 20)
	expect(t, day.Remove[0].Waits[0].Message, "daytime")
	expect(t, day.Rolls[0].Delayed, "daytime")

	night := planAt("2026-01-31T22:00:00Z")
	check.Equal(t, "bought by night", night.Buy[0].Message, "to replace the expired node n1")
	check.Equal(t, "waits", []string{night.Remove[0].Waits[0].Reason, night.Remove[1].Waits[0].Reason}, []string{"roomToCome", "laterTurn"})
}

func TestPlanUntilRestRollsAGroupAndSaysWhatStays(t *testing.T) {
	const unsafe = "annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}"
	cluster := newYearNode("n1", unsafe) + newYearNode("n2", "") + newYearNode("n3", "")
	got := answer[explain.PlanUntilRest](t, "plan --until-rest --at 2026-02-01T13:00:00Z", cluster, twoPools, monthOld+nightsOnly)
	check.Equal(t, "at rest", got.After.AtRest, true)
	check.Equal(t, "bought, removed and evicted", []int{got.After.Bought, got.After.Removed, got.After.Evictions}, []int{2, 2, 6})
	check.Equal(t, "stays", got.Keep[0].Node+" "+got.Keep[0].Reason, "n1 notSafeToEvict")
}

// withMaxAge edits the snapshot, whose nodes are two hours old.
func withMaxAge(age string) []string {
	const record = `{\"group\":\"general\",\"profile\":{`
	return []string{record, record + `\"options\":{\"maxNodeAge\":\"` + age + `\"},`}
}

func TestExplainNodeSaysWhyItIsDueOrWhenItWillBe(t *testing.T) {
	explainNode := func(edit ...string) string {
		return run(t, "explain -f - node general-2", strings.NewReplacer(edit...).Replace(contents(t, "SNAPSHOT")))
	}
	annotated := func(value string) []string {
		const name = `"name":"general-2",`
		return []string{name, name + `"annotations":{"shardscaler.dev/replace":"` + value + `"},`}
	}
	expect(t, explainNode(withMaxAge("720h")...), "Expires: in 29d")
	expect(t, explainNode(annotated("now")...), `is ignored: want true or false, found "now"`)
	got := explainNode(annotated("True")...)
	expect(t, got, "Due: requested", "pod shop/db is under a disruption budget that allows no eviction")
	if strings.Contains(got, "utilization") {
		t.Errorf("utilization does not keep a due node:\n%s", got)
	}
}

func TestStatusAndPlanReportAnAnnotationThatDoesNothing(t *testing.T) {
	const name, problem = `"name":"general-2",`, `node general-2: its annotation shardscaler.dev/replace is ignored`
	edit := []string{name, name + `"annotations":{"shardscaler.dev/replace":"now"},`}
	expect(t, statusOf(t, fixture(t, edit...), printout.Style{}), problem)
	expect(t, run(t, "plan -f -", strings.NewReplacer(edit...).Replace(contents(t, "SNAPSHOT"))), problem)
}

func TestPlanReportsOptionsThatDoNotDoWhatTheySay(t *testing.T) {
	problems := func(configuration string) string {
		return strings.Join(answer[explain.Plan](t, "plan", newYearNode("n1", ""), twoPools, configuration).Problems, "\n")
	}
	check.Equal(t, "problems", problems(monthOld), "")
	expect(t, problems(`groups: [{match: "deer*", maxNodeAge: 720h}]`), "deer*", "matches no node group")
	expect(t, problems(`groups: [{match: dear, maxNodeAge: 2m}]`), "such as that of dear, counts as 10m")
}

func TestStatusShowsARoll(t *testing.T) {
	expect(t, statusOf(t, fixture(t, withMaxAge("720h")...), printout.Style{}), "general none 0 0 in 29d")
	expect(t, statusOf(t, fixture(t, withMaxAge("1h")...), printout.Style{}), "ROLL DUE REPLACING BLOCKED NEXT EXPIRY", " expired 0 0 ")
}
