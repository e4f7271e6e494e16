package simulator

import "sync/atomic"

// indexCache holds the indexes that were last made for any of one Cluster's snapshots. Another snapshot's are made from
// these when somebody needs them, at the cost of what differs. The cache changes only that cost, and never a result.
type indexCache struct {
	nodes  atomic.Pointer[nodeTable]
	owners atomic.Pointer[ownerIndex]
}

// indexes returns the snapshot's cache, or an empty one if it is not from a Cluster.
func (s *Snapshot) indexes() *indexCache {
	if s.cache == nil {
		return &indexCache{}
	}
	return s.cache
}

func (s *Snapshot) nodeTable() *nodeTable {
	last := &s.indexes().nodes
	table := updateNodeTable(last.Load(), s.Nodes)
	last.Store(table)
	return table
}
