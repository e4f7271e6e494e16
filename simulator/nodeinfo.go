package simulator

import (
	"slices"
	"strings"
)

// NodeInfo is a node and the pods bound to it. It is never changed.
type NodeInfo struct {
	*Node
	// Pods is sorted by namespace and name, and includes terminating pods.
	Pods []*Pod
	// Daemons has those of them that are DaemonSet or mirror pods, and Terminating those that are terminating.
	Daemons, Terminating []*Pod
	// Used sums the pods' Requests, and Preemptible what the expendable ones take besides.
	Used, Preemptible Resources
	// HasConsumers means that one of the pods consumes a ProvisioningRequest, which saves looking at those of other nodes.
	HasConsumers bool
	// HasSurged means that one of them is Surged.
	HasSurged bool
	// HasAutoscalerKeys means that one of them has an annotation or a label under cluster-autoscaler.kubernetes.io/.
	HasAutoscalerKeys bool

	// noAntiAffinity means that none of the pods has anti-affinity.
	noAntiAffinity bool
	// reachShapes is nil unless the NodeInfo is from a Cluster.
	reachShapes *lazyReachShapes
}

// OnlyPerNodePods says whether the node runs nothing but what every node of its kind does.
func (h *NodeInfo) OnlyPerNodePods() bool {
	return !slices.ContainsFunc(h.Pods, func(pod *Pod) bool { return !pod.PerNode() })
}

func newNodeInfo(node *Node, pods []*Pod) *NodeInfo {
	h := summarize(pods)
	h.Node, h.reachShapes = node, &lazyReachShapes{pods: pods}
	return &h
}

// summarize fills in what follows from the pods alone. Keep onlyTakesRoom in step with it.
func summarize(pods []*Pod) NodeInfo {
	h := NodeInfo{Pods: pods, noAntiAffinity: true}
	for _, pod := range pods {
		h.Used = h.Used.Plus(pod.Shape.Requests, 1)
		h.Preemptible = h.Preemptible.Plus(pod.Shape.Preemptible, 1)
		if pod.Traits != nil && pod.DaemonOrMirror() {
			h.Daemons = append(h.Daemons, pod)
		}
		if pod.Terminating() {
			h.Terminating = append(h.Terminating, pod)
		}
		h.HasConsumers = h.HasConsumers || pod.Traits != nil && pod.Traits.Consumes != ""
		h.HasSurged = h.HasSurged || pod.Traits != nil && pod.Traits.Surged
		h.HasAutoscalerKeys = h.HasAutoscalerKeys || hasAutoscalerKeys(pod)
		h.noAntiAffinity = h.noAntiAffinity && len(pod.Shape.antiAffinity) == 0
	}
	return h
}

func hasAutoscalerKeys(pod *Pod) bool {
	for name := range pod.Labels.All() {
		if strings.HasPrefix(name, annotationPrefix) {
			return true
		}
	}
	return pod.Traits != nil && len(pod.Traits.Annotations) > 0
}

// onlyTakesRoom says whether the pods of a summary count for nothing but Used and Preemptible.
func (h *NodeInfo) onlyTakesRoom() bool {
	return len(h.Daemons)+len(h.Terminating) == 0 && !h.HasConsumers && !h.HasSurged && !h.HasAutoscalerKeys && h.noAntiAffinity
}

// updated is newNodeInfo, and mostly visits only the pods that differ from h's. The others are seldom in the processor's cache.
func (h *NodeInfo) updated(node *Node, pods []*Pod) *NodeInfo {
	gonePods, newPods := PodChanges(h.Pods, pods)
	gone, come := summarize(gonePods), summarize(newPods)
	if !gone.onlyTakesRoom() || !come.onlyTakesRoom() {
		return newNodeInfo(node, pods)
	}
	next := *h
	next.Node, next.Pods, next.reachShapes = node, pods, &lazyReachShapes{pods: pods}
	next.Used = h.Used.Plus(gone.Used, -1).Plus(come.Used, 1)
	next.Preemptible = h.Preemptible.Plus(gone.Preemptible, -1).Plus(come.Preemptible, 1)
	return &next
}

// PodChanges compares two lists of pods that are sorted by namespace and name. A pod that has changed is in both results.
func PodChanges(before, after []*Pod) (gone, come []*Pod) {
	eachDifference(before, after, byName, func(was, is *Pod) {
		if was != nil {
			gone = append(gone, was)
		}
		if is != nil {
			come = append(come, is)
		}
	})
	return gone, come
}
