package disrupt

import (
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
)

func TestANodeGoesOnlyIfNoChoiceOfTheSchedulerStrandsAPod(t *testing.T) {
	goes := reason.None
	followers := func(c *cluster, topologyKey string) {
		c.pod("x-0", 1, app("leader"))
		c.pods(3, "x-0", 1, near("leader", topologyKey))
	}
	for name, test := range map[string]struct {
		build func(*cluster)
		want  reason.Reason
	}{
		"the leader might land where its followers cannot": {func(c *cluster) {
			followers(c, host)
			c.fill("big", "a", 4)
			c.fill("small", "a", 2)
		}, reason.MayStrand},
		"its followers fit wherever it lands": {func(c *cluster) {
			followers(c, host)
			c.fill("big", "a", 4)
			c.fill("big", "a", 5)
		}, goes},
		"it might land in a zone that is too full": {func(c *cluster) {
			followers(c, zoneLabel)
			c.fill("b", "b", 2)
			c.fill("b", "b", 2)
			c.fill("c", "c", 3)
		}, reason.MayStrand},
		"pods that share a zone, under a PDB of one": {func(c *cluster) {
			c.pods(3, "x-0", 1, near("web", zoneLabel))
			c.fill("b", "b", 4)
			c.setPDB(1)
		}, reason.MovesTogether},
		"the same with room in their zone": {func(c *cluster) {
			c.pods(3, "x-0", 1, near("web", zoneLabel))
			c.fill("a", "a", 4)
			c.fill("b", "b", 4)
			c.setPDB(1)
		}, goes},
		"the same under a PDB of three": {func(c *cluster) {
			c.pods(3, "x-0", 1, near("web", zoneLabel))
			c.fill("b", "b", 4)
			c.setPDB(3)
		}, goes},
		"together, they might pick a host that is too full": {func(c *cluster) {
			c.pods(3, "x-0", 1, near("web", host))
			c.fill("a", "a", 4)
			c.fill("b", "a", 2)
		}, reason.MayStrand},
		"two that may come back, under a PDB of one": {func(c *cluster) {
			c.pods(2, "x-0", 1, tolerant)
			c.fill("a", "a", 4)
			c.setPDB(1)
		}, goes},
		"two that may come back, under a PDB of two": {func(c *cluster) {
			c.pods(2, "x-0", 1, tolerant)
			c.fill("a", "a", 4)
			c.setPDB(2)
		}, goes},
		"followers under a PDB of one, whose leader may come back": {func(c *cluster) {
			c.pod("x-0", 1, app("leader"), tolerant)
			c.pods(2, "x-0", 1, near("leader", host))
			c.fill("a", "a", 4)
			c.setPDB(1)
		}, reason.MovesTogether},
		"sizes that fit in one way only": {func(c *cluster) {
			c.pod("x-0", 2)
			c.pods(2, "x-0", 1, memory(10))
			c.pod(c.fill("a", "a", 2), 0, memory(20), app("cache"))
			c.pod(c.fill("b", "a", 2), 0, memory(40), app("cache"))
		}, goes},
		"sizes that the scheduler can spoil in any order": {func(c *cluster) {
			c.flags.ScaleDownUtilizationThreshold.Value = 1
			c.pods(2, "x-0", 3)
			c.pods(2, "x-0", 2)
			c.fill("a", "a", 6)
			c.fill("b", "a", 4)
		}, reason.MayStrand},
		"a spread over hosts, once the node is gone": {func(c *cluster) {
			c.pod("x-0", 1, spreadOver(host))
			c.pod(c.fill("a", "a", 4), 1, spreadOver(host))
			c.setPDB(1)
		}, goes},
		"but its PDB must allow all of the node's pods to wait for that": {func(c *cluster) {
			c.pods(2, "x-0", 1, spreadOver(host))
			c.pods(2, c.fill("a", "a", 4), 1, spreadOver(host))
			c.setPDB(1)
		}, reason.MovesTogether},
		"a spread over zones keeps a zone's last node": {func(c *cluster) {
			c.pod("x-0", 1, spreadOver(zoneLabel))
			c.pod(c.fill("b", "b", 4), 1, spreadOver(zoneLabel))
		}, reason.NoRoom},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.addIn("x", "a")
			test.build(c)
			d := c.passAfterTimers()
			var got reason.Reason
			if keep, kept := d.Kept["x-0"]; kept {
				got = keep.Blocker.Reason
			}
			expect(t, "cause", got, test.want)
			expect(t, "admitted", nodesOf(d.Admit) == "x-0", test.want == goes)
		})
	}
}

func TestDrainsRunTogetherOnlyIfEveryPodIsAssuredOfANode(t *testing.T) {
	for name, test := range map[string]struct {
		free []int
		want int
	}{
		"the small pod could take the large one's room": {[]int{3, 1}, 1},
		"it could not": {[]int{3, 3}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("x", 3, 1)
			c.flags.ScaleDownUnneededTime.Value = 0
			for i, free := range test.free {
				c.fill([]string{"b", "a"}[i], "a", free)
			}
			d := c.pass()
			expect(t, "unneeded", timed(d), "x-0 x-1")
			expect(t, "admitted", len(d.Admit), test.want)
			expect(t, "and later", len(c.pass().Admit), 0)
		})
	}
}

func TestASpreadOverHostsShrinksInParallel(t *testing.T) {
	c := newCluster(t)
	for range 12 {
		c.pod(c.addIn("a", "a"), 1, spreadOver(host))
	}
	expect(t, "admitted", len(c.passAfterTimers().Admit), 6)
}

func TestManyNodesAtRiskKeepNoNodeWhosePodsAreAssured(t *testing.T) {
	c := newCluster(t)
	c.fill("ample", "a", 4)
	c.fill("tight", "a", 2)
	plain := c.addIn("x", "a")
	c.pod(plain, 4, app("plain"))
	for range 2 * maxAtRisk {
		node := c.addIn("x", "a")
		c.pod(node, 1, app(node))
		c.pods(2, node, 1, near(node, host))
	}
	expect(t, "unneeded", timed(c.pass()), plain)
}

func TestANodeStaysIfAPendingPodCouldTakeItsPodsPlace(t *testing.T) {
	for name, test := range map[string]struct {
		pending []podEdit
		want    string
	}{
		"a sibling":                   {[]podEdit{apart(zoneLabel)}, reason.MayStrand.Message},
		"a pod that avoids it":        {[]podEdit{app("other"), apart(zoneLabel)}, reason.MayStrand.Message},
		"a pod that it avoids":        {nil, reason.MayStrand.Message},
		"a sibling that fits no node": {[]podEdit{apart(zoneLabel), memory(100)}, "room-0"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.pod(c.addIn("a", "west"), 1, apart(zoneLabel))
			c.fill("room", "west", 4)
			c.pod("", 1, test.pending...)
			expect(t, "outcome", c.outcome(), test.want)
		})
	}
}
