package simulator

import (
	"cmp"
	"slices"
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

	// noAntiAffinity means that none of the pods has anti-affinity.
	noAntiAffinity bool
	// reachShapes has each reachShape of the pods that are not Daemons once.
	reachShapes []*Shape
}

// Snapshot is the cluster at one moment. It is never changed.
type Snapshot struct {
	// Nodes is sorted by name.
	Nodes []*NodeInfo
	// Pending holds the unbound pods that are not terminating, sorted by namespace and name.
	Pending []*Pod
	// DaemonSets holds the pod that each would make, sorted by namespace and name.
	DaemonSets []*Pod
	// Namespaces holds each namespace's labels.
	Namespaces map[string]map[string]string

	objects objectStore
	// withoutNodes means that the nodes and their pods were left out.
	withoutNodes bool
	// cache may be nil.
	cache *indexCache
}

// WithoutNodes returns the cluster with no nodes and no pods, for trying out templates.
func (s *Snapshot) WithoutNodes() *Snapshot {
	return &Snapshot{DaemonSets: s.DaemonSets, Namespaces: s.Namespaces, objects: s.objects, withoutNodes: true}
}

// Index returns a node's position in Nodes.
func (s *Snapshot) Index(nodeName string) (int, bool) {
	return slices.BinarySearchFunc(s.Nodes, nodeName, func(h *NodeInfo, name string) int { return cmp.Compare(h.Name, name) })
}

func byNodeName(a, b *NodeInfo) int { return cmp.Compare(a.Name, b.Name) }

func newNodeInfo(node *Node, pods []*Pod) *NodeInfo {
	h := &NodeInfo{Node: node, Pods: pods, noAntiAffinity: true}
	for _, pod := range pods {
		h.Used = h.Used.Plus(pod.Shape.Requests, 1)
		h.Preemptible = h.Preemptible.Plus(pod.Shape.Preemptible, 1)
		if pod.Traits != nil && pod.DaemonOrMirror() {
			h.Daemons = append(h.Daemons, pod)
		} else if shape := reachShape(pod); !slices.Contains(h.reachShapes, shape) {
			h.reachShapes = append(h.reachShapes, shape)
		}
		if pod.Terminating() {
			h.Terminating = append(h.Terminating, pod)
		}
		h.HasConsumers = h.HasConsumers || pod.Traits != nil && pod.Traits.Consumes != ""
		h.HasSurged = h.HasSurged || pod.Traits != nil && pod.Traits.Surged
		h.noAntiAffinity = h.noAntiAffinity && len(pod.Shape.antiAffinity) == 0
	}
	return h
}
