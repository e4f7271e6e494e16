package simulator

import "slices"

// Changes is how a Snapshot differs from another. It may name something that has changed and changed back.
type Changes struct {
	// Shifted means that nodes have come or gone, so that a position need not name the same node in both.
	Shifted bool
	// Nodes has, in order, the positions of the nodes that have changed or whose pods have. It is empty if they have Shifted.
	Nodes []int

	Pending, DaemonSets, ResourceSlices bool
}

// ChangesSince compares two snapshots. Those of one Cluster share what has not changed, so it compares
// pointers, one for each node, and visits only what differs. It says nothing of namespaces or of other objects.
func (s *Snapshot) ChangesSince(old *Snapshot) Changes {
	c := Changes{
		Shifted: len(s.Nodes) != len(old.Nodes), Pending: !slices.Equal(s.Pending, old.Pending),
		DaemonSets: !slices.Equal(s.DaemonSets, old.DaemonSets), ResourceSlices: !s.objects.sameOfKind(old.objects, ResourceSlice),
	}
	if c.Shifted || sameSlice(s.Nodes, old.Nodes) {
		return c
	}
	for i, node := range s.Nodes {
		switch {
		case node == old.Nodes[i]:
		case node.Name == old.Nodes[i].Name:
			c.Nodes = append(c.Nodes, i)
		default:
			c.Shifted, c.Nodes = true, nil
			return c
		}
	}
	return c
}

// sameOfKind says whether two stores have the same objects of one kind. It skips the buckets that they share.
func (s objectStore) sameOfKind(other objectStore, kind ObjectKind) bool {
	if sameSlice(s.buckets, other.buckets) {
		return true
	}
	ofKind := func(bucket []storeEntry) []storeEntry {
		return slices.DeleteFunc(slices.Clone(bucket), func(e storeEntry) bool { return e.object.kind != kind })
	}
	return slices.EqualFunc(s.buckets, other.buckets, func(a, b []storeEntry) bool {
		return sameSlice(a, b) || slices.Equal(ofKind(a), ofKind(b))
	})
}

// sameSlice says whether two slices are the same memory.
func sameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
