package simulator

import (
	"slices"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// claimState is a World's state of volumes and devices. It stays empty unless a pod needs some.
type claimState struct {
	constraints map[constraintsKey]*claimConstraints
	// refCounts is nil until podsUsing is called. It is keyed by 64-bit hash to save memory:
	// there may be a claim for every pod.
	refCounts map[uint64]int32

	mounts            memo[int, *mounts]
	storageClassPools memo[*storageClass, *storageClassPool]
	bindings          map[claimKey]binding
	taken             map[*volume]bool
	// claimTemplates is by encoded spec.
	claimTemplates memo[string, *claimTemplate]

	devicesByNode memo[int, *nodeDevices]
	pools         memo[string, *pool]
	poolVersion   int
	// allocations holds the claims that differ from the snapshot, with nil for a released one.
	allocations         map[claimKey]*allocation
	extendedAllocations map[extendedKey][]*allocation
}

func newClaimState() claimState {
	return claimState{
		constraints:         map[constraintsKey]*claimConstraints{},
		bindings:            map[claimKey]binding{},
		taken:               map[*volume]bool{},
		allocations:         map[claimKey]*allocation{},
		extendedAllocations: map[extendedKey][]*allocation{},
	}
}

// resolvedClaims is what a pod set asks of a node's storage, devices and features, with its refs looked up.
type resolvedClaims struct {
	*claimConstraints
	podVolumes
	podDevices
}

// claimConstraints is the part of resolvedClaims that does not depend on the claims' names. Pod sets share it, so
// that the pods of a StatefulSet fall into few classes.
type claimConstraints struct {
	// shape is a copy of the pods' Shape, with an id that includes these constraints.
	shape *Shape
	// refusal holds for every node.
	refusal Refusal
	// filters are the nodes that can reach each bound volume.
	filters []*nodeFilter
	// inTree holds in-tree volumes, whose node affinity differs on nodes that have migrated them to CSI.
	inTree []*volumeTopology
	// drivers must be installed on the node.
	drivers []requiredDriver
}

type constraintsKey struct {
	shape *Shape
	id    string
}

// claimResolver builds one resolvedClaims.
type claimResolver struct {
	*resolvedClaims
	// id tells the claimConstraints apart from the others of the same shape.
	id      intern.Key
	unknown string
}

func (w *World) hasClaimsOrFeatures(ps *podSet) bool {
	if ps.labels.hasRefs() || len(ps.shape.features) > 0 {
		return true
	}
	for name := range ps.shape.Requests.Extended {
		if w.deviceClassFor(name) != nil {
			return true
		}
	}
	return false
}

// resolveClaims looks up a pod set's claims on first use. The pod set must have hasClaimsOrFeatures set.
func (w *World) resolveClaims(ps *podSet) *resolvedClaims {
	if ps.resolvedClaims != nil {
		return ps.resolvedClaims
	}
	res := claimResolver{resolvedClaims: &resolvedClaims{claimConstraints: &claimConstraints{}}, id: make(intern.Key, 0, 256)}
	for r := range ps.labels.eachRef() {
		claim := r.key(ps.shape.Namespace)
		switch {
		case r.use == recreatesVolumeClaim:
			w.resolveEphemeralClaim(&res, claim, r)
		case claim.use == usesVolumeClaim:
			w.resolveVolumeClaim(&res, claim, r)
		case claim.use == usesDeviceClaim:
			w.resolveDeviceClaim(&res, claim, r)
		default:
			w.resolveInlineVolume(&res, r)
		}
	}
	w.resolveExtendedResources(&res, ps.shape)
	res.id = res.id.Text(string(res.refusal)).Text(res.unknown)
	if known := w.constraints[constraintsKey{ps.shape, string(res.id)}]; known != nil {
		res.claimConstraints = known
	} else {
		res.shape = ps.shape.variant(res.id, res.unknown)
		w.constraints[constraintsKey{ps.shape, string(res.id)}] = res.claimConstraints
	}
	ps.resolvedClaims = res.resolvedClaims
	return ps.resolvedClaims
}

// Shape returns the pod's Shape as refined by its claims. In one World, pods that get the
// same one suit the same empty nodes. Its Unknown also covers what the claims ask for.
func (w *World) Shape(pod *Pod) *Shape {
	if !pod.Labels.hasRefs() && len(pod.Shape.Requests.Extended) == 0 {
		return pod.Shape
	}
	return w.shapeOf(w.podSetOf(pod))
}

func (w *World) shapeOf(ps *podSet) *Shape {
	if ps.hasClaimsOrFeatures {
		return w.resolveClaims(ps).shape
	}
	return ps.shape
}

// allowed returns the nodes that pass a pod set's static filters. It needs preFilter to have run. The result is valid
// until the next call.
func (w *World) allowed(ps *podSet) bitset.Set {
	nodes := ps.filterState.filter.allowed(w)
	if !ps.hasClaimsOrFeatures {
		return nodes
	}
	claims := w.resolveClaims(ps)
	if w.refusalOnEveryNode(claims) != "" {
		return nil
	}
	w.allowedBuffer = append(w.allowedBuffer[:0], nodes...)
	for _, f := range claims.filters {
		w.allowedBuffer.Intersect(f.allowed(w))
	}
	return w.allowedBuffer
}

// refusalOnEveryNode says why no node will do.
func (w *World) refusalOnEveryNode(claims *resolvedClaims) Refusal {
	if claims.refusal != "" {
		return claims.refusal
	}
	if slices.ContainsFunc(claims.readWriteOncePod, func(claim claimKey) bool { return w.podsUsing(claim) > 0 }) {
		return RefusedClaimInUse
	}
	return ""
}

// filterClaimsAndFeatures runs the filters for declared features, volumes and devices.
func (w *World) filterClaimsAndFeatures(ps *podSet, node int) Refusal {
	if !ps.hasClaimsOrFeatures {
		return ""
	}
	for _, feature := range ps.shape.features {
		if !slices.Contains(w.nodes.At(node).node.Features, feature) {
			return RefusedFeature
		}
	}
	claims := w.resolveClaims(ps)
	if refusal := w.refusalOnEveryNode(claims); refusal != "" {
		return refusal
	}
	if refusal := w.filterVolumes(claims, node); refusal != "" {
		return refusal
	}
	_, refusal := w.planDevices(claims, node)
	return refusal
}

// entriesPerClaim is typical: a claim, its volume, and its attachment by name and by node.
const entriesPerClaim = 4

// podsUsing counts the pods on nodes that refer to a claim or disk.
func (w *World) podsUsing(name claimKey) int {
	if w.refCounts == nil {
		w.refCounts = make(map[uint64]int32, w.snapshot.objects.entries/entriesPerClaim)
		for i := range w.nodes.Len() {
			for _, pod := range w.nodes.At(i).bound {
				w.addRefCounts(podSetKey{pod.Shape, pod.Labels}, 1)
			}
			for _, m := range w.nodes.At(i).moves {
				w.addRefCounts(m.podSet.podSetKey, m.delta)
			}
		}
	}
	return int(w.refCounts[hashOf(name)])
}

func (w *World) addRefCounts(ps podSetKey, delta int8) {
	for r := range ps.labels.eachRef() {
		w.refCounts[hashOf(r.key(ps.shape.Namespace))] += int32(delta)
	}
}

// countRefs keeps the indexes that exist in step with a move.
func (w *World) countRefs(m move) {
	if w.refCounts != nil {
		w.addRefCounts(m.podSet.podSetKey, m.delta)
	}
	if mounted := w.mounts[int(m.node)]; mounted != nil {
		mounted.count(w.resolveClaims(m.podSet), int32(m.delta))
	}
}
