package disrupt

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func (c *cluster) interrupt(node string) {
	c.editNode(node, func(n *simulator.Node) {
		n.Taints = append(n.Taints, corev1.Taint{Key: "aws-node-termination-handler/spot-itn", Effect: corev1.TaintEffectNoSchedule})
	})
}

func TestAnInterruptedNodesPodsAreDemandUntilTheyAreEvicted(t *testing.T) {
	c := newCluster(t)
	node := c.add("spot", 0)
	evicted := c.pod(node, 1)
	kept := []*simulator.Pod{c.pod(node, 1, safeToEvict("false")), c.pod(node, 1, safeToEvict("on-completion"))}
	c.pod(node, 1, daemon)
	c.pod(node, 1, bare)
	c.options.Enabled = false
	c.interrupt(node)
	expect(t, "after the notice", len(movingPods(c.view("me"), c.options)), 3)
	c.terminate(evicted)
	expect(t, "after the handler's eviction", movingPods(c.view("me"), c.options), kept)
}

func TestRoomIsHeldForANodeThatIsInterruptedAndCannotBeDrained(t *testing.T) {
	c := newCluster(t)
	node := c.add("spot", 0)
	c.pod(node, 6, safeToEvict("false"))
	c.add("room", 0, 0)
	c.interrupt(node)
	expect(t, "removed", nodesOf(c.passAfterTimers().Admit), "room-1")
}

func TestAnInterruptedNodeIsDrainedOnceItsPodsHaveRoom(t *testing.T) {
	c := newCluster(t)
	c.configure("disruptionBudgets: [{name: freeze, nodes: 0}]")
	c.interrupt(c.add("spot", 8))
	expect(t, "without room", nodesOf(c.pass().Admit), "")
	c.add("other", 0)
	c.group("spot").Min = 1
	expect(t, "at the minimum", nodesOf(c.pass().Admit), "")
	c.group("spot").Min = 0
	admitted := c.pass().Admit
	expect(t, "with room", nodesOf(admitted), "spot-0")
	expect(t, "reason", admitted[0].Reason, ledger.Interrupted)
}

func TestAnInterruptedNodeIsNoDomainOfASpreadOverHosts(t *testing.T) {
	c := newCluster(t)
	node := c.addIn("spot", "a")
	c.pods(2, node, 1, app("web"), spreadOver(host))
	c.interrupt(node)
	expect(t, "waits", Explain(c.view("me"), nil, c.options, node).Verdicts[node].Waits, []Wait{{Reason: reason.RoomToCome}})
	c.pods(2, c.addIn("other", "a"), 1, app("web"), spreadOver(host))
	expect(t, "drained", nodesOf(c.pass().Admit), node)
}

func TestAnInterruptedNodeThatAPendingPodNeedsIsNotDrainedAgain(t *testing.T) {
	c := newCluster(t)
	node := c.add("spot", 0)
	c.group("spot").Max = 1
	c.editNode(node, func(n *simulator.Node) {
		n.Labels = map[string]string{"pool": "special"}
		n.Taints = []corev1.Taint{{Key: "aws-node-termination-handler/spot-itn", Effect: corev1.TaintEffectPreferNoSchedule}}
	})
	expect(t, "drained", nodesOf(c.pass().Admit), node)
	c.pod("", 1, pinnedTo("special"))
	expect(t, "cancelled", nodesOf(c.pass().Cancel), node)
	d := c.pass()
	expect(t, "drained again", nodesOf(d.Admit), "")
	expect(t, "why not", d.Kept[node].Reason, reason.PodPending)
}

func TestAWithdrawnNoticeCancelsADrainThatHasEvictedNothing(t *testing.T) {
	for evicted, want := range map[bool]string{false: "spot-0", true: ""} {
		c := newCluster(t)
		node := c.add("spot", 0)
		pods := c.pods(2, node, 1)
		c.fill("other", "a", 4)
		c.interrupt(node)
		c.evicting()
		if evicted {
			c.terminate(pods[0])
		}
		c.editNode(node, func(n *simulator.Node) { n.Taints = nil })
		expect(t, fmt.Sprint("cancelled, evicted=", evicted), nodesOf(c.pass().Cancel), want)
	}
}
