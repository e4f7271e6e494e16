package scaledown

import (
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// utilization returns the share of a node that is requested, and the threshold
// that applies to it. Only GPUs or devices count on a node that has them; otherwise
// it is the larger of CPU and memory. Ignored pods come off the node's size too.
func utilization(cluster *simulator.Snapshot, node *view.Node, now time.Time) (share, threshold float64) {
	options := &node.Group.Options
	used, size := node.Used, node.Allocatable
	for _, pod := range node.Pods {
		switch {
		case ignored(pod, node.Group):
			used, size = used.Plus(pod.Shape.Requests, -1), size.Plus(pod.Shape.Requests, -1)
		case drainrule.Overdue(pod, now):
			used = used.Plus(pod.Shape.Requests, -1)
		}
	}
	if view.GPUCount(node.Allocatable) > 0 {
		return ratio(view.GPUCount(used), view.GPUCount(size)), options.ScaleDownGPUUtilizationThreshold.Value
	}
	if devices, ok := cluster.DeviceUse(node.Name); ok {
		return devices, options.ScaleDownGPUUtilizationThreshold.Value
	}
	return max(ratio(used.MilliCPU, size.MilliCPU), ratio(used.Memory, size.Memory)), options.ScaleDownUtilizationThreshold.Value
}

func ignored(pod *simulator.Pod, g *view.Group) bool {
	return g.Options.IgnoreDaemonSetsUtilization.Value && pod.Traits.Daemon || g.Options.IgnoreMirrorPodsUtilization.Value && pod.Traits.Mirror
}

func ratio(used, size int64) float64 {
	return float64(used) / float64(max(size, 1))
}
