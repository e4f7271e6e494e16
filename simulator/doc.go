// Package simulator predicts where kube-scheduler could put pods. It models the scheduler's Filter plugins,
// and estimates its scoring (schedule.go). Nothing here does I/O or reads a clock.
//
// The package is exported only because of the repository's layout. It is not an API, and any name may change.
//
// Data flows through three steps:
//
//  1. An [Interner] and [NewNode] shrink API objects to what scheduling reads. Pods that ask for the
//     same things share one [Shape].
//  2. A [Cluster] collects them and publishes an immutable [Snapshot], as the scheduler's cache does.
//  3. A [World] is one planner's scratch copy of a Snapshot, like Cluster Autoscaler's ClusterSnapshot.
//     The planner adds nodes, places pods, and rolls back what it does not keep.
//
// The static filters depend only on the pod and the node: node selector, node affinity, taints, cordon and the
// topology of bound volumes. Their results are cached as sets of nodes. The others depend on where pods are.
// World.runFilters in check.go runs them all, and is the place to start reading:
//
//	NodeAffinity, TaintToleration, NodeUnschedulable  noderules.go, nodefilter.go
//	NodeResourcesFit, NodePorts                       resources.go, ports.go
//	PodTopologySpread, InterPodAffinity               selectorindex.go, counter.go, tally.go, spreadscope.go
//	VolumeBinding, VolumeZone                         claims.go, binding.go, volumetopology.go
//	NodeVolumeLimits, VolumeRestrictions              mount.go
//	DynamicResources                                  allocation.go, allocator.go, nodedevices.go
//
// The search for a node is in search.go, bin packing in pack.go, and rolling back in undo.go. What Worlds share
// with each other is in nodetable.go.
package simulator
