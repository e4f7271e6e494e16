package disrupt

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/simulator"
)

// explain also checks that asking changes no decision.
func (c *cluster) explain(node string) NodeVerdict {
	c.Helper()
	v := c.view("me")
	explanation, plain := Explain(v, targetsOf(v), c.options, node), Plan(v, targetsOf(v), c.options)
	expect(c, "admitted", explanation.Admit, plain.Admit)
	expect(c, "unneeded", explanation.Unneeded, plain.Unneeded)
	verdict, found := explanation.Verdicts[node]
	if !found {
		c.Fatalf("%s has no verdict", node)
	}
	return verdict
}

func TestEveryKeepOfANodeIsFound(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0)
	c.add("b", 0)
	c.group("a").Min = 1
	c.setPDB(0)
	c.editNode("a-0", func(n *simulator.Node) {
		n.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
	})
	c.pod("a-0", 3, safeToEvict("false"), bare)
	c.pod("a-0", 4, pinnedTo("a"), func(p *corev1.Pod) { p.Labels = nil })
	verdict := c.explain("a-0")
	var keeps []string
	for _, keep := range verdict.Keeps {
		keeps = append(keeps, keep.String())
	}
	expect(t, "keeps", keeps, []string{
		reason.Annotated.Message, reason.Utilized.Message, reason.AtMinimum.Message,
		"pod default/web-0 " + reason.NotSafeToEvict.Message,
		"pod default/web-0 " + reason.PDBExhausted.Message,
		"pod default/web-0 " + reason.NotReplicated.Message,
		"pod default/web-1 " + reason.NoRoom.Message,
	})
	expect(t, "utilization and threshold", []float64{verdict.Utilization, verdict.Threshold}, []float64{0.7, 0.5})
	expect(t, "waits", verdict.Waits, []Wait{{reason.UnneededTime, c.now.Add(unneededTime)}})
}

func TestTheWaitsOfAnUnneededNodeEndWhenItGoes(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0)
	c.pass()
	c.wait(time.Minute)
	c.record("a").Timers.LastAdd = c.now
	expect(t, "at first", c.explain("a-0").Waits, []Wait{{reason.UnneededTime, epoch.Add(unneededTime)}, {reason.AfterAdd, epoch.Add(11 * time.Minute)}})
	c.wait(10*time.Minute - time.Second)
	expect(t, "a second early", c.explain("a-0").Waits, []Wait{{reason.AfterAdd, epoch.Add(11 * time.Minute)}})
	c.wait(time.Second)
	expect(t, "on time", c.explain("a-0").Waits, nil)
	expect(t, "admitted", nodesOf(c.pass().Admit), "a-0")
}

func TestAnEligibleNodeSaysWhyItIsPassedOver(t *testing.T) {
	for want, hold := range map[reason.Reason]func(*cluster){
		reason.NoSlot:       func(c *cluster) { c.options.MaxDrains = 1 },
		reason.OtherDrains:  func(c *cluster) { c.setPDB(1) },
		reason.Unresponsive: func(c *cluster) { c.record("a").ReadError = "timeout" },
	} {
		c := newCluster(t)
		c.add("a", 1, 1)
		c.add("b", 6)
		c.pass()
		c.wait(unneededTime)
		hold(c)
		expect(t, "waits", c.explain("a-0").Waits, []Wait{{Reason: want}})
	}
}

func TestEvacuatedNodesSayWhereTheyAreInLine(t *testing.T) {
	c := newCluster(t)
	c.add("a", 9, 9)
	c.group("b")
	c.group("a").Mode, c.options.MaxRemovals = shard.Evacuate, 1
	expect(t, "in the wave", c.explain("a-0").Waits, []Wait{{Reason: reason.RoomToCome}})
	expect(t, "behind it", c.explain("a-1").Waits, []Wait{{Reason: reason.LaterWave}})
}
