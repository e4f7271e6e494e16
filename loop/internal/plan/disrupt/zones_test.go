package disrupt

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// addInZone adds nodes to group "a", whose provider keeps its zones even.
func (c *cluster) addInZone(zone string, loads ...int) {
	record := c.record("a")
	if record.Zones == nil {
		record.Zones = map[string]int{}
	}
	for _, load := range loads {
		c.editNode(c.add("a", load), func(n *simulator.Node) { n.Labels = map[string]string{corev1.LabelTopologyZone: zone} })
		record.Zones[zone]++
	}
	slices.Sort(record.Instances)
}

// endDrain removes a drain's entry and, unless it is cancelled, its empty node.
func (c *cluster) endDrain(i int, cancelled bool) {
	name := c.shared.Drains.Entries[i].Node
	c.shared.Drains.Entries = slices.Delete(c.shared.Drains.Entries, i, i+1)
	if !cancelled {
		c.record("a").Zones[c.host(name).Labels[corev1.LabelTopologyZone]]--
		c.removeNode("a", name)
	}
}

func TestOnlyAFullestZoneLosesANode(t *testing.T) {
	c := newCluster(t)
	c.addInZone("x", 0, 0)
	c.addInZone("y", 9, 9)
	d := c.passAfterTimers()
	expect(t, "admitted", nodesOf(d.Admit), "a-1")
	expect(t, "why the other empty node stays", d.Kept["a-0"].Reason, reason.UnevenZones)
	expect(t, "admitted beside that drain", nodesOf(c.passAfterTimers().Admit), "")
}

func TestAMachineWithoutANodeCountsInItsZone(t *testing.T) {
	c := newCluster(t)
	c.addInZone("x", 0)
	c.addInZone("y", 9)
	c.record("a").Zones["y"]++
	expect(t, "why it stays", c.pass().Kept["a-0"].Reason, reason.UnevenZones)
}

func TestZonesShrinkInRounds(t *testing.T) {
	c := newCluster(t)
	c.addInZone("x", 0, 0)
	c.addInZone("y", 0, 0)
	expect(t, "timers", timed(c.pass()), "a-0 a-1 a-2 a-3")
	c.wait(unneededTime)
	expect(t, "first round", nodesOf(c.pass().Admit), "a-1 a-3")
	c.endDrain(0, false)
	waits := Explain(c.view("me"), nil, c.options, "").Verdicts["a-2"].Waits
	expect(t, "waits of the last node in y, while x has two", waits, []Wait{{Reason: reason.OtherZones}})
	c.endDrain(0, false)
	expect(t, "second round", nodesOf(c.pass().Admit), "a-0 a-2")
}

func TestZonesDoNotHoldAGroupThatGoesWhole(t *testing.T) {
	c := newCluster(t)
	c.addInZone("x", 0, 0, 0)
	c.addInZone("y", 0)
	c.flags.ZeroOrMaxNodeScaling.Value = true
	c.passAfterTimers()
	expect(t, "drains", nodesOf(c.shared.Drains.Entries), "a-0 a-1 a-2 a-3")
}

func TestAnEvacuationKeepsTheZonesEvenAroundANodeThatStays(t *testing.T) {
	c := newCluster(t)
	c.addInZone("x", 0, 0)
	c.addInZone("y", 0, 0)
	c.group("a").Mode = shard.Evacuate
	for _, name := range []string{"a-0", "a-1"} {
		c.editNode(name, func(n *simulator.Node) {
			n.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
		})
	}
	d := c.pass()
	expect(t, "admitted", nodesOf(d.Admit), "a-2")
	expect(t, "why the other stays", d.Kept["a-3"].Reason, reason.UnevenZones)
}

// Drains end in any order, and some are cancelled. The zones never get further
// apart than one machine or than they were, and the group still reaches its minimum.
func TestZonesStayEvenHoweverDrainsEnd(t *testing.T) {
	for seed := range uint64(80) {
		random, c := rand.New(rand.NewPCG(seed, 0)), newCluster(t)
		for zone := range 2 + random.IntN(3) {
			c.addInZone(fmt.Sprint("z", zone), make([]int, 1+random.IntN(4))...)
		}
		c.group("a").Min, c.options.MaxRemovals = random.IntN(3), 1+random.IntN(8)
		if seed%2 == 1 {
			c.group("a").Mode = shard.Evacuate
		}
		gap := func() int {
			sizes := slices.Collect(maps.Values(c.record("a").Zones))
			return slices.Max(sizes) - slices.Min(sizes)
		}
		allowed := max(1, gap())
		drains := func() []ledger.Drain { return c.shared.Drains.Entries }
		for c.passAfterTimers(); len(drains()) > 0; c.passAfterTimers() {
			c.endDrain(random.IntN(len(drains())), random.IntN(4) == 0)
			if gap() > allowed {
				t.Fatalf("seed %d: the zones have %v", seed, c.record("a").Zones)
			}
		}
		expect(t, fmt.Sprint("size left with seed ", seed), c.record("a").Target, c.group("a").Min)
	}
}
