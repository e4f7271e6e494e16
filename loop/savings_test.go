package loop_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// withADearNode has a pod on a node at 1 an hour, beside a group whose nodes cost 0.25.
func withADearNode(t *testing.T, faults sim.Faults, replicas int, dryRun bool, test func(t *testing.T, c *cluster, node string)) {
	dear, spot := group("dear", 1), group("spot", 0)
	dear.HourlyPrice, spot.HourlyPrice, spot.Faults = 1, 0.25, faults
	inCluster(t, []sim.GroupConfig{dear, spot}, func(t *testing.T, c *cluster) {
		c.options.Group.Consolidation.Value, c.options.DryRun = provider.ConsolidationReplace, dryRun
		c.options.Group.ScaleDownUnneededTime.Value, c.options.Group.ScaleDownDelayAfterAdd.Value = time.Minute, time.Minute
		c.start(replicas)
		node := c.nodes()[0].Name
		c.addPod("3", node, nil)
		pass(30 * time.Second)
		test(t, c, node)
	})
}

func (c *cluster) replacementEvents() (messages []string) {
	for _, event := range expect.Must(c.api.CoreV1().Events("").List(c.t.Context(), metav1.ListOptions{})).Items {
		if strings.HasPrefix(event.Reason, "Replacement") {
			messages = append(messages, event.Message)
		}
	}
	return messages
}

func TestASavingIsProposedThenInFlightAndThenMade(t *testing.T) {
	withADearNode(t, sim.Faults{}, 2, false, func(t *testing.T, c *cluster, node string) {
		c.wantSums("shardscaler_hourly_", `bill{prices="real"} 1`, `bill_lower_bound{prices="real"} 0.1875`,
			`savings_proposed{prices="real"} 0.75`, `savings_in_flight{prices="real"} 0`)
		c.replicas[1].wantOnPage(t, "/", "Proposing", node, "1 node of spot", "0.75 an hour (75%)")

		pass(45 * time.Second)
		c.wantSums("shardscaler_hourly_", `savings_proposed{prices="real"} 0`, `savings_in_flight{prices="real"} 0.75`, `savings_total{prices="real"} 0`)
		c.replicas[0].wantOnPage(t, "/", "Replacing", "buying", "to replace dearer nodes, such as "+node)

		pass(time.Minute)
		c.replicas[0].wantOnPage(t, "/", "Replacing", "draining")
		// No kubelet ends the evicted pod.
		expect.NoError(t, c.api.CoreV1().Pods("default").Delete(t.Context(), c.pods()[0].Name, *metav1.NewDeleteOptions(0)))
		pass(time.Minute)
		c.wantSums("shardscaler_hourly_", `bill{prices="real"} 0.25`, `savings_in_flight{prices="real"} 0`, `savings_total{prices="real"} 0.75`)
		c.wantSums("shardscaler_replacements_", `started_total{reason="cheaper"} 1`, `completed_total 1`, `abandoned_total{reason="nodesStay"} 0`)
		expect.Equal(t, "events", c.replacementEvents(), []string{"replacing " + node + " with 1 node of spot, to save 0.75 an hour (75%)"})
	})
}

func TestAStockOutSavesNothing(t *testing.T) {
	withADearNode(t, sim.Faults{Stockout: true}, 2, false, func(t *testing.T, c *cluster, _ string) {
		pass(2 * time.Minute)
		c.wantSums("shardscaler_replacements_", `started_total{reason="cheaper"} 1`, `completed_total 0`, `abandoned_total{reason="roomFailed"} 1`)
		c.wantSums("shardscaler_hourly_", `bill{prices="real"} 1`, `savings_in_flight{prices="real"} 0`, `savings_total{prices="real"} 0`)
		expect.Equal(t, "events", len(c.replacementEvents()), 2)
	})
}

func TestADryRunNamesAReplacementOnce(t *testing.T) {
	withADearNode(t, sim.Faults{}, 1, true, func(t *testing.T, c *cluster, node string) {
		expect.Equal(t, "series before the unneeded time is over", len(c.replicas[0].series(`action="replace"`)), 0)
		pass(10 * time.Minute)
		c.wantSums("shardscaler_dry_run_", `nodes{action="replace",node_group="dear"} 1`, `decided_nodes_total{action="replace",node_group="dear"} 1`)
		c.wantSums("shardscaler_replacements_", `started_total{reason="cheaper"} 0`)
		c.replicas[0].wantOnPage(t, "/", node+" with 1 node of spot, to save 0.75 an hour (75%)")
		expect.Equal(t, "writes", len(c.takeWrites("", true)), 0)

		c.setLive("groups: [{match: spot, hourlyPrice: 0.5}]")
		pass(time.Minute)
		c.wantSums("shardscaler_dry_run_", `nodes{action="replace",node_group="dear"} 1`, `decided_nodes_total{action="replace",node_group="dear"} 1`)

		expect.NoError(t, c.api.CoreV1().Pods("default").Delete(t.Context(), c.pods()[0].Name, *metav1.NewDeleteOptions(0)))
		pass(time.Minute)
		c.wantSums("shardscaler_dry_run_", `nodes{action="replace",node_group="dear"} 0`)
	})
}
