package simulator

import (
	"cmp"
	"slices"
)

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
