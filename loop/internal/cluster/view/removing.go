package view

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// nodeDeletionTime is how long a Node is expected to outlive its instance at most.
const nodeDeletionTime = 10 * time.Minute

// NodeDeletionExpected says whether the node's instance is deleted or about to be, so that the Node will soon be gone.
func (v *View) NodeDeletionExpected(n *Node) bool {
	if n.State != Removing || n.Group == nil {
		return false
	}
	if since, deleted := n.Group.Record.Deleted[n.ProviderID]; deleted {
		return v.Now.Sub(since) < nodeDeletionTime
	}
	// A roll's drain does not yield to pending pods. Nothing should be bought for those that only wait for its Node to go.
	return n.Drain != nil && (!n.Drain.Cancellable() || n.Drain.Reason.Rolls() && n.Drain.Phase == ledger.Evicting)
}

// EvictedAny says whether the view shows that a drain has evicted a pod.
func (v *View) EvictedAny(drain ledger.Drain) bool {
	node := v.Node(drain.Node)
	if drain.Phase == ledger.Tainting || node == nil {
		return false
	}
	if len(drain.Moves) == 0 {
		return drain.Busy // Pods that need no room are not listed, and go at once.
	}
	return slices.ContainsFunc(drain.Moves, func(move ledger.Move) bool {
		return !slices.ContainsFunc(node.Pods, func(pod *simulator.Pod) bool { return pod.UID == move.Pod && !pod.Terminating() })
	})
}

// YieldsToPendingPods says whether a node on its way out would be kept for a pending pod that fits nowhere else.
// Scale-up then buys nothing for that pod, and scale-down cancels the drain, if that has not happened yet.
func (v *View) YieldsToPendingPods(n *Node) bool {
	g := n.Group
	if n.ReplaceFor.Rolls() && n.Replacement.Tainted {
		return false // It has to go some time, and a full cluster would otherwise never let it.
	}
	if n.State == Ready && (n.Replacement != nil || n.Avoided) {
		return !n.ReplaceFor.Mandatory() && !g.Unresponsive
	}
	if n.State != Removing || !n.Ready || n.Deleting || g == nil {
		return false
	}
	if g.Unresponsive || g.AllOrNothing || n.ReplaceFor.Mandatory() || g.Record.Removes(n.ProviderID) {
		return false
	}
	if n.Drain != nil {
		return n.Drain.Cancellable() && !n.Drain.Reason.Mandatory()
	}
	return v.Shared.Drains != nil && !v.Now.Before(v.Drains().QuietUntil) && !v.Now.Before(g.Record.QuietUntil)
}

// WithoutOurTaints returns the cluster as it would be if our taints and our cordon were lifted from some nodes.
func (v *View) WithoutOurTaints(lift func(*Node) bool) *simulator.Snapshot {
	ours := func(t corev1.Taint) bool { return t.Key == DrainTaint || t.Key == EvacuationTaint }
	cluster := v.Cluster
	for i := range v.Nodes {
		node := v.Nodes[i]
		if node.Group == nil || !slices.ContainsFunc(node.Taints, ours) || !lift(node) {
			continue
		}
		if cluster == v.Cluster {
			cluster = new(*cluster)
			cluster.Nodes = slices.Clone(cluster.Nodes)
		}
		info := *node.NodeInfo
		info.Node = new(*node.Node)
		info.Taints = slices.DeleteFunc(slices.Clone(node.Taints), ours)
		info.Cordoned = node.Cordoned && node.Annotations[CordonAnnotation] == ""
		cluster.Nodes[i] = &info
	}
	return cluster
}

// FinishEvictions takes the terminating pods off the draining and the interrupted nodes of a world of this view. Until they
// have ended they can keep their own replacement pods from a node, and no purchase or other node would help.
// Evicted DaemonSet pods keep their room, since they come back if the drain is cancelled.
func (v *View) FinishEvictions(w *simulator.World) {
	for _, i := range v.Marked {
		node := v.Nodes[i]
		if node.Drain == nil && !node.Interrupted() {
			continue
		}
		for _, pod := range node.Pods {
			if pod.Terminating() && !pod.Traits.Daemon {
				w.Unplace(pod, i)
			}
		}
		if node.Drain != nil && node.Drain.Phase == ledger.Evicting && node.Group != nil && node.Group.Template != nil {
			w.RestoreDaemonSetPods(node.Group.Template, i)
		}
	}
}
