package loop_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestHeadroomIsShownAndNamedByRule(t *testing.T) {
	full := group("b", 0)
	full.Max = 1
	inCluster(t, []sim.GroupConfig{group("a", 1), full}, func(t *testing.T, c *cluster) {
		// This reads only what the command status does.
		status := func() (overview.Overview, int) {
			cluster := snapshot.Cluster{API: c.server.Config(), Client: c.api, StateNamespace: namespace}
			taken := expect.Must(cluster.Take(t.Context(), snapshot.Overview))
			return expect.Must(explain.Open(taken)).Status(), len(snapshot.All[*corev1.Pod](taken))
		}
		c.start(1)
		c.addPod("3", c.nodes()[0].Name, nil)
		_, pods := status()
		expect.Equal(t, "bound pods that are read without headroom", pods, 0)

		c.setLive(`headroom:
- {name: web, nodeSelector: {shardscaler.dev/shard: a}, pod: {cpu: 3}, freePercent: 50}
- {name: batch, nodeSelector: {shardscaler.dev/shard: b}, pod: {cpu: 3}, count: 2}`)
		got, _ := status()
		expect.Equal(t, "while nodes boot", got.Headroom[0], overview.Headroom{Rule: "web", Wanted: 1, Upcoming: 1, Active: true})
		pass(time.Minute)
		got, _ = status()
		want := []overview.Headroom{{Rule: "web", Wanted: 1, Free: 1, Active: true}, {Rule: "batch", Wanted: 2, Free: 1, Active: true}}
		expect.Equal(t, "afterwards", got.Headroom, want)
		wantIn(t, printout.Status(got, printout.Style{}), "short, and no node is on its way", "for headroom: web", "for headroom: batch")
		c.replicas[0].wantOnPage(t, "/", "room for 1 of 2 pods", "1 headroom rule short")
		pass(5 * time.Minute) // The first event had the same fake time as another, and so the same name.
		c.wantEvent("HeadroomShort", "headroom cannot be bought for batch: ")
		wantIn(t, printout.Plan(c.explainer().Plan(), printout.Style{}), "headroom: batch", "headroom needs its room: batch", "headroom needs its room: web")
	})
}
