package disrupt

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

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
