package disrupt

import (
	"strings"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const provisionTime = 15 * time.Minute

// blueAndGreen has three full nodes to evacuate in waves of two, and no room for their pods yet.
func blueAndGreen(t *testing.T) *cluster {
	c := newCluster(t)
	c.add("blue", 8, 8, 8)
	c.group("blue").Mode = shard.Evacuate
	c.group("green").Mode = shard.UpOnly
	c.options.MaxRemovals = 2
	return c
}

// evacuation is what the operator and the other planners see of one.
type evacuation struct {
	Wave, Draining string
	Tainted        bool
	Evacuees       int
	Blockers       []string
}

// expectEvacuation plans, and also checks that planning again a little later would write nothing.
func (c *cluster) expectEvacuation(when string, want evacuation) {
	c.Helper()
	c.pass()
	c.pass() // Nodes that the first pass admitted make way for the next wave.
	before := stored(c, c.shared.Drains)
	c.wait(time.Second)
	c.pass()
	expect(c, when+": rewritten", stored(c, c.shared.Drains), before)

	v := c.view("me")
	entry := v.Drains().Evacuations[c.group("blue").Shard]
	expect(c, when, evacuation{
		strings.Join(v.Drains().Wave(c.group("blue").Shard).Nodes, " "), nodesOf(v.Drains().Entries), v.EvacuationTainted(v.Group("blue")), len(movingPods(v, c.options)), entry.Progress.Blockers,
	}, want)
}

func (c *cluster) progress() ledger.Progress {
	return c.shared.Drains.Evacuations[c.group("blue").Shard].Progress
}

func TestEvacuationBuysFirstAndEvictsSecond(t *testing.T) {
	c := blueAndGreen(t)
	c.expectEvacuation("no room", evacuation{Wave: "blue-0 blue-1", Evacuees: 2})
	c.editNode(c.add("green", 0), func(n *simulator.Node) { n.Ready, n.Created = false, c.now })
	c.expectEvacuation("room is starting", evacuation{Wave: "blue-0 blue-1", Evacuees: 2})
	c.editNode("green-0", func(n *simulator.Node) { n.Ready = true })
	c.expectEvacuation("room for one", evacuation{Wave: "blue-1 blue-2", Draining: "blue-0", Tainted: true, Evacuees: 3})
	expect(t, "progress", c.progress(), ledger.Progress{Left: 3})

	c.now = epoch.Add(5 * time.Minute)
	c.finish()
	c.expectEvacuation("one is gone", evacuation{Wave: "blue-1 blue-2", Tainted: true, Evacuees: 2})
	expect(t, "progress", c.progress(), ledger.Progress{Done: 1, Left: 2, Forecast: epoch.Add(15 * time.Minute)})

	c.add("green", 0, 0)
	c.pass()
	c.finish()
	c.expectEvacuation("done", evacuation{Tainted: true})
	expect(t, "progress", c.progress(), ledger.Progress{Done: 3})
}

func TestEvictedPodIsNoEvacueeButKeepsItsRoom(t *testing.T) {
	c := blueAndGreen(t)
	c.add("green", 0)
	c.pass()
	c.terminate(c.host("blue-0").Pods[0])
	c.expectEvacuation("evicted", evacuation{Wave: "blue-1 blue-2", Draining: "blue-0", Tainted: true, Evacuees: 2})
}

func TestWhatBlocksAnEvacuation(t *testing.T) {
	each := func(why string) []string { return []string{"blue-0: " + why, "blue-1: " + why, "blue-2: " + why} }
	for name, test := range map[string]struct {
		change func(*cluster)
		want   evacuation
	}{
		"minimum size": {
			func(c *cluster) { c.group("blue").Min = 2 },
			evacuation{Wave: "blue-0", Evacuees: 1, Blockers: each(reason.AtMinimum.Message)[1:]},
		},
		"unmovable pod": {
			func(c *cluster) { c.pod("blue-0", 1, safeToEvict("false")) },
			evacuation{Wave: "blue-1 blue-2", Evacuees: 2, Blockers: []string{"blue-0: pod default/web-3 is annotated safe-to-evict=false"}},
		},
		"pod for blue only": {
			func(c *cluster) { c.pod("blue-0", 1, pinnedTo("blue")) },
			evacuation{Wave: "blue-1 blue-2", Evacuees: 2, Blockers: []string{"blue-0: pod default/web-3 fits nowhere else"}},
		},
		"on completion": {
			func(c *cluster) { c.pod("blue-0", 1, safeToEvict("on-completion")) },
			evacuation{Wave: "blue-1 blue-2", Evacuees: 2, Blockers: []string{"blue-0: waiting for pod default/web-3 to end"}},
		},
		"green cannot grow": {
			func(c *cluster) { c.group("green").Max = 0 },
			evacuation{Blockers: []string{
				"blue-0: pod default/web-0 fits nowhere else", "blue-1: pod default/web-1 fits nowhere else", "blue-2: pod default/web-2 fits nowhere else",
			}},
		},
		"part of a whole group": {
			func(c *cluster) { wholeOnly(c, "blue"); c.group("blue").Min = 1 },
			evacuation{Tainted: true, Blockers: append(each(reason.AtMinimum.Message)[2:], each(reason.WholeGroup.Message)[:2]...)},
		},
		"the cluster's minimum, until room is bought": {
			func(c *cluster) { c.options.Limits = view.Limits{{Measure: view.Cores, Min: 30_000}} },
			evacuation{Wave: "blue-0 blue-1", Evacuees: 2, Blockers: each(reason.AtClusterFloor.Message)[:2]},
		},
		"the cluster's minimum, despite room": {
			func(c *cluster) {
				c.add("green", 0, 0)
				c.options.Limits = view.Limits{{Measure: view.Cores, Min: 50_000}}
			},
			evacuation{Wave: "blue-0 blue-1", Tainted: true, Evacuees: 2, Blockers: each(reason.AtClusterFloor.Message)[:2]},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := blueAndGreen(t)
			test.change(c)
			c.expectEvacuation("blocked", test.want)
			expect(t, "count", c.progress().Blocked, len(test.want.Blockers))
		})
	}
}

func TestWaitingNodeDoesNotHoldRoomThatAnotherCouldUse(t *testing.T) {
	c := newCluster(t)
	c.pod(c.add("blue", 4), 4)
	c.add("blue", 4)
	c.add("green", 6)
	c.group("blue").Mode = shard.Evacuate
	expect(t, "admitted", nodesOf(c.pass().Admit), "blue-1")
}

func TestWaveReservesItsRoomAgainstOtherHolders(t *testing.T) {
	c := blueAndGreen(t)
	c.group("green").Mode = shard.Both
	c.holders["green"], c.flags.ScaleDownUnneededTime.Value = "other", 0
	c.pass()
	c.add("green", 0, 0, 0)
	expect(t, "admitted", nodesOf(c.passOf("other").Admit), "green-2")
}

// taintedBlue has evacuated one node, and waits for the room of the other two.
func taintedBlue(t *testing.T) *cluster {
	c := blueAndGreen(t)
	c.add("green", 0)
	c.pass()
	c.finish()
	c.pass()
	return c
}

func TestEvacuationTaintIsLiftedWhenRoomFailsToCome(t *testing.T) {
	t.Run("ordered", func(t *testing.T) {
		c := taintedBlue(t)
		c.options.MaxRemovals = 1
		c.record("green").Target++
		c.wait(provisionTime - time.Minute)
		c.expectEvacuation("in time", evacuation{Wave: "blue-1", Tainted: true, Evacuees: 1})
		c.wait(time.Minute)
		c.expectEvacuation("another's turn", evacuation{Wave: "blue-2", Evacuees: 1})
		c.wait(provisionTime)
		c.expectEvacuation("again", evacuation{Wave: "blue-1", Evacuees: 1, Blockers: []string{"blue-1: room for its pods did not come within 15m0s"}})
		c.add("green", 0)
		c.expectEvacuation("it came", evacuation{Wave: "blue-2", Draining: "blue-1", Tainted: true, Evacuees: 2})
	})
	t.Run("cannot be ordered", func(t *testing.T) {
		c := taintedBlue(t)
		c.group("green").Max = 1
		blockers := []string{"blue-1: pod default/web-1 fits nowhere else", "blue-2: pod default/web-2 fits nowhere else"}
		c.expectEvacuation("in time", evacuation{Tainted: true, Blockers: blockers})
		c.wait(provisionTime)
		c.expectEvacuation("too late", evacuation{Blockers: blockers})
	})
}

func TestPauseAndReversal(t *testing.T) {
	c := taintedBlue(t)
	c.add("green", 0)
	c.pass()
	c.group("blue").Mode = shard.Paused
	c.expectEvacuation("paused", evacuation{Tainted: true})
	c.wait(time.Hour)
	c.expectEvacuation("still paused", evacuation{Tainted: true})
	expect(t, "progress", c.progress(), ledger.Progress{Done: 1, Left: 2})

	c.group("blue").Mode = shard.Evacuate
	c.expectEvacuation("resumed", evacuation{Wave: "blue-2", Draining: "blue-1", Tainted: true, Evacuees: 2})
	expect(t, "has a forecast", c.progress().Forecast.After(c.now), true)

	c.group("blue").Mode = shard.Both
	c.expectEvacuation("reversed", evacuation{})
	expect(t, "entries", len(c.shared.Drains.Evacuations), 0)
}

func TestRepinningLosesNothing(t *testing.T) {
	for name, holder := range map[string]string{"same holder": "me", "another holder": "other"} {
		for stays, mode := range map[string]shard.Mode{"beside an idle group": shard.Both, "beside an evacuated one": shard.Evacuate} {
			t.Run(name+" "+stays, func(t *testing.T) {
				c := taintedBlue(t)
				*c.group("rest") = shard.Group{ID: "rest", Shard: "blue", Mode: mode}
				c.pass()
				want := c.progress()
				c.group("blue").Shard, c.holders["navy"] = "navy", holder
				for _, replica := range []string{"me", holder, "me", holder} {
					c.passOf(replica)
					v := c.view("me")
					expect(t, "tainted after "+replica, v.EvacuationTainted(v.Group("blue")), true)
				}
				expect(t, "progress", c.progress(), want)
				expect(t, "start", c.shared.Drains.Evacuations["navy"].Started, epoch)
				expect(t, "blue's groups", len(c.shared.Drains.Evacuations["blue"].Groups) == 1, mode == shard.Evacuate)
			})
		}
	}
}

func TestGroupThatIsSwitchedBackIsNotProgress(t *testing.T) {
	c := blueAndGreen(t)
	c.add("navy", 8)
	c.group("navy").Shard, c.group("navy").Mode = "blue", shard.Evacuate
	c.pass()
	c.group("navy").Mode = shard.Both
	c.pass()
	expect(t, "progress", c.progress(), ledger.Progress{Left: 3})
}

func TestFinishedEvacuationDoesNotTaintTheNextGroup(t *testing.T) {
	c := blueAndGreen(t)
	*c.group("old") = shard.Group{ID: "old", Shard: "blue", Mode: shard.Evacuate}
	c.group("blue").Mode = shard.Both
	c.pass()
	c.group("blue").Mode = shard.Evacuate
	c.expectEvacuation("no room yet", evacuation{Wave: "blue-0 blue-1", Evacuees: 2})
}

func TestEvacuationUsesRoomThatOnlyScaleUpsPackerFinds(t *testing.T) {
	c := newCluster(t)
	node := c.add("blue", 0)
	for _, size := range []int{3, 2, 2, 1, 1} {
		c.pod(node, size)
	}
	c.group("blue").Mode = shard.Evacuate
	c.group("green").Mode = shard.UpOnly
	// Largest first puts the 3 on the first node, which leaves a 2 without room.
	c.add("green", 6, 7, 9, 9)
	c.expectEvacuation("with room to the last core", evacuation{Draining: node, Tainted: true, Evacuees: 5})
}

func TestWaveWithoutAnOrderIsReportedSoon(t *testing.T) {
	c := blueAndGreen(t)
	c.pass()
	c.wait(orderTimeout)
	c.pass()
	expect(c, "blockers", c.progress().Blockers, []string{
		"blue-0: no room for its pods is on order, and their events say why",
		"blue-1: no room for its pods is on order, and their events say why",
	})
}

func TestModeFollowsTheConfiguredPinBeforeTheAssignmentDoes(t *testing.T) {
	c := newCluster(t)
	c.group("blue").Pin = "labelled"
	for _, text := range []string{
		"{shards: {new: {mode: paused}}, groups: [{match: blue, shard: new}]}",
		"{shards: {labelled: {mode: paused}}}",
	} {
		c.configure(text)
		expect(c, text, c.view("me").Group("blue").Mode, shard.Paused)
	}
}

func TestScaledInWorkloadExpectsNoReplacements(t *testing.T) {
	c := newCluster(t)
	owner := c.pod(c.add("pool", 0), 1).Traits.Owner.UID
	expect(c, "at full size", c.view("me").ExpectedReplicas(owner, 5), 5)
	c.workloads.Replicas[owner] = 2
	expect(c, "scaled in", c.view("me").ExpectedReplicas(owner, 5), 2)
	expect(c, "of a kind that is not watched", c.view("me").ExpectedReplicas("custom", 5), 5)
}
