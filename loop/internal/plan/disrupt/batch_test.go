package disrupt

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestEveryNodeOfAWholeGroupNeedsASlot(t *testing.T) {
	for name, test := range map[string]struct{ load, removals, drains int }{
		"removal slots":                 {0, 3, 3},
		"drain slots":                   {1, 10, 3},
		"more nodes than removal slots": {0, 2, 2},
		"more nodes than drain slots":   {1, 10, 2},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.options.MaxRemovals, c.options.MaxDrains = test.removals, test.drains
			c.add("room", 6, 6)
			c.add("a", test.load)
			expect(t, "first", nodesOf(c.passAfterTimers().Admit), "a-0")
			c.add("whole", test.load, test.load, test.load)
			wholeOnly(c, "whole")
			expect(t, "beside another drain", nodesOf(c.passAfterTimers().Admit), "")
			c.finish()
			expect(t, "alone", nodesOf(c.pass().Admit), "whole-0 whole-1 whole-2")
		})
	}
}

func TestSingleNodesDoNotStarveAWholeGroup(t *testing.T) {
	c := newCluster(t)
	c.options.MaxRemovals, c.flags.ScaleDownUnneededTime.Value, c.holders["a"] = 3, 0, "other"
	c.add("a", make([]int, 10)...)
	c.add("whole", 0, 0, 0)
	wholeOnly(c, "whole")
	expect(t, "single nodes", len(c.passOf("other").Admit), 3)
	c.wait(time.Second)
	expect(t, "while they go", nodesOf(c.pass().Admit), "")
	c.finish()
	c.wait(time.Second)
	expect(t, "the shard that has waited longer", len(c.passOf("other").Admit), 1)
	c.finish()
	expect(t, "that shard again", nodesOf(c.passOf("other").Admit), "")
	expect(t, "the group", nodesOf(c.pass().Admit), "whole-0 whole-1 whole-2")
}

func TestAWholeGroupThatWouldOutgrowTheDrainsObjectStays(t *testing.T) {
	c := newCluster(t)
	c.add("a", make([]int, maxMoves/entrySize(0)+1)...)
	wholeOnly(c, "a")
	c.add("b", 0)
	expect(t, "admitted", nodesOf(c.passAfterTimers().Admit), "b-0")
}

func TestAWholeGroupsDrainsEndTogether(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0, 0, 0)
	wholeOnly(c, "a")
	c.passAfterTimers()
	expect(t, "cancelled while all go on", nodesOf(c.pass().Cancel), "")
	c.shared.Drains.Entries = c.shared.Drains.Entries[1:]
	expect(t, "cancelled after one has failed", nodesOf(c.pass().Cancel), "a-0 a-1")
}

func TestAHalfBuiltGroupGoesAtOnceThoughItsPodsHaveNoRoom(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*cluster)
		want   string
		moves  int
	}{
		"no room":                        {func(*cluster) {}, "a-0 a-1", 0},
		"a request cannot be taken back": {func(c *cluster) { c.record("a").Target, c.record("a").Unfulfilled.GivenUp = 4, true }, "a-0 a-1", 0},
		"a machine may still come":       {func(c *cluster) { c.record("a").Target = 3 }, "", 0},
		"the rest is ordered again":      {func(c *cluster) { c.shared.Orders.Add(c.record("a"), 2, c.now) }, "", 0},
		"a pod must not be evicted":      {func(c *cluster) { c.pod("a-0", 1, safeToEvict("false")) }, "", 0},
		"a PDB allows all evictions":     {func(c *cluster) { c.setPDB(2) }, "a-0 a-1", 0},
		"a PDB needs replacements":       {func(c *cluster) { c.setPDB(1) }, "", 0},
		"and they have room":             {func(c *cluster) { c.setPDB(1); c.add("b", 0, 0); c.group("b").Min = 2 }, "a-0 a-1", 2},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("a", 8, 8)
			wholeOnly(c, "a")
			c.record("a").HalfBuilt, c.record("a").Timers.LastAdd = c.now, c.now
			test.change(c)
			admitted, moves := c.pass().Admit, 0
			for _, drain := range admitted {
				expect(t, "reason", drain.Reason, ledger.HalfBuilt)
				moves += len(drain.Moves)
			}
			expect(t, "admitted", nodesOf(admitted), test.want)
			expect(t, "moves", moves, test.moves)
			expect(t, "cancelled", nodesOf(c.pass().Cancel), "")
		})
	}
}
