package loop_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// lapse is how long the replicas may take to see that Cluster Autoscaler is gone.
const lapse = 35 * time.Second

// runRival renews Cluster Autoscaler's Lease by a clock that is a day behind, until it is stopped.
func (c *cluster) runRival(namespace string) (stop func()) {
	ctx, stop := context.WithCancel(c.t.Context())
	leases := c.api.CoordinationV1().Leases(namespace)
	lease := expect.Must(leases.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "cluster-autoscaler"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("ca-0"), LeaseDurationSeconds: new(int32(15))},
	}, metav1.CreateOptions{}))
	c.running.Go(func() {
		for wake.Sleep(ctx, 2*time.Second) {
			lease.Spec.RenewTime = &metav1.MicroTime{Time: time.Now().Add(-24 * time.Hour)}
			lease = expect.Must(leases.Update(context.Background(), lease, metav1.UpdateOptions{}))
		}
	})
	return stop
}

func (c *cluster) wantEvent(reason, text string) {
	c.t.Helper()
	var seen []string
	for _, event := range expect.Must(c.api.CoreV1().Events("").List(c.t.Context(), metav1.ListOptions{})).Items {
		if event.Reason == reason && strings.Contains(event.Message, text) {
			return
		}
		seen = append(seen, event.Reason+" "+event.Message)
	}
	c.t.Errorf("no %s event says %q: %q", reason, text, seen)
}

func (c *cluster) wantStatus(text string) {
	c.t.Helper()
	status := expect.Must(c.api.CoreV1().ConfigMaps(namespace).Get(c.t.Context(), "cluster-autoscaler-status", metav1.GetOptions{})).Data["status"]
	if !strings.Contains(strings.Join(strings.Fields(status), " "), text) {
		c.t.Errorf("the status does not say %q:\n%s", text, status)
	}
}

func TestNothingIsDoneBesideClusterAutoscaler(t *testing.T) {
	for _, where := range []string{namespace, "elsewhere", "named-by-no-flag"} {
		t.Run(where, func(t *testing.T) {
			inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
				c.options.Guard.Namespace = "elsewhere"
				stop := c.runRival(where)
				c.start(2)
				c.demand(2)
				pass(2 * time.Minute)
				c.wantBought(0)

				reason := "Cluster Autoscaler ca-0 holds Lease " + where + "/cluster-autoscaler"
				expect.Equal(t, "the stored reason", c.state().Standby.Reason, reason)
				c.wantEvent("StandingBy", reason)
				c.wantStatus(reason)
				_, page := c.replicas[0].get("/")
				expect.Equal(t, "the page says why", strings.Contains(page, reason), true)
				for _, r := range c.replicas {
					_, metrics := r.get("/metrics")
					_, health := r.get("/health-check")
					_, readiness := r.get("/readyz")
					expect.Equal(t, "healthy, ready and standing by", health+readiness == "OKOK" && strings.Contains(metrics, "\nshardscaler_standby 1\n"), true)
				}

				stop()
				pass(lapse + 10*time.Second)
				c.wantBought(2)
				expect.Equal(t, "the stored reason", c.state().Standby.Reason, "")
				c.wantEvent("Resumed", "")
				c.wantStatus("autoscalerStatus: Running")
			})
		})
	}
}

func TestALapsedLeaseDelaysNoRestart(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(_ *testing.T, c *cluster) {
		c.runRival(namespace)()
		c.start(1)
		pass(lapse)
		c.replicas[0].stop()
		c.demand(1)
		c.start(1)
		c.wantBought(1)
	})
}

func TestTheGuardCanBeLeftOff(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(_ *testing.T, c *cluster) {
		c.options.Guard.Lease = ""
		c.runRival(namespace)
		c.demand(1)
		c.start(1)
		c.wantBought(1)
	})
}

// afterTheRivalBought runs a test once Cluster Autoscaler has come back, and has bought two slow nodes for two pods.
func afterTheRivalBought(t *testing.T, replicas int, test func(t *testing.T, c *cluster, stopRival func())) {
	slow := group("a", 0)
	slow.BootTime.Duration = 10 * time.Minute
	inCluster(t, []sim.GroupConfig{slow, group("b", 0)}, func(t *testing.T, c *cluster) {
		c.start(replicas)
		stop := c.runRival(namespace)
		pass(3 * time.Second)
		c.demand(2)
		expect.NoError(t, c.cloud.Apply(t.Context(), "a", provider.Change{To: 2, Version: expect.Must(c.cloud.Read(t.Context(), "a")).Version}))
		test(t, c, stop)
	})
}

func TestWhatClusterAutoscalerBoughtMeanwhileIsNotBoughtAgain(t *testing.T) {
	afterTheRivalBought(t, 3, func(t *testing.T, c *cluster, stopRival func()) {
		pass(time.Minute)
		expect.Equal(t, "the size that was read", c.state().Records["a"].Target, 2)
		expect.Equal(t, "the planners must read again", c.state().Records["a"].UnreadInStandby, true)
		stopRival()
		pass(lapse + 15*time.Second)
		c.wantBought(2)
		c.demand(1)
		pass(5 * time.Second)
		c.wantBought(3)
	})
}

func TestAPurchaseAfterTheLastReadOnStandbyIsNotBoughtAgain(t *testing.T) {
	slow := group("b", 0)
	slow.BootTime.Duration = 10 * time.Minute
	inCluster(t, []sim.GroupConfig{group("a", 0), slow}, func(t *testing.T, c *cluster) {
		c.options.ScanInterval = time.Hour
		stop := c.runRival(namespace)
		c.start(2)
		c.demand(2)
		expect.NoError(t, c.cloud.Apply(t.Context(), "b", provider.Change{To: 2, Version: expect.Must(c.cloud.Read(t.Context(), "b")).Version}))
		stop()
		pass(20 * time.Second)
		expect.Equal(t, "the size that was read on standby", c.state().Records["b"].Target, 0)
		pass(lapse)
		expect.Equal(t, "the size that was read afterwards", c.state().Records["b"].Target, 2)
		c.wantBought(2)
	})
}

func TestAFreshStandbyShowsWhatItWouldDo(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 0), group("idle", 1)}, func(t *testing.T, c *cluster) {
		c.runRival(namespace)
		c.start(2)
		c.addPending("web", 2, "a", nil)
		pass(time.Minute)
		e := c.explainer()
		wantIn(t, printout.Plan(e.Plan(), printout.Style{}), "once the standby ends", "Would buy 2 nodes, remove 1 and keep 0")
		expect.Equal(t, "outcome", expect.Must(e.Pod("default", "web-0")).Outcome.Reason, "nextOrder")
		for _, g := range e.Status().Groups {
			expect.Equal(t, "notes", g.Notes, nil)
		}
		expect.Equal(t, "size", c.stats("a").Size, 0)

		pass(2 * time.Minute) // The idle node becomes old enough to be stored as a sample.
		c.takeWrites("", true)
		pass(time.Minute)
		expect.Equal(t, "writes of records that have not changed", c.takeWrites("shardscaler-group", true), []string{})
	})
}

func TestReplicasThatCameLateResumeWithTheRest(t *testing.T) {
	afterTheRivalBought(t, 1, func(t *testing.T, c *cluster, stopRival func()) {
		stopRival()
		pass(20 * time.Second)
		c.start(2) // They would wait half a minute of their own.
		pass(20 * time.Second)
		expect.Equal(t, "group a", c.state().Records["a"].Target, 2)
		c.wantBought(2)
	})
}

func TestADrainStopsAndTaintsStayWhenClusterAutoscalerComesBack(t *testing.T) {
	inCluster(t, twoNodes, func(t *testing.T, c *cluster) {
		c.consolidating(ledger.Tainting)
		stop := c.runRival(namespace)
		pass(2500 * time.Millisecond)
		theirs := c.nodes()[0]
		theirs.Spec.Taints = []corev1.Taint{{Key: view.DrainTaint, Effect: corev1.TaintEffectNoSchedule}}
		expect.Must(c.api.CoreV1().Nodes().Update(t.Context(), &theirs, metav1.UpdateOptions{}))
		c.takeWrites("", true)
		wantIn(t, c.explainer().Status().InFlight[0].Message, "stopped by the standby")
		pass(3 * time.Minute)
		acts := slices.DeleteFunc(c.takeWrites("", true), func(write string) bool {
			return !strings.Contains(write, "/nodes/") && !strings.Contains(write, "/pods/")
		})
		expect.Equal(t, "taints and evictions", acts, []string{})
		expect.Equal(t, "timers", c.state().Records["a"].Timers.Unneeded, nil)

		stop()
		c.replaceEvicted(lapse + time.Minute)
		c.wantConsolidated()
		c.wantEvent("ClusterAutoscalerCleanup", view.DrainTaint)
	})
}
