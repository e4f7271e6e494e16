package loop_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestAnInterruptedNodeIsReportedOnce(t *testing.T) {
	a := group("a", 2)
	a.Min = 2
	inCluster(t, []sim.GroupConfig{a}, func(t *testing.T, c *cluster) {
		c.start(2)
		pass(time.Minute)
		node := c.nodes()[0]
		node.Spec.Taints = []corev1.Taint{{Key: "aws-node-termination-handler/spot-itn", Effect: corev1.TaintEffectNoSchedule}}
		expect.Must(c.api.CoreV1().Nodes().Update(t.Context(), &node, metav1.UpdateOptions{}))
		pass(time.Minute)
		c.wantSums("shardscaler_group_interrupted_nodes", `{node_group="a",shard="a"} 1`)
		expect.Equal(t, "events", c.eventCounts("NodeInterrupted"), []int32{1})
		c.replicas[0].wantOnPage(t, "/", "1 interrupted")
	})
}
