package disrupt

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// endAndReview does what the drain controller does at the end of a drain.
func (c *cluster) endAndReview(drain ledger.Drain, failure error) {
	drains, v := c.shared.Drains, c.view("me")
	if drains.Fail(drain, v.Position.Changed) || drains.Finish(drain, v.Position.Changed) {
		ReviewDrain(drains, drain, v, failure)
	}
}

func TestADrainThatEvictedInVainIsBackedOffForLongerEachTime(t *testing.T) {
	c := newCluster(t)
	pod := c.pod(c.addIn("x", "a"), 1)
	c.fill("room", "a", 4)

	c.endAndReview(c.evicting(), nil)
	expect(t, "without an eviction", timed(c.pass()), "x-0")

	for _, length := range []time.Duration{15 * time.Minute, 30 * time.Minute, time.Hour} {
		drain := c.evicting()
		c.editPod(c.recreate(pod), moveTo("x-0"))
		pod = c.host("x-0").Pods[0]
		c.endAndReview(drain, nil)
		expect(t, "after an eviction", c.pass().Kept["x-0"], Keep{Reason: reason.DrainFailed, Until: c.now.Add(length)})
		c.wait(length)
	}

	c.shared.Drains.BackOffNode("x-0", c.now)
	c.delete(pod)
	expect(t, "once it is empty", timed(c.pass()), "x-0")
}

func TestAControllerWhoseReplacementWasStrandedIsBackedOffOnEveryNode(t *testing.T) {
	deleted := func(c *cluster) ledger.Drain {
		c.shared.Drains.Entries[0].Phase = ledger.Deleted
		return c.shared.Drains.Entries[0]
	}
	boughtBack := func(c *cluster, replacement *simulator.Pod) {
		c.wait(time.Minute)
		node := c.fill("room", "a", 4)
		c.editNode(node, func(n *simulator.Node) { n.Created = c.now })
		c.editPod(replacement, moveTo(node))
	}
	for name, test := range map[string]struct {
		end  func(c *cluster, replacement *simulator.Pod) (ledger.Drain, error)
		want bool
	}{
		"the scheduler refused its room": {func(c *cluster, replacement *simulator.Pod) (ledger.Drain, error) {
			return c.shared.Drains.Entries[0], &drainrule.Blocker{Pod: replacement, Reason: reason.ReplacementRefused}
		}, true},
		"it outlasted the drain unschedulable": {func(c *cluster, replacement *simulator.Pod) (ledger.Drain, error) {
			c.editPod(replacement, unschedulable)
			return deleted(c), nil
		}, true},
		"a node was bought back for it": {func(c *cluster, replacement *simulator.Pod) (ledger.Drain, error) {
			boughtBack(c, replacement)
			return deleted(c), nil
		}, true},
		"but its controller was scaled out": {func(c *cluster, replacement *simulator.Pod) (ledger.Drain, error) {
			boughtBack(c, replacement)
			c.pod("room-0", 1)
			return deleted(c), nil
		}, false},
		"it moved as planned": {func(c *cluster, replacement *simulator.Pod) (ledger.Drain, error) {
			c.editPod(replacement, moveTo("room-0"))
			return deleted(c), nil
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.options.MaxDrains = 1
			c.add("x", 1, 1)
			c.fill("room", "a", 4)
			drain := c.evicting()
			drain, failure := test.end(c, c.recreate(c.host(drain.Node).Pods[0]))
			c.endAndReview(drain, failure)
			blocker := c.pass().Kept["x-0"].Blocker
			expect(t, "the other node is held", blocker != nil && blocker.Reason == reason.FailedToMove, test.want)
		})
	}
}

func TestPodsThatTookHeadroomAreNotMovedOnToTheNodeThatIsBoughtBack(t *testing.T) {
	for name, test := range map[string]struct {
		to       string
		previous bool
		want     time.Duration
	}{
		"it went as planned":        {to: "gap-0"},
		"it took the headroom":      {to: "room-0", want: 15 * time.Minute},
		"it took the headroom anew": {to: "room-0", previous: true, want: 30 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			pod := c.pod(c.addIn("x", "a"), 1)
			c.fill("gap", "a", 1)
			c.fill("room", "a", 4)
			drain := c.evicting()
			c.configure("headroom: [{name: h, pod: {cpu: 4}, count: 1}]")
			if test.previous {
				c.shared.Drains.BackOffNode("x-0", c.now.Add(-time.Hour))
			}
			c.editPod(c.recreate(pod), moveTo(test.to))
			c.wait(time.Minute)
			c.editNode(c.addIn("x", "a"), func(n *simulator.Node) { n.Created = c.now })

			drain.Phase, c.shared.Drains.Entries[0].Phase = ledger.Deleted, ledger.Deleted
			v := c.view("me")
			c.endAndReview(drain, CheckHeadroom(v, drain, targetsOf(v), c.options))
			expect(t, "back-off", c.shared.Drains.NodeBackoff[test.to].Length.Duration, test.want)
		})
	}
}

func TestAnEvacuationBacksOffOnlyTheControllersWhosePodsDidNotGetAway(t *testing.T) {
	for name, test := range map[string]struct {
		fate func(*simulator.Pod)
		want bool
	}{
		"it moved":                          {moveTo("green-0"), false},
		"it came back":                      {moveTo("blue-0"), true},
		"it is unschedulable":               {unschedulable, true},
		"an older pending one came instead": {func(p *simulator.Pod) { p.Node, p.Created = "blue-0", epoch.Add(-time.Hour) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			pod := c.pod(c.addIn("blue", "a"), 1, app("web"))
			c.fill("green", "a", 4)
			c.group("blue").Mode = shard.Evacuate
			drain := c.evicting()
			c.editPod(c.recreate(pod), test.fate)
			c.endAndReview(drain, nil)
			expect(t, "backed off", c.shared.Drains.OwnerBackoff["web"].Active(c.now), test.want)
		})
	}
}

func TestAHalfBuiltGroupIsBackedOffWhenItsDrainFails(t *testing.T) {
	c := newCluster(t)
	pod := c.pod(c.add("x", 0), 1)
	wholeOnly(c, "x")
	c.record("x").HalfBuilt = c.now
	drain := c.evicting()
	replacement := c.recreate(pod)
	c.endAndReview(drain, nil)
	c.editPod(replacement, moveTo("x-0"))
	expect(t, "kept", c.pass().Kept["x-0"].Reason, reason.DrainFailed)
}
