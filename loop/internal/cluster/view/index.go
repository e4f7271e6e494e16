package view

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator"
)

// updateIndex returns the sorted positions of the nodes that are members, given those of the last view and the nodes that have changed since.
func (v *View) updateIndex(last, changed []int, member func(*Node) bool) []int {
	var next []int
	left := map[int]bool{}
	for _, i := range changed {
		_, was := slices.BinarySearch(last, i)
		switch is := member(v.Nodes[i]); {
		case is && !was:
			next = append(next, i)
		case was && !is:
			left[i] = true
		}
	}
	if len(next)+len(left) == 0 {
		return last
	}
	for _, i := range last {
		if !left[i] {
			next = append(next, i)
		}
	}
	slices.Sort(next)
	return next
}

// marked says whether the node belongs in Marked.
func (v *View) marked(n *Node) bool {
	ours := func(t corev1.Taint) bool {
		return t.Key == DrainTaint || t.Key == EvacuationTaint || t.Key == UnneededTaint
	}
	_, annotated := n.Annotations[MarkedByAnnotation]
	return n.State == Removing || n.ReplaceFor != "" || len(n.Due) > 0 || n.Avoided || n.ExpectedToGo() || v.WantsEvacuationTaint(n) ||
		slices.ContainsFunc(n.Taints, ours) || annotated || n.Annotations[CordonAnnotation] != ""
}

// underused says whether the node belongs in Underused. It takes every terminating pod for gone, and all devices for
// idle, so that neither the clock nor a ResourceClaim changes the answer.
func (v *View) underused(n *Node) bool {
	switch g := n.Group; {
	case g == nil:
		return false
	case g.Options.Replaces():
		return !v.Consolidatable(n) || !slices.ContainsFunc(n.Pods, needsEviction)
	case g.HalfBuilt || v.hasDevices(n):
		return true
	}
	share, threshold := n.Utilization(v.Cluster, (*simulator.Pod).Terminating)
	return share <= threshold
}

// needsEviction is true of a pod that no drain could leave to end by itself, or with its node.
func needsEviction(pod *simulator.Pod) bool {
	_, annotated := pod.Traits.Annotations["safe-to-evict"]
	return !annotated && !pod.PerNode() && !pod.Terminating()
}
