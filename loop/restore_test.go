package loop_test

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestWatermarksFromAnotherClusterAreReset(t *testing.T) {
	for name, marks := range map[string]ledger.Watermarks{"pods": {Pods: "900000000"}, "nodes": {Pods: "1", Nodes: "900000000"}} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, twoNodes, func(t *testing.T, c *cluster) {
				store := ledger.NewStore(c.api.CoreV1().ConfigMaps(namespace))
				expect.NoError(t, store.UpdateDrains(t.Context(), func(_ *ledger.State, drains *ledger.Drains) error {
					drains.Watermarks = marks
					return nil
				}))
				c.options.Group.ScaleDownUnneededTime.Value = 10 * time.Second
				c.start(2)
				pass(c.options.Provider.SettleTime - 10*time.Second)
				expect.Equal(t, "size in the quiet period", c.stats("a").Size, 2)
				pass(time.Minute)
				expect.Equal(t, "size after it", c.stats("a").Size, 0)
			})
		})
	}
}

// bumps are what a restore adds to etcd's revision.
var bumps = map[string]uint64{"as it was": 0, "with the revision bumped": 1_000_000}

func TestARestoreOfEtcdIsAResetWithAQuietPeriod(t *testing.T) {
	slow := group("a", 0)
	slow.BootTime.Duration = time.Hour
	for name, bump := range bumps {
		t.Run(name, func(t *testing.T) {
			withEachProvider(t, []sim.GroupConfig{slow}, func(t *testing.T, c *cluster) {
				c.start(2)
				c.demand(1)
				pass(5 * time.Second)
				restore := c.server.Backup("cloud")
				pass(8 * time.Minute)
				c.demand(2)
				pass(15 * time.Second)
				expect.Equal(t, "bought before", c.stats("a").Bought, 3)

				restore(bump)
				c.demand(4)
				pass(c.options.Provider.SettleTime - time.Second)
				expect.Equal(t, "bought in the quiet period", c.stats("a").Bought, 3)
				pass(30 * time.Second)
				expect.Equal(t, "bought for the five pods that there are", c.stats("a").Bought, 5)
			})
		})
	}
}

func TestScaleDownGoesOnAfterARestoreOfEtcd(t *testing.T) {
	for name, bump := range bumps {
		t.Run(name, func(t *testing.T) {
			inCluster(t, twoNodes, func(t *testing.T, c *cluster) {
				c.options.Group.ScaleDownUnneededTime.Value = 10 * time.Minute
				c.start(2)
				restore := c.server.Backup("cloud")
				c.addPod("3", c.nodes()[0].Name, nil)
				c.addPod("3", c.nodes()[1].Name, nil)
				pass(time.Hour)
				restore(bump)
				pass(12 * time.Minute)
				expect.Equal(t, "size once the pods are undone", c.stats("a").Size, 0)
			})
		})
	}
}
