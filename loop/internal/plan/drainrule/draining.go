package drainrule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// ClassifyDraining is Classify for a node whose drain has begun.
func (r *Rules) ClassifyDraining(node *simulator.Node, pods []*simulator.Pod, drain ledger.Drain) DrainSet {
	var returned, others []*simulator.Pod
	for _, pod := range pods {
		if r.returned(pod, node, drain) {
			returned = append(returned, pod)
		} else {
			others = append(others, pod)
		}
	}
	set := r.Classify(others)
	set.Returned = returned
	if drain.Reason == ledger.HalfBuilt {
		return set.Dropping(func(pod *simulator.Pod) bool { return !drain.Plans(pod.UID) })
	}
	return set
}

// returned says whether the pod has tolerated the drain's taint and cordon. It replaces a pod that this drain or another
// has evicted, and ending a drain that has evicted pods for it would only move it on to the next emptied node.
func (r *Rules) returned(pod *simulator.Pod, node *simulator.Node, drain ledger.Drain) bool {
	owner := pod.Traits.Owner.UID
	if drain.Phase == ledger.Tainting || owner == "" || pod.DaemonOrMirror() ||
		pod.Terminating() || drain.Plans(pod.UID) {
		return false
	}
	hadNoMove := r.Expendable(pod) || drain.Reason == ledger.HalfBuilt
	if !drain.MayReplace(owner, pod.Created) && (!hadNoMove && !drain.Busy || !pod.Created.After(drain.Started)) {
		return false
	}
	// A system pod's predecessor was old enough to go, and so this one need not wait its hour.
	protected := slices.ContainsFunc(r.reasonsToKeep(pod), func(why reason.Reason) bool { return why != reason.SystemPod })
	return !protected && r.ToleratesDrain(pod, node)
}

// ToleratesDrain says whether the scheduler could put the pod on the node in spite of a drain.
func (o Options) ToleratesDrain(pod *simulator.Pod, node *simulator.Node) bool {
	draining := *node
	draining.Cordoned = node.Cordoned || o.Cordon
	draining.Taints = append(slices.Clip(node.Taints), corev1.Taint{Key: view.DrainTaint, Effect: corev1.TaintEffectNoSchedule})
	return simulator.Tolerates(pod, &draining)
}

// BandOf returns the position of the band that a pod is evicted with.
func BandOf(pod *simulator.Pod, bands []config.Band) int {
	band := 0
	for band+1 < len(bands) && bands[band+1].Priority <= pod.Shape.Priority {
		band++
	}
	return band
}
