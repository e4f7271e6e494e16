package loop_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestADryRunReportsAndWritesNothing(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 0), group("b", 2)}, func(t *testing.T, c *cluster) {
		c.options.DryRun, c.options.Group.ScaleDownUnneededTime.Value = true, 10*time.Second
		c.start(1)
		r := c.replicas[0]
		c.addPod("3", c.nodes()[0].Name, nil)
		c.addPod("500m", c.nodes()[1].Name, nil)
		c.demand(3, "a")
		pass(time.Minute)

		expect.Equal(t, "writes", len(c.takeWrites("", true)), 0)
		expect.Equal(t, "the cloud", []sim.Stats{c.stats("a"), c.stats("b")}, []sim.Stats{{}, {Size: 2}})
		r.wantOnPage(t, "/", "dry run", "for 3 pending pods", c.nodes()[1].Name+", underutilized")
		r.wantOnPage(t, "/metrics",
			`shardscaler_dry_run_nodes{action="buy",node_group="a"} 3`+"\n",
			`shardscaler_dry_run_nodes{action="remove",node_group="b"} 1`+"\n")

		// The live autoscaler buys, and so there is nothing left to buy.
		c.options.DryRun, c.options.ScaleDown.Enabled = false, false
		c.start(1)
		pass(time.Minute)
		expect.Equal(t, "bought", c.stats("a").Bought, 3)
		r.wantOnPage(t, "/metrics",
			`shardscaler_dry_run_nodes{action="buy",node_group="a"} 0`+"\n",
			`shardscaler_dry_run_decided_nodes_total{action="buy",node_group="a"} 3`+"\n")
	})
}

func TestADryRunCountsARandomChoiceOnce(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.DryRun, c.options.ScaleUp.Expanders = true, "random"
		c.start(1)
		c.demand(3)
		pass(5 * time.Minute)
		_, text := c.replicas[0].get("/metrics")
		var counts []string
		for _, found := range regexp.MustCompile(`(?m)^shardscaler_dry_run_decided_nodes_total\S+ (.*)`).FindAllStringSubmatch(text, -1) {
			counts = append(counts, found[1])
		}
		expect.Equal(t, "the counters", counts, []string{"3"})
	})
}

func TestADryRunPlansForGangs(t *testing.T) {
	withRequests(t, groupsOf(5, 5), func(t *testing.T, c requests) {
		c.options.DryRun, c.options.Group.ScaleDownUnneededTime.Value = true, 5*time.Second
		c.start(1)
		r := c.replicas[0]
		c.atomic("job", "3 a")
		c.atomic("large", "6 b")
		c.demand(1, "a")
		pass(20 * time.Second)
		expect.Equal(t, "writes", len(c.takeWrites("", true)), 0)
		r.wantOnPage(t, "/metrics", `shardscaler_dry_run_nodes{action="buy",node_group="a"} 4`+"\n")

		// The live autoscaler buys. The request's nodes stay empty, and are not taken for unneeded.
		c.options.DryRun, c.options.ScaleDown.Enabled = false, false
		c.start(1)
		pass(50 * time.Second)
		r.wantOnPage(t, "/", "default/job", "booked", "default/large", "1 of 6 pods would have no room")
		_, metrics := r.get("/metrics")
		expect.Equal(t, "its metrics", regexp.MustCompile(`(?m)^shardscaler_dry_run.*`).FindAllString(metrics, -1), []string{
			`shardscaler_dry_run_decided_nodes_total{action="buy",node_group="a"} 4`,
			`shardscaler_dry_run_nodes{action="buy",node_group="a"} 0`,
		})
	})
}
