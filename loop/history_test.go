package loop_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestPurchasesAndRemovalsAreStoredWithTheirCauses(t *testing.T) {
	least := group("least", 0)
	least.Min = 1
	inCluster(t, []sim.GroupConfig{group("busy", 0), group("idle", 2), least}, func(t *testing.T, c *cluster) {
		c.options.ScaleUp.EnforceMinSize, c.options.Group.ScaleDownUnneededTime.Value = true, time.Minute
		c.start(3)
		c.demand(3, "busy")
		pass(2 * time.Minute)
		sums := map[string]int{}
		for _, d := range c.state().History.Decisions {
			sums[fmt.Sprint(d.Group, " ", d.Reason)] += d.Change
			expect.Equal(t, "it has an example", d.Example != "", d.Reason != ledger.MinimumSize)
		}
		expect.Equal(t, "changes", sums, map[string]int{"busy pendingPods": 3, "idle empty": -2, "least minimumSize": 1})
	})
}

func TestAFailedPurchaseAndItsFallbackOutlastTheBackoff(t *testing.T) {
	scarce, other := group("a", 0), group("b", 0)
	scarce.Faults.Stockout = true
	other.CPU = "5" // More of it would be wasted.
	inCluster(t, []sim.GroupConfig{scarce, other}, func(t *testing.T, c *cluster) {
		c.options.Provider.Backoff.Initial = 30 * time.Second
		c.start(2)
		c.demand(2)
		pass(time.Minute)
		status := c.explainer().Status()
		expect.Equal(t, "the back-off is over", status.Groups[0].Backoff == nil, true)
		var story []string
		for _, d := range slices.Backward(slices.Concat(status.Failures, status.Decisions)) {
			story = append(story, fmt.Sprint(d.Action, " ", d.Count, " ", d.Group, " ", d.Cause, " ", d.FallbackFrom))
		}
		want := []string{"ordered 2 a pendingPods ", "ordered 2 b pendingPods a", "failed 2 a outOfStock "}
		expect.Equal(t, "history", story, want)
		wantIn(t, printout.Status(status, printout.Style{}), ", after a failed", "outOfStock: Stockout")
	})
}

func TestOptionsArePublishedOnceForAllCoordinators(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Limits.MaxNodes = 7
		c.start(1)
		c.start(1)
		var published config.Options
		expect.NoError(t, json.Unmarshal(c.state().Setup.Options, &published))
		expect.Equal(t, "options", published, c.options)

		c.takeWrites("", true)
		c.replicas[0].stop()
		pass(30 * time.Second)
		expect.Equal(t, "writes", len(c.takeWrites("shardscaler-setup", true)), 0)
	})
}
