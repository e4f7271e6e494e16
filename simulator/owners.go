package simulator

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// PodsByOwner returns each controller's pods, in no order. The result is shared, and must not be changed.
// It takes a visit to each pod that has come or gone since the last call for a snapshot of the same Cluster.
func (s *Snapshot) PodsByOwner() map[types.UID][]*Pod {
	last := &s.indexes().owners
	index := updateOwnerIndex(last.Load(), s)
	last.Store(index)
	return index.pods
}

// ownerIndex is never changed.
type ownerIndex struct {
	// nodes and pending are what it was made from.
	nodes   []*NodeInfo
	pending []*Pod
	pods    map[types.UID][]*Pod
}

// updateOwnerIndex copies only the lists of the controllers whose pods have changed. The last index may be nil.
func updateOwnerIndex(last *ownerIndex, s *Snapshot) *ownerIndex {
	if last == nil {
		last = &ownerIndex{pods: map[types.UID][]*Pod{}}
	}
	added, removed, changed := map[types.UID][]*Pod{}, map[*Pod]bool{}, map[types.UID]bool{}
	note := func(was, is *Pod) {
		if was != nil {
			removed[was] = true
			changed[was.Traits.Owner.UID] = true
		}
		if is != nil {
			added[is.Traits.Owner.UID] = append(added[is.Traits.Owner.UID], is)
		}
	}
	eachDifference(last.pending, s.Pending, byName, note)
	eachDifference(last.nodes, s.Nodes, byNodeName, func(was, is *NodeInfo) { eachDifference(podsOn(was), podsOn(is), byName, note) })

	pods := maps.Clone(last.pods)
	for owner := range changed {
		pods[owner] = slices.DeleteFunc(slices.Clone(pods[owner]), func(pod *Pod) bool { return removed[pod] })
		if len(pods[owner]) == 0 {
			delete(pods, owner)
		}
	}
	for owner, more := range added {
		pods[owner] = slices.Concat(pods[owner], more)
	}
	delete(pods, "")
	return &ownerIndex{nodes: s.Nodes, pending: s.Pending, pods: pods}
}

func podsOn(node *NodeInfo) []*Pod {
	if node == nil {
		return nil
	}
	return node.Pods
}

// eachDifference walks two sorted lists, and reports each item that has gone, come or been replaced. The missing side is nil.
func eachDifference[T any](was, is []*T, order func(a, b *T) int, report func(was, is *T)) {
	for len(was)+len(is) > 0 {
		switch both := len(was) > 0 && len(is) > 0; {
		case both && was[0] == is[0]:
			was, is = was[1:], is[1:]
		case len(is) == 0 || both && order(was[0], is[0]) < 0:
			report(was[0], nil)
			was = was[1:]
		case len(was) == 0 || order(was[0], is[0]) > 0:
			report(nil, is[0])
			is = is[1:]
		default:
			report(was[0], is[0])
			was, is = was[1:], is[1:]
		}
	}
}
