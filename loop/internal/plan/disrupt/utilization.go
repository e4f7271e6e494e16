package disrupt

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/simulator"
)

// utilization returns the share of a node that is requested, and the threshold
// that applies to it. Only GPUs count on a node that has them; otherwise it is the larger of CPU
// and memory, unless other devices are busy. Ignored pods come off the node's size too.
func utilization(cluster *simulator.Snapshot, node *view.Node, now time.Time) (share, threshold float64) {
	options := &node.Group.Options
	if node.State == view.Unready && !node.Ready {
		return 0, options.ScaleDownUtilizationThreshold.Value // Its pods do no work, and some never leave.
	}
	used, size := node.Used, node.Allocatable
	for _, pod := range node.Pods {
		switch {
		case ignored(pod, node.Group):
			used, size = used.Plus(pod.Shape.Requests, -1), size.Plus(pod.Shape.Requests, -1)
		case drainrule.Overdue(pod, now):
			used = used.Plus(pod.Shape.Requests, -1)
		}
	}
	gpuThreshold := options.ScaleDownGPUUtilizationThreshold.Value
	if view.GPUCount(node.Allocatable) > 0 {
		return ratio(view.GPUCount(used), view.GPUCount(size)), gpuThreshold
	}
	devices, hasDevices := cluster.DeviceUse(node.Name)
	if hasDevices && (devices > gpuThreshold || slices.ContainsFunc(cluster.DeviceDrivers(node.Name), view.GPUDriver)) {
		return devices, gpuThreshold
	}
	return max(ratio(used.MilliCPU, size.MilliCPU), ratio(used.Memory, size.Memory)), options.ScaleDownUtilizationThreshold.Value
}

func ignored(pod *simulator.Pod, g *view.Group) bool {
	return g.Options.IgnoreDaemonSetsUtilization.Value && pod.Traits.Daemon ||
		g.Options.IgnoreMirrorPodsUtilization.Value && pod.Traits.Mirror
}

func ratio(used, size int64) float64 {
	return float64(used) / float64(max(size, 1))
}
