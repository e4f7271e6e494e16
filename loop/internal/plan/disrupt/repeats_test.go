package disrupt

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func (c *cluster) backOffShape(group string, pod *simulator.Pod) {
	c.record(group).ShapeBackoffs = map[string]ledger.ShapeBackoff{pod.Shape.Fingerprint(): {Lasting: true}}
}

func TestANewNodeStaysForAPodThatAnotherGroupFailed(t *testing.T) {
	for name, test := range map[string]struct {
		age       time.Duration
		backedOff bool
		want      reason.Reason
	}{
		"it came after the pod":       {age: time.Minute, want: reason.RoomNeeded},
		"it has failed the pod too":   {age: time.Minute, backedOff: true, want: reason.None},
		"it was there before the pod": {age: 2 * time.Hour, want: reason.None},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.editNode(c.add("a", 0), func(n *simulator.Node) { n.Created = c.now.Add(-test.age) })
			pod := c.pod("", 9)
			c.backOffShape("b", pod)
			if test.backedOff {
				c.backOffShape("a", pod)
			}
			expect(t, "reason", c.pass().Kept["a-0"].Reason, test.want)
		})
	}
}

// Scale-up counts on that room, and would buy it again after each drain.
func TestAYoungNodeStaysForSuchAPodAlsoOnceOthersHaveLandedOnIt(t *testing.T) {
	for age, want := range map[time.Duration]reason.Reason{time.Minute: reason.RoomNeeded, 45 * time.Minute: reason.None} {
		c := newCluster(t)
		c.add("a", 1, 6)
		c.editNode("a-0", func(n *simulator.Node) { n.Created = c.now.Add(-age) })
		c.editNode("a-1", func(n *simulator.Node) { n.Created = c.now.Add(-2 * time.Hour) })
		c.backOffShape("b", c.pod("", 9))
		expect(t, "reason after "+age.String(), c.pass().Kept["a-0"].Reason, want)
	}
}

func TestABackedOffGroupIsNoDestination(t *testing.T) {
	c := blueAndGreen(t)
	c.backOffShape("green", c.pod("blue-0", 1))
	c.expectEvacuation("backed off", evacuation{
		Wave: "blue-1 blue-2", Evacuees: 2, Blockers: []string{"blue-0: pod default/web-3 fits nowhere else"},
	})
}

func TestNoRoomIsBoughtForANodeThatAntiAffinityKeeps(t *testing.T) {
	for name, test := range map[string]struct {
		neighbour string
		want      []string
	}{
		"its only destination bars it":  {"web", []string{"web-1"}},
		"its only destination takes it": {"other", []string{"web-0", "web-1"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("blue", 8)
			c.group("blue").Mode = shard.Evacuate
			c.group("green").Mode = shard.UpOnly
			c.editNode(c.add("fixed", 0), func(n *simulator.Node) {
				n.Labels = map[string]string{"pool": "fixed", corev1.LabelHostname: n.Name}
			})
			c.group("fixed").Max = 1
			c.pod("blue-0", 1, pinnedTo("fixed"), apart(corev1.LabelHostname))
			c.pod("fixed-0", 6, app(test.neighbour))
			c.pass()
			var got []string
			for _, pod := range movingPods(c.view("me"), c.options) {
				got = append(got, pod.Name)
			}
			expect(t, "evacuees", got, test.want)
		})
	}
}

func TestRoomForSomeOfANodesPodsIsBoughtOnlyOnce(t *testing.T) {
	c := newCluster(t)
	node := c.addIn("blue", "a")
	c.pod(node, 1, app("plain"))
	c.pod(node, 1, apart(zoneLabel))
	c.pod(c.fill("green", "b", 1), 1, apart(zoneLabel))
	c.group("blue").Mode = shard.Evacuate
	evacuees := func() int {
		c.pass()
		c.pass()
		return len(movingPods(c.view("me"), c.options))
	}
	expect(t, "at first", evacuees(), 2)
	c.wait(provisionTime)
	expect(t, "after its room has failed to come", evacuees(), 0)
	c.record("teal").Description.Template.Labels[zoneLabel] = "c"
	expect(t, "once another zone can be bought", evacuees(), 2)
}
