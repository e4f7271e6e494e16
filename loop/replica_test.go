package loop_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestAnIdleClusterWritesOnlyLeaseRenewals(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 3), group("b", 0)}, func(t *testing.T, c *cluster) {
		c.start(3)
		c.addPod("3", c.nodes()[0].Name, nil)
		c.addPod("3", c.nodes()[1].Name, nil) // The third node is unneeded, and its timer runs.
		pass(untilSampled)
		c.takeWrites("", true)
		pass(3 * time.Minute)
		expect.Equal(t, "other writes", c.takeWrites("PUT /apis/coordination.k8s.io/", false), []string{})
	})
}

func TestAReplicaThatStartsOnAnInvalidConfigUsesTheLastGoodOne(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		configMaps := c.api.CoreV1().ConfigMaps(namespace)
		live := expect.Must(configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: config.LiveName}}, metav1.CreateOptions{}))
		edit := func(text string) {
			live.Data = map[string]string{config.LiveKey: text}
			live = expect.Must(configMaps.Update(t.Context(), live, metav1.UpdateOptions{}))
			pass(2 * time.Second)
		}
		c.start(1)
		edit("shards: {a: {mode: paused}}")
		edit("shards: {a: {mode: pasued}}")
		c.replicas[0].stop()
		c.start(1)
		c.demand(1, "a")
		c.demand(2, "b")
		pass(10 * time.Second)
		c.wantBought(2)
		_, metrics := c.replicas[1].get("/metrics")
		expect.Equal(t, "the metric tells", strings.Contains(metrics, "\nshardscaler_config_valid 0\n"), true)

		edit("shards: {a: {mode: both}}")
		c.wantBought(3)
	})
}

func TestACutOffReplicaGivesWayAndFailsItsHealthCheck(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Liveness.MaxFailing = time.Minute
		c.start(2)
		cutOff := c.holder("a")
		cutOff.disconnect()
		c.demand(1, "a")
		pass(time.Minute)
		c.wantBought(1)
		status, _ := cutOff.get("/health-check")
		expect.Equal(t, "status at first", status, http.StatusOK)

		pass(time.Minute)
		status, text := cutOff.get("/health-check")
		if status != http.StatusInternalServerError || !strings.Contains(text, "loop has not succeeded") {
			t.Errorf("got %d %q, want a failure and its cause", status, text)
		}
		status, _ = c.holder("a").get("/health-check")
		expect.Equal(t, "the successor's status", status, http.StatusOK)
	})
}

func TestAReplicaThatCannotStart(t *testing.T) {
	inCluster(t, nil, func(t *testing.T, c *cluster) {
		c.server.Close()
		c.options.Election.Name = "replica"
		r := &replica{Replica: expect.Must(loop.New(c.server.Config(), c.cloud, c.options))}
		if err := r.Run(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "cannot watch") {
			t.Errorf("got error %v, want one that names a watch", err)
		}
		before, _ := r.get("/health-check")
		pass(c.options.Liveness.MaxStartup)
		after, _ := r.get("/health-check")
		expect.Equal(t, "statuses", []int{before, after}, []int{http.StatusOK, http.StatusInternalServerError})
	})
}
