package loop_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// sliceOfFour is a zeroOrMaxNodeScaling group at zero.
func sliceOfFour() sim.GroupConfig {
	slice := group("slice", 0)
	slice.Max, slice.Options.ZeroOrMaxNodeScaling = 4, new(true)
	return slice
}

// loseHalf has a sliceOfFour bought. Soon after its nodes have registered, two get a pod and the others vanish.
func (c *cluster) loseHalf() {
	c.options.Group.MaxNodeProvisionTime.Value = time.Minute
	c.start(3)
	c.demand(2)
	pass(30 * time.Second)
	nodes := c.nodes()
	expect.Equal(c.t, "nodes", len(nodes), 4)
	for i, node := range nodes {
		if i < 2 {
			c.addPod("3", node.Name, nil)
		} else {
			expect.NoError(c.t, c.api.CoreV1().Nodes().Delete(c.t.Context(), node.Name, metav1.DeleteOptions{}))
		}
	}
}

func TestAGroupThatWasWholeKeepsItsPodsWhenNodesAreLost(t *testing.T) {
	withEachProvider(t, []sim.GroupConfig{sliceOfFour()}, func(t *testing.T, c *cluster) {
		c.loseHalf()
		pass(9 * time.Minute)
		expect.Equal(t, "evictions", len(c.takeWrites("/eviction", true)), 0)
		expect.Equal(t, "the cloud", c.stats("slice"), sim.Stats{Size: 4, Bought: 6, Removed: 2})
	})
}

func TestAHalfBuiltGroupGoesBackToZero(t *testing.T) {
	slice := sliceOfFour()
	slice.Faults = sim.Faults{StartupTaint: "node.cilium.io/agent-not-ready", StartupTime: metav1.Duration{Duration: 15 * time.Second}}
	withEachProvider(t, []sim.GroupConfig{slice}, func(t *testing.T, c *cluster) {
		c.loseHalf()
		for range 150 {
			pass(time.Second)
			for _, pod := range c.pods() {
				if pod.DeletionTimestamp != nil {
					expect.Equal(t, "nodes while a pod ends", len(c.nodes()), 2)
					expect.NoError(t, c.api.CoreV1().Pods("default").Delete(t.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
					c.demand(1)
				}
			}
		}
		expect.Equal(t, "evictions", len(c.takeWrites("/eviction", true)), 2)
		pass(3 * time.Minute)
		expect.Equal(t, "the cloud", c.stats("slice"), sim.Stats{Bought: 4, Removed: 4})
	})
}

// forgetful is a provider whose discovery can be made to find only its last group.
type forgetful struct {
	provider.Provider
	forgotten *atomic.Bool
}

func (f forgetful) Groups(ctx context.Context) ([]provider.Group, error) {
	groups, err := f.Provider.Groups(ctx)
	if err == nil && f.forgotten.Load() {
		groups = groups[len(groups)-1:]
	}
	return groups, err
}

func TestAGroupThatLeavesDiscoveryMidDrainIsUntainted(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 2), group("b", 0)}, func(t *testing.T, c *cluster) {
		var forgotten atomic.Bool
		c.wrap = func(p provider.Provider) provider.Provider { return forgetful{p, &forgotten} }
		c.consolidating(ledger.Evicting)
		forgotten.Store(true)
		pass(20 * time.Second)
		expect.Equal(t, "the cloud", c.stats("a"), sim.Stats{Size: 2})
		for _, node := range c.nodes() {
			expect.Equal(t, "taints", len(node.Spec.Taints), 0)
			expect.Equal(t, "cordoned", node.Spec.Unschedulable, false)
		}
	})
}
