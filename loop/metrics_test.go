package loop_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// series returns the values of the replica's series that have the text in their name or labels.
func (r *replica) series(text string) map[string]float64 {
	_, page := r.get("/metrics")
	found := map[string]float64{}
	for line := range strings.Lines(page) {
		if cut := strings.LastIndexByte(line, ' '); line[0] != '#' && strings.Contains(line[:cut], text) {
			found[line[:cut]] = expect.Must(strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64))
		}
	}
	return found
}

// wantSums takes lines of a /metrics page without the prefix, and compares each with the sum over all replicas.
func (c *cluster) wantSums(prefix string, want ...string) {
	c.t.Helper()
	sums := map[string]float64{}
	for _, r := range c.replicas {
		for series, value := range r.series(prefix) {
			sums[strings.TrimPrefix(series, prefix)] += value
		}
	}
	var got []string
	for _, line := range want {
		series, _, _ := strings.Cut(line, " ")
		if sum, found := sums[series]; found {
			got = append(got, series+" "+strconv.FormatFloat(sum, 'f', -1, 64))
		}
	}
	expect.Equal(c.t, prefix, got, want)
}

func TestClusterAutoscalersGaugesHaveOneSourceAndCoverEveryShard(t *testing.T) {
	a, b, short := group("a", 2), group("b", 1), group("short", 0)
	b.Min, short.Faults.Stockout = 1, true
	inCluster(t, []sim.GroupConfig{a, b, short}, func(t *testing.T, c *cluster) {
		c.options.PerGroupMetrics, c.options.Limits.MaxNodes, c.options.Limits.Cores = true, 50, config.Range{Min: 4, Max: 100}
		c.start(3)
		c.addPod("3", c.nodes()[0].Name, nil)
		c.demand(1, "short")
		pass(30 * time.Second)
		c.wantSums("cluster_autoscaler_",
			`cluster_safe_to_autoscale 1`, `nodes_count{state="ready"} 3`, `nodes_count{state="longUnregistered"} 0`,
			`node_groups_count{node_group_type="autoscaled"} 3`, `unschedulable_pods_count{type="unschedulable"} 1`, `max_nodes_count 50`,
			`cluster_cpu_current_cores 12`, fmt.Sprint("cluster_memory_current_bytes ", 48<<30),
			`cpu_limits_cores{direction="minimum"} 4`, `cpu_limits_cores{direction="maximum"} 100`,
			fmt.Sprint(`memory_limits_bytes{direction="maximum"} `, 6_400_000<<30),
			`unneeded_nodes_count 1`, `scale_down_in_cooldown 1`,
			`unremovable_nodes_count{reason="4"} 1`, `unremovable_nodes_count{reason="6"} 1`, `unremovable_nodes_count{reason="11"} 1`,
			`node_group_min_count{node_group="b"} 1`, `node_group_max_count{node_group="b"} 20`, `node_group_target_count{node_group="a"} 2`,
			`node_group_healthiness{node_group="a"} 1`,
			`node_group_backoff_status{node_group="a",reason=""} 0`, `node_group_backoff_status{node_group="short",reason="outOfStock"} 1`,
		)
		var ages []float64
		for _, r := range c.replicas {
			for _, at := range r.series("cluster_autoscaler_last_activity") {
				ages = append(ages, float64(time.Now().Unix())-at)
			}
		}
		expect.Equal(t, "activities", len(ages), 5)
		expect.Equal(t, "each is recent", slices.Max(ages) <= 11, true)
	})
}

func TestPerGroupGaugesAreOptional(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.start(1)
		expect.Equal(t, "series", len(c.replicas[0].series("cluster_autoscaler_node_group_")), 0)
	})
}

func TestCountersNameTheGPU(t *testing.T) {
	gpu := group("gpu", 0)
	gpu.GPU = 2
	inCluster(t, []sim.GroupConfig{gpu}, func(_ *testing.T, c *cluster) {
		c.start(2)
		c.demand(2)
		pass(10 * time.Second)
		c.wantSums("cluster_autoscaler_", `nodes_count{state="unregistered"} 2`,
			`scaled_up_nodes_total{dra_drivers="",gpu_name="simulated",gpu_resource_name="nvidia.com/gpu"} 2`,
			`scaled_up_gpu_nodes_total{gpu_name="simulated",gpu_resource_name="nvidia.com/gpu"} 2`)
	})
	gpu.InitialSize = 1
	inCluster(t, []sim.GroupConfig{gpu}, func(_ *testing.T, c *cluster) {
		c.start(2)
		pass(11 * time.Minute)
		c.wantSums("cluster_autoscaler_", `scaled_down_gpu_nodes_total{gpu_name="simulated",gpu_resource_name="nvidia.com/gpu",reason="empty"} 1`)
	})
}

func TestLimitsCountWhatTheySkip(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 2), group("b", 0)}, func(t *testing.T, c *cluster) {
		c.options.Limits.Cores.Max, c.options.Limits.MemoryGiB.Min = 8, 16
		c.start(1)
		c.demand(1, "b")
		pass(time.Minute)
		skipped := c.replicas[0].series("skipped_scale_events_count")
		maps.DeleteFunc(skipped, func(_ string, count float64) bool { return count == 0 })
		expect.Equal(t, "counted", slices.Sorted(maps.Keys(skipped)), []string{
			`cluster_autoscaler_skipped_scale_events_count{direction="down",reason="MemoryResourceLimit"}`,
			`cluster_autoscaler_skipped_scale_events_count{direction="up",reason="CpuResourceLimit"}`,
		})
	})
}

func TestTheWaitForARequestCountsFromThePodThatCausedIt(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Demand.NewPodDelay = 4 * time.Second
		c.start(2)
		// The first pod is still pending when the second is bought for.
		for range 2 {
			c.demand(1, "a")
			pass(8 * time.Second)
		}
		c.wantSums("shardscaler_shard_pod_to_request_seconds_", `bucket{shard="a",le="3"} 0`, `bucket{shard="a",le="5"} 2`, `count{shard="a"} 2`, `count{shard="b"} 0`)
		age := c.holder("a").series("order_age_seconds")[`shardscaler_group_order_age_seconds{node_group="a",shard="a"}`]
		expect.Equal(t, "the first order is 11 or 12 s old", age == 11 || age == 12, true)
		pass(time.Minute)
		c.wantSums("shardscaler_", `group_order_age_seconds{node_group="a",shard="a"} 0`, `shard_added_nodes_total{shard="a"} 2`)
	})
}

func TestAShardsSeriesLeaveEvenIfACallOutlivesTheHandover(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.start(1)
		first := c.replicas[0]
		c.demand(1, "a")
		c.demand(1, "b")
		pass(5 * time.Second)
		c.nextApply(func(*replica, func() error) error {
			time.Sleep(15 * time.Second)
			return provider.ErrOutOfStock
		})
		c.demand(1, "a")
		pass(time.Second)
		first.stop()
		c.start(1)
		pass(time.Minute)
		expect.Equal(t, "the former holder's series", first.series(`shard="`), map[string]float64{})
		c.wantSums("shardscaler_", `shard_groups{mode="both",shard="a"} 1`, `shard_added_nodes_total{shard="b"} 0`, `handovers_total 4`)
	})
}

func TestAScrapeShowsTheLastPlanAndMakesNone(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 1)}, func(_ *testing.T, c *cluster) {
		c.start(1)
		node := c.nodes()[0].Name
		c.addPod("1", node, nil)
		pass(3 * c.options.ScanInterval) // Halfway between two plans, since starting took half an interval.
		c.addPod("2", node, nil)
		pass(time.Second)
		c.wantSums("cluster_autoscaler_", `unremovable_nodes_count{reason="14"} 1`)
		pass(c.options.ScanInterval)
		c.wantSums("cluster_autoscaler_", `unremovable_nodes_count{reason="11"} 1`)
	})
}
