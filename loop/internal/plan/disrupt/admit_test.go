package disrupt

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestDrainEntries(t *testing.T) {
	c := newCluster(t)
	c.add("a", 6, 2, 0, 0)
	c.editNode("a-3", unready)
	c.pod("a-2", 1, daemon)
	c.pass()
	c.wait(20 * time.Minute)
	entry := func(node string, reason ledger.Reason) ledger.Drain {
		return ledger.Drain{Node: node, Instance: node, Group: "a", Reason: reason, Started: c.now, Deadline: c.now.Add(ledger.DrainDeadline)}
	}
	busy := entry("a-1", ledger.Underutilized)
	busy.Busy, busy.Moves, busy.Replicas = true, []ledger.Move{{Pod: "web-1", To: "a-0"}}, map[types.UID]int{"web-of-2": 1}
	expect(t, "drains", c.pass().Admit, []ledger.Drain{entry("a-3", ledger.Unready), entry("a-2", ledger.Empty), busy})
}

func TestWaits(t *testing.T) {
	const never = 0
	later := epoch.Add(9 * time.Minute)
	for name, test := range map[string]struct {
		change func(*cluster)
		// want is the minute at which the empty node a-0 goes.
		want time.Duration
	}{
		"unneeded time":     {func(*cluster) {}, 10},
		"the group's own":   {func(c *cluster) { c.configure("groups: [{match: a, scaleDownUnneededTime: 2m}]") }, 2},
		"unready time":      {func(c *cluster) { c.editNode("a-0", unready) }, 20},
		"after add":         {func(c *cluster) { c.record("a").Timers.LastAdd = later }, 19},
		"after another add": {func(c *cluster) { c.record("b").Timers.LastAdd = later }, 10},
		"after failure":     {func(c *cluster) { c.record("a").Timers.LastFailedRemoval = later }, 12},
		"another's failure": {func(c *cluster) { c.record("b").Timers.LastFailedRemoval = later }, 10},
		"after any delete":  {func(c *cluster) { c.record("b").Timers.LastDelete, c.options.DelayAfterDelete = later, 5*time.Minute }, 14},
		"per group": {func(c *cluster) {
			c.record("b").Timers.LastDelete, c.options.DelayAfterDelete, c.options.DelayPerGroup = later, 5*time.Minute, true
		}, 10},
		"record was lost":  {func(c *cluster) { c.record("a").QuietUntil = epoch.Add(15 * time.Minute) }, 15},
		"drains were lost": {func(c *cluster) { c.shared.Drains.QuietUntil = epoch.Add(15 * time.Minute) }, 15},
		"order unstarted":  {func(c *cluster) { c.shared.Orders.Add(c.record("a"), 1, epoch) }, never},
		"provider is down": {func(c *cluster) { c.record("a").ReadError = "timeout" }, never},
		"on completion":    {func(c *cluster) { c.pod("a-0", 1, safeToEvict("on-completion")) }, never},
		"halted": {func(c *cluster) {
			for range 4 {
				c.editNode(c.add("b", 9), unready)
			}
		}, never},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("a", 0)
			test.change(c)
			d := c.pass()
			for len(d.Admit) == 0 && !d.Next.IsZero() {
				c.now = d.Next.Add(-time.Second)
				expect(t, "a second early", nodesOf(c.pass().Admit), "")
				c.now = d.Next
				d = c.pass()
			}
			if test.want == never {
				c.wait(time.Hour)
				d = c.pass()
				expect(t, "admitted and timed", []string{nodesOf(d.Admit), timed(d)}, []string{"", "a-0"})
			} else if nodesOf(d.Admit) != "a-0" || c.now.Sub(epoch) != test.want*time.Minute {
				t.Errorf("after %s, admitted %q", c.now.Sub(epoch), nodesOf(d.Admit))
			}
		})
	}
}

func TestNodeGoesAsSoonAsItsPodCompletes(t *testing.T) {
	c := newCluster(t)
	job := c.pod(c.add("a", 0), 1, safeToEvict("on-completion"))
	expect(t, "while it runs", nodesOf(c.passAfterTimers().Admit), "")
	c.delete(job)
	expect(t, "afterwards", nodesOf(c.pass().Admit), "a-0")
}

func TestPDBsAcrossDrains(t *testing.T) {
	movable := []podEdit{bare, safeToEvict("true")}
	for name, test := range map[string]struct {
		allowed, podsEach int
		edits             []podEdit
		want              int
	}{
		"one":                     {1, 1, nil, 1},
		"two":                     {2, 1, nil, 2},
		"half a node is left":     {3, 2, nil, 1},
		"one after another":       {1, 2, nil, 1},
		"never replaced":          {1, 2, movable, 0},
		"never replaced, but few": {2, 2, movable, 1},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("room", 6, 6)
			for _, group := range []string{"a", "b", "c"} {
				node := c.add(group, 0)
				for range test.podsEach {
					c.pod(node, 1, test.edits...)
				}
			}
			c.setPDB(test.allowed)
			c.holders["c"] = "other"
			c.passOf("other")
			c.passAfterTimers()
			c.passOf("other")
			expect(t, "drains", len(c.shared.Drains.Entries), test.want)
		})
	}
}

func TestPDBThatOurDrainExhaustedCostsNoTimer(t *testing.T) {
	c := newCluster(t)
	c.add("a", 6, 1, 1)
	c.setPDB(1)
	expect(t, "first", nodesOf(c.passAfterTimers().Admit), "a-2")
	c.delete(c.host("a-2").Pods[0])
	c.setPDB(0)
	d := c.pass()
	expect(t, "admitted and timed", []string{nodesOf(d.Admit), timed(d)}, []string{"", "a-1"})
}

func TestEvictedPodKeepsItsRoom(t *testing.T) {
	t.Run("where it was planned", func(t *testing.T) {
		c := newCluster(t)
		c.add("a", 6, 3)
		c.passAfterTimers()
		c.delete(c.host("a-1").Pods[0])
		c.add("b", 2)
		c.editNode("b-0", unready)
		c.pass()
		c.wait(time.Hour)
		expect(t, "admitted", nodesOf(c.pass().Admit), "")
	})
	t.Run("elsewhere, once that is taken", func(t *testing.T) {
		c := newCluster(t)
		c.add("a", 6, 3)
		c.passAfterTimers()
		c.terminate(c.host("a-1").Pods[0])
		c.pod("a-0", 4)
		c.add("b", 0)
		expect(t, "b-0", c.passAfterTimers().Kept["b-0"].Reason, reason.RoomNeeded)
	})
	t.Run("but not for a hung deletion", func(t *testing.T) {
		c := newCluster(t)
		c.add("a", 3)
		c.add("b", 6)
		c.passAfterTimers()
		c.editPod(c.host("a-0").Pods[0], moveTo(c.add("c", 6)))
		c.delete(c.host("b-0").Pods[0])
		c.shared.Drains.Entries[0].Phase, c.record("a").ReadError = ledger.Deleting, "timeout"
		expect(t, "admitted", nodesOf(c.passAfterTimers().Admit), "b-0")
	})
}

func TestCancellingDrains(t *testing.T) {
	full := func(c *cluster) { c.pod("a-0", 4) }
	for name, test := range map[string]struct {
		change func(*cluster)
		want   string
	}{
		"nothing changed":   {func(*cluster) {}, ""},
		"room was taken":    {full, "a-1"},
		"but there is more": {func(c *cluster) { full(c); c.add("b", 6) }, ""},
		"too late":          {func(c *cluster) { full(c); c.shared.Drains.Entries[0].Phase = ledger.Deleting }, ""},
		"not ours":          {func(c *cluster) { full(c); c.add("b", 10); c.holders["a"] = "other" }, ""},
		"paused":            {func(c *cluster) { c.group("a").Mode = shard.Paused }, "a-1"},
		"switched off":      {func(c *cluster) { c.options.Enabled = false }, "a-1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("a", 6, 3)
			c.passAfterTimers()
			test.change(c)
			expect(t, "cancelled", nodesOf(c.pass().Cancel), test.want)
			expect(t, "entry is gone", len(c.shared.Drains.Entries) == 0, test.want != "")
		})
	}
}

func TestOnlyOneOfTwoRacingPlansIsAdmitted(t *testing.T) {
	c := newCluster(t)
	c.add("a", 4)
	c.add("b", 4)
	c.flags.ScaleDownUnneededTime.Value = 0
	// Each takes the other for dead, or they would agree on one node.
	c.holders = map[string]string{"a": "me", "b": ""}
	first := c.view("me")
	c.holders = map[string]string{"a": "", "b": "other"}
	for _, v := range []*view.View{first, c.view("other")} {
		d, admitted := c.commit(v)
		expect(t, "planned", len(d.Admit), 1)
		expect(t, "admitted", admitted, v.Group("a").Held)
	}
	expect(t, "on a fresh view", c.passOf("other").Kept["b-0"].Reason, reason.RoomNeeded)
}

func TestParallelism(t *testing.T) {
	c := newCluster(t)
	c.add("a", 6, 6, 1, 1, 1, 0, 0)
	c.options.MaxRemovals, c.options.MaxDrains = 4, 1
	expect(t, "at first", nodesOf(c.passAfterTimers().Admit), "a-4 a-5 a-6")
	expect(t, "while it drains", nodesOf(c.pass().Admit), "")
	c.shared.Drains.Entries[2].Phase = ledger.Deleting
	expect(t, "once it is empty", nodesOf(c.pass().Admit), "a-3")
}

func TestWholeGroupGoesDespiteParallelism(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0, 0, 0)
	wholeOnly(c, "a")
	c.options.MaxRemovals = 2
	expect(t, "admitted", nodesOf(c.passAfterTimers().Admit), "a-0 a-1 a-2")
}

func TestShardsTakeTurns(t *testing.T) {
	for name, holders := range map[string][]string{"one holder": {"me", "me", "me"}, "three": {"x", "y", "z"}} {
		for load, other := range []string{"empty", "busy"} {
			t.Run(name+"/"+other, func(t *testing.T) {
				c := newCluster(t)
				c.add("room", 6, 6, 6)
				for i, group := range []string{"a", "b", "c"} {
					c.add(group, load, load, load)
					c.holders[group] = holders[i]
				}
				c.flags.ScaleDownUnneededTime.Value, c.options.MaxDrains, c.options.MaxRemovals = 0, 1, 1+9*load
				order := ""
				for range 9 {
					for _, holder := range holders {
						c.wait(time.Second)
						c.passOf(holder)
					}
					for _, drain := range c.shared.Drains.Entries {
						order += drain.Group
					}
					c.finish()
				}
				// In the first round, a joins the queue before the others have asked.
				if !slices.Contains([]string{"abcabcabc", "aabcabcbc"}, order) {
					t.Errorf("order is %s", order)
				}
			})
		}
	}
}

func TestSlotsOfOtherShards(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*cluster)
		want   int
	}{
		"one is left for a waiter": {func(c *cluster) { c.shared.Drains.Entries = nil }, 2},
		"but not for a dead one":   {func(c *cluster) { c.shared.Drains.Entries, c.holders["b"] = nil, "" }, 3},
		"deletions use them":       {func(*cluster) {}, 0},
		"a hung one uses none": {func(c *cluster) {
			c.record("b").Operation = &ledger.Operation{Started: c.now.Add(-time.Minute)}
			c.passOf("other")
		}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("a", 0, 0, 0, 0)
			c.add("b", 0, 0, 0, 0)
			c.holders["b"], c.flags.ScaleDownUnneededTime.Value, c.options.MaxRemovals = "other", 0, 3
			for i := range c.passOf("other").Admit {
				c.shared.Drains.Entries[i].Phase = ledger.Deleting
			}
			c.wait(time.Second)
			test.change(c)
			expect(t, "admitted", len(c.pass().Admit), test.want)
		})
	}
}

func TestAdmissionsStopBeforeTheEntriesOutgrowTheirObject(t *testing.T) {
	c := newCluster(t)
	c.add("a", make([]int, 2000)...)
	c.options.MaxRemovals = 2000
	expect(t, "admitted", len(c.passAfterTimers().Admit), maxMoves/entrySize(0))
}
