package view

import (
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

// Utilization returns the share of a group's node that is requested, and the threshold that applies to it. Only GPUs count on a
// node that has them; otherwise it is the larger of CPU and memory, unless other devices are busy. Ignored pods come off
// the node's size too. A terminating pod counts unless it is gone.
func (n *Node) Utilization(cluster *simulator.Snapshot, gone func(*simulator.Pod) bool) (share, threshold float64) {
	options := &n.Group.Options
	if n.State == Unready && !n.Ready {
		return 0, options.ScaleDownUtilizationThreshold.Value // Its pods do no work, and some never leave.
	}
	used, size := n.Used, n.Allocatable
	for _, pod := range n.Daemons {
		if n.Group.ignores(pod) {
			used, size = used.Plus(pod.Shape.Requests, -1), size.Plus(pod.Shape.Requests, -1)
		}
	}
	for _, pod := range n.Terminating {
		if !n.Group.ignores(pod) && gone(pod) {
			used = used.Plus(pod.Shape.Requests, -1)
		}
	}
	gpuThreshold := options.ScaleDownGPUUtilizationThreshold.Value
	if GPUCount(n.Allocatable) > 0 {
		return ratio(GPUCount(used), GPUCount(size)), gpuThreshold
	}
	devices, hasDevices := cluster.DeviceUse(n.Name)
	if hasDevices && (devices > gpuThreshold || slices.ContainsFunc(cluster.DeviceDrivers(n.Name), GPUDriver)) {
		return devices, gpuThreshold
	}
	return max(ratio(used.MilliCPU, size.MilliCPU), ratio(used.Memory, size.Memory)), options.ScaleDownUtilizationThreshold.Value
}

func (g *Group) ignores(pod *simulator.Pod) bool {
	return g.Options.IgnoreDaemonSetsUtilization.Value && pod.Traits.Daemon ||
		g.Options.IgnoreMirrorPodsUtilization.Value && pod.Traits.Mirror
}

func ratio(used, size int64) float64 {
	return float64(used) / float64(max(size, 1))
}
