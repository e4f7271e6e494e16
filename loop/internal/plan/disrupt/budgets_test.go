package disrupt

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// The epoch is 09:00 on a Monday.
const (
	freezeUntilNoon = `{name: morning, nodes: 0, windows: [{cron: "0 8 * * 1-5", duration: 4h}]}`
	freezeFromTen   = `{name: late, nodes: 0, windows: [{cron: "0 10 * * *", duration: 1h}]}`
)

var ten, noon = epoch.Add(time.Hour), epoch.Add(3 * time.Hour)

// setBudgets keeps the rest of the configuration.
func (c *cluster) setBudgets(budgets string) {
	live := *c.live
	c.configure("disruptionBudgets: [" + budgets + "]")
	live.Budgets = c.live.Budgets
	c.live = &live
}

func TestBudgetsLimitPlainScaleDown(t *testing.T) {
	for name, test := range map[string]struct{ budgets, admitted string }{
		"a count, shared by all groups": {"{name: x, nodes: 3}", "b-0 b-1 b-2"},
		"a percentage, rounded up":      {"{name: x, nodes: 20%}", "b-1 b-2"},
		"the strictest":                 {"{name: x, nodes: 3}, {name: y, nodes: 1}", "b-2"},
		"only its groups":               {"{name: x, match: b, nodes: 1}", "a-0 a-1 b-2"},
		"only its reasons":              {"{name: x, reasons: [underutilized], nodes: 0}", "a-0 b-0 b-1 b-2"},
		"only in its windows":           {freezeFromTen, "a-0 a-1 b-0 b-1 b-2"},
		"a freeze":                      {freezeUntilNoon, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("a", 0, 1, 8)
			c.add("b", 0, 0, 0)
			c.group("a").Shard = "b"
			c.setBudgets(test.budgets)
			expect(t, "admitted", nodesOf(c.passAfterTimers().Admit), test.admitted)
			expect(t, "admitted while those drain", nodesOf(c.pass().Admit), "")
		})
	}
}

func TestTimersRunInAFreezeAndNodesGoAtItsEnd(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0)
	c.setBudgets(freezeUntilNoon)
	d := c.passAfterTimers()
	expect(t, "delayed", d.Delayed, map[string]*budget.Refusal{"a-0": {Budget: "morning", Needed: 1, Until: noon}})
	expect(t, "next plan", d.Next, noon)
	waits := Explain(c.view("me"), nil, c.options, "a-0").Verdicts["a-0"].Waits
	expect(t, "waits", waits, []Wait{{d.Delayed["a-0"].Reason(), noon}})

	c.now = noon
	expect(t, "admitted", nodesOf(c.pass().Admit), "a-0")
}

func TestAFrozenNodeDoesNotTakeTheTurnOfAnother(t *testing.T) {
	c := newCluster(t)
	c.add("dev", 2)
	c.add("prod", 1)
	expect(t, "unneeded without a budget", timed(c.pass()), "prod-0")
	c.setBudgets("{name: x, match: prod, nodes: 0}")
	expect(t, "admitted", nodesOf(c.passAfterTimers().Admit), "dev-0")
}

func TestNoBudgetKeepsAnUnreadyNode(t *testing.T) {
	c := newCluster(t)
	c.add("a", 8, 8, 8)
	c.editNode(c.add("a", 0), func(n *simulator.Node) { n.Ready = false })
	c.setBudgets("{name: x, nodes: 0}")
	c.pass()
	c.wait(time.Hour)
	expect(t, "admitted", nodesOf(c.pass().Admit), "a-3")
}

func TestAGroupThatGoesAsAWholeNeedsABudgetForAll(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0, 0, 0)
	c.flags.ZeroOrMaxNodeScaling.Value = true
	c.setBudgets("{name: x, nodes: 2}")
	d := c.passAfterTimers()
	expect(t, "admitted", nodesOf(d.Admit), "")
	expect(t, "why", d.Delayed["a-0"].Reason().Message, "it can only go as one of 3 nodes, and the disruption budget x allows 2 at once")
	c.setBudgets("{name: x, nodes: 3}")
	expect(t, "admitted", nodesOf(c.pass().Admit), "a-0 a-1 a-2")
}

func TestTwoReplicasCannotBothTakeTheLastOfABudget(t *testing.T) {
	c := newCluster(t)
	for _, group := range []string{"a", "b"} {
		c.add(group, 8)
		c.group(group).Mode = shard.Evacuate
	}
	c.group("green")
	c.holders["b"] = "other"
	c.setBudgets("{name: x, nodes: 1}")
	mine, theirs := c.view("me"), c.view("other")
	_, first := c.commit(mine)
	_, second := c.commit(theirs)
	expect(t, "stored", [2]bool{first, second}, [2]bool{true, false})
	expect(t, "on planning again", c.passOf("other").Delayed["b-0"], &budget.Refusal{Budget: "x", InUse: 1, Allowed: 1, Needed: 1})
	expect(t, "pods to buy for", len(movingPods(c.view("me"), c.options)), 1)
}

func TestANodeThatTheWatchHasNotDeliveredUsesUpABudget(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0)
	c.group("b")
	c.holders["b"] = "other"
	c.shared.Drains.SetReplacements("b", []ledger.Replacement{{Reason: ledger.Evacuated, Nodes: []string{"b-0"}}})
	c.setBudgets("{name: x, nodes: 1}")
	expect(t, "admitted", nodesOf(c.passAfterTimers().Admit), "")
}

func TestAWaveShrinksToItsBudget(t *testing.T) {
	c := blueAndGreen(t)
	c.setBudgets("{name: x, nodes: 1}")
	c.expectEvacuation("no room", evacuation{Wave: "blue-0", Evacuees: 1})
	c.add("green", 0)
	c.expectEvacuation("while the first drains", evacuation{Draining: "blue-0", Tainted: true, Evacuees: 1})
	c.finish()
	c.expectEvacuation("once it is gone", evacuation{Wave: "blue-1", Tainted: true, Evacuees: 1})
}

func TestAWaveThatCanGetNoRoomGivesUpItsBudget(t *testing.T) {
	c := newCluster(t)
	c.add("blue", 8)
	c.group("blue").Mode = shard.Evacuate
	c.record("green").Backoff.Until = epoch.Add(time.Hour)
	c.editNode(c.add("other", 0), func(n *simulator.Node) { n.Cordoned = true })
	c.group("other").Mode = shard.DownOnly
	c.setBudgets("{name: x, nodes: 1}")
	expect(t, "admitted while the wave waits", nodesOf(c.passAfterTimers().Admit), "")

	c.wait(provisionTime)
	c.pass()
	expect(t, "admitted once it has timed out", nodesOf(c.pass().Admit), "other-0")
	c.finish()
	c.wait(time.Hour)
	c.pass()
	c.pass()
	expect(t, "the wave once green can grow", c.shared.Drains.Wave("blue").Nodes, []string{"blue-0"})
}

func TestAPurchaseDoesNotRaiseAPercentage(t *testing.T) {
	c := blueAndGreen(t)
	c.setBudgets("{name: x, nodes: 33%}")
	c.expectEvacuation("of three nodes", evacuation{Wave: "blue-0", Evacuees: 1})
	c.editNode(c.add("green", 0), func(n *simulator.Node) { n.Ready, n.Created = false, c.now })
	c.expectEvacuation("of three and a new one", evacuation{Wave: "blue-0", Evacuees: 1})
}

func TestAWindowEmptiesAWaveThatHasEvictedNothing(t *testing.T) {
	c := blueAndGreen(t)
	c.setBudgets(freezeFromTen)
	c.now = ten.Add(-time.Minute)
	c.expectEvacuation("before", evacuation{Wave: "blue-0 blue-1", Evacuees: 2})
	c.wait(orderTimeout)
	expect(t, "next plan", c.pass().Next, ten)
	c.now = ten
	const why = ": the disruption budget late lets no node go"
	c.expectEvacuation("frozen", evacuation{Blockers: []string{"blue-0" + why, "blue-1" + why, "blue-2" + why}})
	c.wait(time.Hour)
	c.expectEvacuation("after", evacuation{Wave: "blue-0 blue-1", Evacuees: 2})
}

func TestALoweredBudgetKeepsWhatHasComeFurthest(t *testing.T) {
	c := blueAndGreen(t)
	c.add("green", 0)
	c.expectEvacuation("before", evacuation{Wave: "blue-1 blue-2", Draining: "blue-0", Tainted: true, Evacuees: 3})
	c.setBudgets("{name: x, nodes: 2}")
	c.expectEvacuation("after", evacuation{Wave: "blue-1", Draining: "blue-0", Tainted: true, Evacuees: 2})
}

func TestOnlyABudgetThatNamesItStopsARequestedNode(t *testing.T) {
	for budgets, want := range map[string][2]bool{
		"{name: x, nodes: 2}":                       {true, true},
		"{name: x, nodes: 0}":                       {true, false},
		"{name: x, nodes: 0, reasons: [requested]}": {false, false},
	} {
		c := newCluster(t)
		c.add("a", 8, 8)
		c.setBudgets(budgets)
		gate := budget.NewGate(c.view("me"))
		var goes [2]bool
		for i, node := range []string{"a-0", "a-1"} {
			requested := budget.Disruption{Node: node, Group: "a", Reason: ledger.Requested}
			goes[i] = gate.Check(requested) == nil
			gate.Take(requested)
		}
		expect(t, budgets, goes, want)
	}
}

func TestConsolidationsKeepToTheirBudgets(t *testing.T) {
	for name, test := range map[string]struct {
		budgets string
		want    sizes
		// most is the most nodes in a replacement.
		most int
	}{
		"without one":          {"", sizes{"spot": 3}, 3},
		"one at a time":        {"{name: x, nodes: 1}", sizes{"spot": 3}, 1},
		"one purchase at most": {"{name: x, nodes: 1, reasons: [cheaper]}", sizes{"spot": 3}, 1},
		"frozen":               {"{name: x, nodes: 0}", sizes{"demand": 3}, 0},
		"no purchase":          {"{name: x, nodes: 0, reasons: [cheaper]}", sizes{"demand": 3}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := onDemandFleet(t)
			f.setBudgets(test.budgets)
			most := 0
			for range 50 {
				f.round()
				f.wait(unneededTime / 5)
				for _, replacements := range f.shared.Drains.Replacements {
					most = max(most, len(replacements[0].Nodes))
				}
			}
			expect(t, "sizes", f.sizes(), test.want)
			expect(t, "most nodes at once, and bought", [2]int{most, f.bought}, [2]int{test.most, test.want["spot"]})
		})
	}
}

func TestAWindowEndsAConsolidationAndBacksItOffOnlyTheSecondTime(t *testing.T) {
	c := newPricedCluster(t)
	c.setBudgets(freezeFromTen)
	c.startAndOrder(c.add("dear", 6))
	c.deliverCheapNode()
	expect(t, "abandoned before", c.pass().Abandoned, nil)

	c.now = ten
	d := c.pass()
	expect(t, "admitted", nodesOf(d.Admit), "")
	expect(t, "why", d.Abandoned[0].Why.Message, "the disruption budget late lets no node go")
	expect(t, "replacements", c.shared.Drains.Replacements, nil)
	expect(t, "backed off", c.shared.Drains.NodeBackoff["dear-0"].Active(c.now), false)

	c.startAndOrder("dear-0")
	c.deliverCheapNode()
	c.pass()
	expect(t, "backed off the second time", c.shared.Drains.NodeBackoff["dear-0"].Active(c.now), true)
}
