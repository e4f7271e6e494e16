package loop_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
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
