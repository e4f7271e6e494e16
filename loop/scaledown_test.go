package loop_test

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

var twoNodes = []sim.GroupConfig{group("a", 2)}

// consolidating starts two replicas on a busy node and one with a small pod,
// and returns once the drain of the latter is in the given phase.
func (c *cluster) consolidating(phase ledger.Phase) {
	c.t.Helper()
	c.options.Group.ScaleDownUnneededTime.Value = 10 * time.Second
	c.start(2)
	c.addPod("3", c.nodes()[0].Name, nil)
	c.addPod("500m", c.nodes()[1].Name, nil)
	for range 100 {
		if drains := c.state().Drains.Entries; len(drains) == 1 && drains[0].Phase == phase {
			return
		}
		pass(500 * time.Millisecond)
	}
	c.t.Fatalf("no drain is %s: %+v", phase, c.state().Drains)
}

// replaceEvicted plays the kubelet, the controller and the scheduler for a while.
func (c *cluster) replaceEvicted(duration time.Duration) {
	for range duration / time.Second {
		pass(time.Second)
		for _, pod := range c.pods() {
			if pod.DeletionTimestamp != nil {
				expect.NoError(c.t, c.api.CoreV1().Pods("default").Delete(c.t.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
				c.addPod("500m", c.nodes()[0].Name, nil)
			}
		}
	}
}

func (c *cluster) wantConsolidated() {
	c.t.Helper()
	expect.Equal(c.t, "the cloud", c.stats("a"), sim.Stats{Size: 1, Removed: 1})
	expect.Equal(c.t, "evictions", len(c.takeWrites("/eviction", true)), 1)
	expect.Equal(c.t, "drains", c.state().Drains.Entries, nil)
	expect.Equal(c.t, "taints", c.nodes()[0].Spec.Taints, nil)
}

func TestASuccessorFinishesADrain(t *testing.T) {
	for _, phase := range []ledger.Phase{ledger.Tainting, ledger.Evicting} {
		t.Run(string(phase), func(t *testing.T) {
			inCluster(t, twoNodes, func(t *testing.T, c *cluster) {
				c.consolidating(phase)
				c.holder("a").crash()
				c.replaceEvicted(30 * time.Second)
				c.wantConsolidated()
				expect.Equal(t, "drains ever admitted", c.state().Drains.Admitted, 1)
			})
		})
	}
}

func TestADeletionHappensOnceWhateverBecomesOfItsCall(t *testing.T) {
	for name, hook := range map[string]func(r *replica, apply func() error) error{
		"the reply is lost":       func(_ *replica, apply func() error) error { return errors.Join(apply(), errLostReply) },
		"a crash before the call": func(r *replica, _ func() error) error { r.crash(); return errCutOff },
		"a crash, and the call lands late": func(r *replica, apply func() error) error {
			r.crash()
			time.Sleep(55 * time.Second)
			return apply()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withEachProvider(t, twoNodes, func(_ *testing.T, c *cluster) {
				c.options.ScaleDown.DelayAfterFailure = 5 * time.Second
				c.consolidating(ledger.Evicting)
				c.nextApply(hook)
				c.replaceEvicted(100 * time.Second)
				c.wantConsolidated()
			})
		})
	}
}

func TestLostStateHarmsNoPod(t *testing.T) {
	for _, prefix := range []string{"shardscaler-drains", "shardscaler-group-", "shardscaler-"} {
		t.Run(prefix, func(t *testing.T) {
			inCluster(t, twoNodes, func(_ *testing.T, c *cluster) {
				c.options.ScaleDown.DelayAfterFailure = 5 * time.Second
				c.consolidating(ledger.Tainting)
				c.lose(prefix)
				c.replaceEvicted(100 * time.Second)
				c.wantConsolidated()
			})
		})
	}
}

func TestAnUnneededTimerSurvivesACrash(t *testing.T) {
	inCluster(t, twoNodes, func(t *testing.T, c *cluster) {
		c.options.Group.ScaleDownUnneededTime.Value = time.Minute
		c.start(2)
		pass(25 * time.Second)
		c.holder("a").crash()
		pass(28 * time.Second)
		expect.Equal(t, "the cloud before the time", c.stats("a"), sim.Stats{Size: 2})
		pass(12 * time.Second)
		expect.Equal(t, "the cloud after it", c.stats("a"), sim.Stats{Removed: 2})
	})
}

func TestADeadLeadDoesNotHoldUpAnotherShardsTimer(t *testing.T) {
	for dead, living := range map[string]string{"a": "b", "b": "a"} {
		inCluster(t, []sim.GroupConfig{group("a", 1), group("b", 1)}, func(t *testing.T, c *cluster) {
			c.options.ScanInterval = time.Minute
			c.start(2)
			nodeOf := map[string]string{}
			for _, node := range c.nodes() {
				nodeOf[node.Labels[provider.ShardLabel]] = node.Name
			}
			c.addPod("2500m", nodeOf[living], nil)
			large := c.pods()[0].Name
			c.addPod("2500m", nodeOf[dead], nil)
			pass(5 * time.Second)
			expect.Equal(t, "one replica holds both", c.holder(dead) == c.holder(living), false)
			expect.Equal(t, "timers before", len(c.state().Records[living].Timers.Unneeded), 0)

			c.holder(dead).crash()
			c.addPod("500m", nodeOf[living], nil) // It fits both groups, which makes them one component.
			pass(100 * time.Millisecond)
			expect.NoError(t, c.api.CoreV1().Pods("default").Delete(t.Context(), large, *metav1.NewDeleteOptions(0)))
			pass(2 * time.Second)
			expect.Equal(t, "timers of "+living, len(c.state().Records[living].Timers.Unneeded), 1)
		})
	}
}
