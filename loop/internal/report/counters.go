package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// scalingMetrics count nodes and pods for the whole replica, so they outlive handovers.
type scalingMetrics struct {
	up, down, failed, gpuUp, gpuDown, evictions, skipped *prometheus.CounterVec
	takenBack, ordered, cancelled, failedRemovals        prometheus.Counter
	surges                                               *prometheus.CounterVec
}

func newScalingMetrics(with factory) scalingMetrics {
	const resource, name, drivers = "gpu_resource_name", "gpu_name", "dra_drivers"
	m := scalingMetrics{
		up:        with.counters("cluster_autoscaler_scaled_up_nodes_total", "Nodes that the provider agreed to add.", resource, name, drivers),
		down:      with.counters("cluster_autoscaler_scaled_down_nodes_total", "Nodes removed.", "reason", resource, name, drivers),
		failed:    with.counters("cluster_autoscaler_failed_scale_ups_total", "Purchases that failed.", "reason", resource, name, drivers),
		gpuUp:     with.counters("cluster_autoscaler_scaled_up_gpu_nodes_total", "GPU nodes that the provider agreed to add.", resource, name),
		gpuDown:   with.counters("cluster_autoscaler_scaled_down_gpu_nodes_total", "GPU nodes removed.", "reason", resource, name),
		evictions: with.counters("cluster_autoscaler_evicted_pods_total", "Pods evicted, or given up on.", "eviction_result"),
		skipped:   with.counters("cluster_autoscaler_skipped_scale_events_count", "Groups and nodes that a plan left alone for a limit on cores or memory.", "direction", "reason"),
		takenBack: with.counter("cluster_autoscaler_old_unregistered_nodes_removed_count", "Requests taken back because they did not become nodes."),

		ordered:        with.counter("shardscaler_ordered_nodes_total", "Nodes that this replica's plans ordered, from any shard's groups."),
		cancelled:      with.counter("shardscaler_cancelled_nodes_total", "Ordered nodes that this replica cancelled because no holder started them."),
		failedRemovals: with.counter("shardscaler_failed_removals_total", "Drains and deletions that went wrong."),
		surges:         newSurgeCounter(with),
	}
	m.up.WithLabelValues("", "", "")
	for _, kind := range purchaseFailures {
		m.failed.WithLabelValues(string(kind), "", "", "")
	}
	for _, reason := range []ledger.Reason{ledger.Empty, ledger.Underutilized, ledger.Unready} {
		m.down.WithLabelValues(string(reason), "", "", "")
	}
	m.evictions.WithLabelValues("succeeded")
	m.evictions.WithLabelValues("failed")
	for _, reason := range limitReasons {
		m.skipped.WithLabelValues("up", reason)
		m.skipped.WithLabelValues("down", reason)
	}
	return m
}

func (r *Reporter) countNotice(v *view.View, g *view.Group, n Notice) {
	count := float64(n.Count)
	switch {
	case n.Kind == Requested:
		// The API server's clock may be ahead of ours.
		waited := max(time.Since(n.Demanded), 0)
		r.shards.ifHeld(g.Shard, func() { r.shards.reaction.WithLabelValues(g.Shard).Observe(waited.Seconds()) })
	case n.Kind == Grown:
		h := hardwareOf(v, g)
		r.scaling.up.WithLabelValues(h.resource, h.gpu, h.drivers).Add(count)
		if h.gpu != "" {
			r.scaling.gpuUp.WithLabelValues(h.resource, h.gpu).Add(count)
		}
		r.shards.ifHeld(g.Shard, func() { r.shards.added.WithLabelValues(g.Shard).Add(count) })
	case n.Kind == TakenBack:
		r.scaling.takenBack.Add(count)
	case n.FailedPurchase():
		h := hardwareOf(v, g)
		r.scaling.failed.WithLabelValues(string(n.Kind), h.resource, h.gpu, h.drivers).Inc()
		r.shards.ifHeld(g.Shard, func() { r.shards.failed.WithLabelValues(g.Shard, string(n.Kind)).Inc() })
	}
}

func (r *Reporter) countRemoval(v *view.View, drain ledger.Drain) {
	var h hardware
	if g := v.Group(drain.Group); g != nil {
		h = hardwareOf(v, g)
		r.shards.ifHeld(g.Shard, func() { r.shards.removed.WithLabelValues(g.Shard, string(drain.Reason)).Inc() })
	}
	// Cluster Autoscaler has only these reasons, and tells ready nodes apart only by whether pods were moved.
	reason := drain.Reason
	if reason != ledger.Empty && reason != ledger.Underutilized && reason != ledger.Unready {
		reason = ledger.Empty
		if drain.Busy {
			reason = ledger.Underutilized
		}
	}
	r.scaling.down.WithLabelValues(string(reason), h.resource, h.gpu, h.drivers).Inc()
	if h.gpu != "" {
		r.scaling.gpuDown.WithLabelValues(string(reason), h.resource, h.gpu).Inc()
	}
}

// countEviction leaves out DaemonSet pods, which are not moved to another node.
func (r *Reporter) countEviction(pod *simulator.Pod, result string) {
	if pod.Traits.Owner.Kind != "DaemonSet" {
		r.scaling.evictions.WithLabelValues(result).Inc()
	}
}

// Cluster Autoscaler names only these in its labels. The first resource is assumed for a node that shows none yet.
var (
	gpuResources = []corev1.ResourceName{"nvidia.com/gpu", "habana.ai/gaudi", "gpu.intel.com/xe", "amd.com/gpu", "microsoft.com/directx"}
	namedDrivers = []string{"compute-domain.nvidia.com", "dra.net", "gpu.nvidia.com", "tpu.google.com"}
)

// hardware is the labels gpu_resource_name, gpu_name and dra_drivers. All are empty for a plain node.
type hardware struct{ resource, gpu, drivers string }

func hardwareOf(v *view.View, g *view.Group) (h hardware) {
	if g.Template == nil {
		return h
	}
	node := g.Template.Node
	kind := node.Labels[g.Record.Description.GPULabel]
	shown := slices.IndexFunc(gpuResources, func(name corev1.ResourceName) bool { return node.Allocatable.Get(name) > 0 })
	if kind != "" || shown >= 0 {
		h.resource = string(gpuResources[max(shown, 0)])
		h.gpu = cmp.Or(kind, "generic")
	}
	var drivers []string
	for _, driver := range v.Cluster.DeviceDrivers(g.Template.Sample) {
		if shown < 0 && kind != "" && view.GPUDriver(driver) {
			h.resource = "dra_" + driver
		}
		if !slices.Contains(namedDrivers, driver) {
			driver = "custom.driver"
		}
		drivers = append(drivers, driver)
	}
	slices.Sort(drivers)
	h.drivers = strings.Join(slices.Compact(drivers), ",")
	return h
}
