package disrupt

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const halfAnHour = `{groups: [{match: "*", maxNodeAge: 30m}]}`

// expiring returns a cluster whose nodes are an hour old, and may be half an hour.
func expiring(t *testing.T, loads ...int) *cluster {
	c := newCluster(t)
	c.configure(halfAnHour)
	c.add("a", loads...)
	return c
}

func (c *cluster) annotate(name, value string) {
	c.editNode(name, func(n *simulator.Node) { n.Annotations = map[string]string{simulator.ReplaceAnnotation: value} })
}

// orderRolls orders what the stored replacements ask for, and returns it as "2 of a".
func (c *cluster) orderRolls() string {
	var ordered []string
	for _, d := range Demand(c.view("me"), c.options.Rules, nil) {
		for _, purchase := range d.Nodes {
			record := c.record(purchase.Group)
			c.shared.Orders.Add(record, purchase.Count, c.now)
			record.Applied += int64(purchase.Count)
			record.Target += purchase.Count
			ordered = append(ordered, fmt.Sprint(purchase.Count, " of ", purchase.Group))
		}
	}
	return strings.Join(ordered, ", ")
}

// boot gives a group the nodes that it has on order, and returns the last.
func (c *cluster) boot(group string) (name string) {
	c.wait(time.Second)
	for record := c.record(group); len(record.Instances) < record.Target; {
		name = c.add(group, 0)
		record.Target--
		c.editNode(name, func(n *simulator.Node) { n.Created, n.ReadySince = c.now, c.now })
	}
	return name
}

// rollToEnd plays every other part until nothing more happens, and returns the nodes that were bought and those that went.
func (c *cluster) rollToEnd() (bought int, drained []string) {
	for idle := 0; idle < 4; idle++ {
		d := c.pass()
		for _, drain := range d.Admit {
			drained = append(drained, drain.Node)
			for _, move := range drain.Moves {
				expect(c, "why "+move.To+" is due", c.view("me").Node(move.To).Due, nil)
			}
		}
		c.finish()
		c.orderRolls()
		for _, g := range c.shared.Assignment.Groups {
			bought += c.record(g.ID).Target - len(c.record(g.ID).Instances)
			c.boot(g.ID)
		}
		if d.Started != nil || len(d.Admit) > 0 {
			idle = 0
		}
		if len(drained) > 100 {
			c.Fatal("it does not come to rest")
		}
	}
	return bought, drained
}

// startRoll returns the node that a pass starts to replace.
func (c *cluster) startRoll() string {
	if started := c.pass().Started; started != nil {
		return started.Nodes[0]
	}
	return ""
}

// holdUp returns the code of what blocks or delays a due node.
func holdUp(d Decision, node string) string {
	switch verdict := d.Due[node]; {
	case len(verdict.Keeps) > 0:
		return verdict.Keeps[0].Reason.Code
	case len(verdict.Waits) > 0:
		return verdict.Waits[0].Reason.Code
	}
	return ""
}

func TestExpiredNodesGoOldestFirstEachForANewOne(t *testing.T) {
	c := expiring(t, 10, 10, 10)
	c.editNode("a-1", func(n *simulator.Node) { n.Created = n.Created.Add(-time.Hour) })
	c.group("other")
	bought, drained := c.rollToEnd()
	expect(t, "drained", drained, []string{"a-1", "a-0", "a-2"})
	expect(t, "bought", bought, 3)
	expect(t, "size", c.record("a").Target, 3)
	expect(t, "left over", len(c.shared.Drains.Replacements)+len(c.shared.Drains.Rolls), 0)
}

func TestARollBuysOnlyTheRoomThatIsMissing(t *testing.T) {
	bought, drained := expiring(t, 5, 5, 5, 5).rollToEnd()
	expect(t, "bought and drained", []int{bought, len(drained)}, []int{2, 4})
}

func TestARollKeepsHeadroom(t *testing.T) {
	c := expiring(t, 0)
	c.configure(`{groups: [{match: "*", maxNodeAge: 30m}], headroom: [{name: spare, pod: {cpu: 8}, count: 1}]}`)
	c.pass()
	expect(t, "ordered", c.orderRolls(), "1 of a")
}

func TestNothingIsDrainedBeforeTheNewNodeIsReady(t *testing.T) {
	c := expiring(t, 10)
	c.pass()
	expect(t, "ordered", c.orderRolls(), "1 of a")
	for range 3 {
		expect(t, "drained", nodesOf(c.pass().Admit), "")
	}
	expect(t, "ordered again", c.orderRolls(), "")
	c.boot("a")
	c.pass()
	admitted := c.pass().Admit
	expect(t, "drained", nodesOf(admitted), "a-0")
	expect(t, "reason", admitted[0].Reason, ledger.Expired)
}

func TestAGroupAtItsMinimumIsRolled(t *testing.T) {
	for _, load := range []int{0, 2} {
		c := expiring(t, load, load, load)
		c.group("a").Min = 3
		bought, drained := c.rollToEnd()
		expect(t, "bought, drained and size", []int{bought, len(drained), c.record("a").Target}, []int{3, 3, 3})
	}
}

func TestAGroupThatCannotGrowUsesRoomElsewhereOrSaysWhyNot(t *testing.T) {
	c := expiring(t, 6, 6)
	c.group("a").Max = 2
	c.group("b")
	expect(t, "at the maximum", holdUp(c.pass(), "a-0"), reason.NoRoomToGrow.Code)
	expect(t, "stored", c.shared.Drains.Rolls["a"], ledger.Roll{Blocked: 2, Blocker: "a-0: " + reason.NoRoomToGrow.Message})

	c.record("b").Target++
	c.boot("b")
	c.group("a").Min = 2
	expect(t, "at both bounds", holdUp(c.pass(), "a-0"), reason.NoRoomToGrow.Code)

	c.group("a").Min = 0
	bought, drained := c.rollToEnd()
	expect(t, "bought and drained", []int{bought, len(drained)}, []int{1, 2})
}

func TestABlockedNodeGetsNothingAndHoldsUpNoOther(t *testing.T) {
	for name, block := range map[string]func(*cluster){
		"pod":         func(c *cluster) { c.pod("a-0", 1, safeToEvict("false")) },
		"no new node": func(c *cluster) { c.pod("a-0", 1, pinnedTo("gone")) },
		"back-off":    func(c *cluster) { c.shared.Drains.BackOffNode("a-0", c.now) },
		"annotation": func(c *cluster) {
			c.editNode("a-0", func(n *simulator.Node) { n.Annotations = map[string]string{simulator.DoNotDisruptAnnotation: "true"} })
		},
	} {
		c := expiring(t, 9, 10)
		block(c)
		bought, drained := c.rollToEnd()
		expect(t, name+": drained", drained, []string{"a-1"})
		expect(t, name+": bought", bought, 1)
		expect(t, name+": blocked", c.shared.Drains.Rolls["a"].Blocked, 1)
	}
}

func TestWhatKeepsAWholeGroupFromBeingRolled(t *testing.T) {
	for want, block := range map[reason.Reason]func(*cluster){
		reason.PodBlocks:       func(c *cluster) { c.setPDB(0) },
		reason.ProviderRollout: func(c *cluster) { c.record("a").Rollout = "an instance refresh is running" },
		reason.GroupNotRolled:  func(c *cluster) { c.flags.ZeroOrMaxNodeScaling.Value = true },
		reason.AtMinimum:       func(c *cluster) { c.group("a").Min = 5 },
		reason.ScaleDownOff:    func(c *cluster) { c.options.Enabled = false },
	} {
		c := expiring(t, 10)
		block(c)
		d := c.pass()
		expect(t, "why", holdUp(d, "a-0"), want.Code)
		expect(t, want.Code+": started", d.Started, nil)
	}
}

func TestARollStartsWithOneNodeAndGoesOnWithATenth(t *testing.T) {
	c := expiring(t, slices.Repeat([]int{10}, 25)...)
	inFlight := func() int {
		for range 6 {
			c.pass()
			c.orderRolls()
		}
		return len(c.shared.Drains.Replacements["a"])
	}
	expect(t, "at first", inFlight(), 1)
	c.boot("a")
	expect(t, "after a good node", inFlight(), 3)
	expect(t, "the others", holdUp(c.pass(), "a-9"), reason.DefaultPace.Code)
}

// tainting returns a cluster in which a-0 has its new node. a-1 has room for its pod, and a-2 has none.
func tainting(t *testing.T) *cluster {
	c := expiring(t, 4, 6, 10)
	c.pass()
	c.orderRolls()
	c.boot("a")
	c.pass()
	return c
}

func TestDueNodesWithRoomAreTaintedBeforeAPodIsEvicted(t *testing.T) {
	c := tainting(t)
	v := c.view("me")
	for name, want := range map[string]bool{"a-0": true, "a-1": true, "a-2": false, "a-3": false} {
		expect(t, name+" is to be tainted", v.WantsEvacuationTaint(v.Node(name)), want)
	}
	taint := func(n *simulator.Node) {
		n.Taints = []corev1.Taint{{Key: "shardscaler.dev/evacuating", Effect: corev1.TaintEffectNoSchedule}}
	}
	for _, name := range []string{"a-0", "a-1"} {
		expect(t, "may evict before "+name+" is tainted", v.ReplacedNodesTainted(v.Node("a-0")), false)
		c.editNode(name, taint)
		v = c.view("me")
	}
	expect(t, "may evict", v.ReplacedNodesTainted(v.Node("a-0")), true)
}

func TestAnAvoidedNodeIsOpenedForAPendingPod(t *testing.T) {
	c := tainting(t)
	c.editNode("a-1", func(n *simulator.Node) { n.Labels = map[string]string{"pool": "special"} })
	c.pod("", 1, pinnedTo("special"))
	expect(t, "drained", nodesOf(c.pass().Admit), "a-0")
	v := c.view("me")
	expect(t, "a-1 is to be tainted", v.WantsEvacuationTaint(v.Node("a-1")), false)
}

func TestPodsDoNotMoveToANodeThatIsAboutToExpire(t *testing.T) {
	c := expiring(t, 4, 6)
	c.editNode("a-1", func(n *simulator.Node) { n.Created = c.now.Add(-29 * time.Minute) })
	expect(t, "started", c.startRoll(), "a-0")
	expect(t, "ordered", c.orderRolls(), "1 of a")
}

func TestATinyMaximumAgeDoesNotLoop(t *testing.T) {
	c := expiring(t, 10, 10)
	c.configure(`{groups: [{match: "*", maxNodeAge: 1ms}]}`)
	bought, _ := c.rollToEnd()
	expect(t, "bought", bought, 2)
}

func TestTheAnnotationIsReadAsPeopleTypeIt(t *testing.T) {
	for value, want := range map[string]string{
		"true": "a-1", "True": "a-1", "TRUE\r\n": "a-1", "yes": "a-1", `"true"`: "a-1", "false": "", "No": "", "": "", "maybe": "",
	} {
		c := newCluster(t)
		c.add("a", 10, 10)
		c.annotate("a-1", value)
		expect(t, fmt.Sprintf("started for %q", value), c.startRoll(), want)
	}
}

func TestARequestedNodeGoesBeforeOlderOnes(t *testing.T) {
	c := expiring(t, 10, 10)
	c.annotate("a-1", "true")
	expect(t, "started", c.startRoll(), "a-1")
}

func TestLosingTheReasonCancelsWhatHasEvictedNothing(t *testing.T) {
	c := tainting(t)
	c.configure("")
	expect(t, "abandoned", c.pass().Abandoned[0].Why, reason.NoLongerWanted)
	expect(t, "left over", len(c.shared.Drains.Replacements)+len(c.shared.Drains.NodeBackoff), 0)

	for evicted, want := range map[bool]string{false: "a-0", true: ""} {
		c = tainting(t)
		c.pass()
		c.shared.Drains.Entries[0].Phase = ledger.Evicting
		if evicted {
			c.terminate(c.host("a-0").Pods[0])
		}
		c.configure("")
		expect(t, fmt.Sprint("cancelled, evicted=", evicted), nodesOf(c.pass().Cancel), want)
	}
}

func TestANodeWhoseDrainsFailMakesWayForTheOthers(t *testing.T) {
	c := tainting(t)
	for range 2 {
		for len(c.shared.Drains.Entries) == 0 {
			c.pass()
		}
		expect(t, "drained", nodesOf(c.shared.Drains.Entries), "a-0")
		c.pass()
		c.shared.Drains.Entries = nil
		expect(t, "abandoned", c.pass().Abandoned[0].Why, reason.DrainEnded)
	}
	expect(t, "started", c.startRoll(), "a-1")
}

func TestAStockOutCostsNoEvictionAndStopsNothing(t *testing.T) {
	c := expiring(t, 10, 10)
	c.pass()
	c.orderRolls()
	c.record("a").Target--
	c.record("a").Backoff = ledger.Backoff{Until: c.now.Add(5 * time.Minute), Reason: "outOfStock"}
	expect(t, "abandoned", c.pass().Abandoned[0].Why, reason.RoomFailed)
	expect(t, "meanwhile", holdUp(c.pass(), "a-0"), reason.CannotBuyFirst.Code)
	c.wait(5 * time.Minute)
	expect(t, "started", c.startRoll(), "a-0")
}

// stopped returns a cluster of outdated nodes whose first new node has gone wrong, and has been removed since.
func stopped(t *testing.T, goWrong func(*cluster)) *cluster {
	c := newCluster(t)
	c.flags.ReplaceOutdated.Value = true
	c.record("a").Description.Template.Labels["image"] = "v1"
	c.add("a", 10, 10)
	c.record("a").Description.ExpectedLabels = map[string]string{"image": "v2"}
	expect(t, "started", c.startRoll(), "a-0")
	c.orderRolls()
	goWrong(c)
	expect(t, "abandoned", c.pass().Abandoned[0].Why, reason.BadNewNode)
	c.removeNode("a", "a-2")
	c.wait(time.Hour)
	return c
}

func outdatedToo(c *cluster) {
	c.boot("a")
	expect(c, "abandoned while the stored template may lag", c.pass().Abandoned, nil)
	c.wait(templateLag)
}

func TestABadNewNodeStopsTheRollForEveryHolder(t *testing.T) {
	for name, goWrong := range map[string]func(*cluster){
		"outdated too": outdatedToo,
		"never Ready": func(c *cluster) {
			c.editNode(c.boot("a"), func(n *simulator.Node) { n.Ready = false })
			c.wait(16 * time.Minute)
		},
		"never registers": func(c *cluster) {
			c.record("a").Backoff = ledger.Backoff{Until: c.now.Add(5 * time.Minute), Reason: ledger.TimedOut}
		},
	} {
		c := stopped(t, goWrong)
		c.holders["a"] = "next"
		d := c.passOf("next")
		expect(t, name+": why", holdUp(d, "a-1"), reason.RollStopped.Code)
		expect(t, name+": started", d.Started, nil)
	}
}

func TestANewNodeThatItsCloudTakesAwayIsNotBad(t *testing.T) {
	c := expiring(t, 10, 10)
	c.pass()
	c.orderRolls()
	lost := c.boot("a")
	c.interrupt(lost)
	c.editNode(lost, func(n *simulator.Node) { n.Ready = false })
	c.wait(16 * time.Minute)
	expect(t, "abandoned", c.pass().Abandoned[0].Why, reason.RoomTaken)
	expect(t, "started again", c.startRoll(), "a-0")
}

func TestHowAStoppedRollResumes(t *testing.T) {
	for name, mend := range map[string]func(*cluster){
		"a new template": func(c *cluster) { c.record("a").Description.ExpectedLabels = map[string]string{"image": "v3"} },
		"a day":          func(c *cluster) { c.wait(24 * time.Hour) },
		"a good node": func(c *cluster) {
			c.record("a").Target++
			c.editNode(c.boot("a"), func(n *simulator.Node) { n.Labels = map[string]string{"image": "v2"} })
		},
		"off and on": func(c *cluster) {
			c.flags.ReplaceOutdated.Value = false
			c.pass()
			c.flags.ReplaceOutdated.Value = true
		},
	} {
		c := stopped(t, outdatedToo)
		mend(c)
		expect(t, name, c.startRoll(), "a-0")
	}
}

func TestARollBuysElsewhereOnlyIfTheGroupSeeksCheaperNodes(t *testing.T) {
	for consolidation, want := range map[string]string{"remove": "1 of a", "replace": "1 of cheap"} {
		c := expiring(t, 10)
		c.group("cheap")
		c.configure(`{groups: [{match: a, hourlyPrice: 1, maxNodeAge: 30m, consolidation: ` + consolidation + `}, {match: cheap, hourlyPrice: 0.5}]}`)
		c.pass()
		expect(t, consolidation, c.orderRolls(), want)
	}
}

func TestARollKeepsZonesEven(t *testing.T) {
	c := expiring(t, 10, 10, 10)
	c.record("a").Zones = map[string]int{}
	for i, zone := range []string{"x", "y", "z"} {
		c.editNode(fmt.Sprint("a-", i), func(n *simulator.Node) { n.Labels = map[string]string{corev1.LabelTopologyZone: zone} })
		c.record("a").Zones[zone]++
	}
	c.pass()
	expect(t, "ordered", c.orderRolls(), "3 of a")
}

func TestAnotherHolderLeavesARollsRoomAlone(t *testing.T) {
	c := expiring(t, 10)
	c.record("b").Target++
	c.boot("b")
	c.holders["b"] = "other"
	expect(t, "started", c.startRoll(), "a-0")
	expect(t, "unneeded", timed(c.passOf("other")), "")
}

func TestABudgetSetsThePaceOfARoll(t *testing.T) {
	c := expiring(t, 10, 10, 10, 10, 10)
	budget := func(nodes string) {
		c.configure(`{groups: [{match: "*", maxNodeAge: 30m}], disruptionBudgets: [{name: b, nodes: ` + nodes + `}]}`)
		for range 4 {
			c.pass()
			c.orderRolls()
		}
	}
	budget("0")
	expect(t, "frozen", c.shared.Drains.Rolls["a"], ledger.Roll{Delay: "the disruption budget b lets no node go"})
	expect(t, "a due node takes pods meanwhile", c.view("me").Node("a-0").TakesPods(), true)
	budget("3")
	expect(t, "at first", len(c.shared.Drains.Replacements["a"]), 1)
	c.boot("a")
	budget("3")
	expect(t, "after a good node", len(c.shared.Drains.Replacements["a"]), 3)
	c.shared.Drains.Entries = nil // The drain controller cancels it.
	budget("0")
	expect(t, "left over", len(c.shared.Drains.Replacements)+len(c.shared.Drains.NodeBackoff), 0)
}

func TestANodeGoesForTheReasonThatTheBudgetsAllow(t *testing.T) {
	c := expiring(t, 10)
	c.annotate("a-0", "true")
	c.configure(`{groups: [{match: "*", maxNodeAge: 30m}], disruptionBudgets: [{name: b, nodes: 0, reasons: [requested]}]}`)
	expect(t, "reason", c.pass().Started.Reason, ledger.Expired)
}

func TestAGroupThatItsOwnRollHasFilledIsNotBlocked(t *testing.T) {
	c := expiring(t, 10, 10, 10)
	c.configure(`{groups: [{match: "*", maxNodeAge: 30m}], disruptionBudgets: [{name: b, nodes: 3}]}`)
	c.group("a").Max = 4
	c.pass()
	c.orderRolls()
	c.boot("a")
	expect(t, "the next node", holdUp(c.pass(), "a-1"), reason.LaterTurn.Code)
	expect(t, "stored", c.shared.Drains.Rolls, nil)
	bought, drained := c.rollToEnd()
	expect(t, "bought and drained", []int{bought, len(drained)}, []int{2, 3})
}

func TestANodeThatWaitsForItsNewOneStillCountsAsHeadroom(t *testing.T) {
	m := model{cluster: expiring(t, 0)}
	m.configure(`{groups: [{match: "*", maxNodeAge: 30m}], headroom: [{name: spare, pod: {cpu: 8}, count: 1}]}`)
	m.pass()
	m.buy(m.view("me"))
	expect(t, "bought for headroom", m.shared.Unstarted("a"), 0)
}

func TestNothingIsBoughtForAPodThatWaitsForTheOldNodesDeletion(t *testing.T) {
	m := model{cluster: newCluster(t)}
	old := m.addIn("x", "a")
	m.annotate(old, "true")
	pod := m.pod(old, 1, spreadOver(host))
	m.pod(m.fill("room", "a", 4), 1, spreadOver(host))
	m.pass()
	expect(t, "reason", m.evicting().Reason, ledger.Requested)
	m.editPod(m.recreate(pod), unschedulable)
	m.buy(m.view("me"))
	expect(t, "bought", m.shared.Unstarted("x")+m.shared.Unstarted("room"), 0)
}

func TestARollBuysWhatASpreadOverHostsNeeds(t *testing.T) {
	// A node that the pods cannot use still counts for their spread, and then each needs a node of its own.
	for unusable, want := range map[bool]string{false: "1 of a", true: "4 of a"} {
		c := newCluster(t)
		for range 3 {
			c.pods(4, c.addIn("a", "x"), 2, spreadOver(host))
		}
		if unusable {
			c.fill("full", "x", 0)
		}
		c.configure(`{groups: [{match: a, maxNodeAge: 30m}]}`)
		c.pass()
		expect(t, fmt.Sprint("ordered, unusable=", unusable), c.orderRolls(), want)
	}
}

func TestNoNodeIsBoughtWhoseRoomAPendingPodCouldTakeFirst(t *testing.T) {
	for name, test := range map[string]struct {
		pending []podEdit
		bought  int
	}{
		"a sibling":                   {[]podEdit{apart(zoneLabel)}, 0},
		"a pod that it avoids":        {nil, 0},
		"a sibling that fits no node": {[]podEdit{apart(zoneLabel), memory(100)}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.configure(halfAnHour)
			c.pod(c.addIn("a", "west"), 6, apart(zoneLabel))
			for i := range maxRoomlessClasses {
				c.pod("", 20+i, app("too-large"))
			}
			c.pod("", 6, test.pending...)
			bought, _ := c.rollToEnd()
			expect(t, "bought", bought, test.bought)
		})
	}
}
