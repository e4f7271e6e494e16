package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// podDevices is the devices that a pod set claims.
type podDevices struct {
	deviceClaims []namedClaim
	// extended are its extended resources that a device class provides on nodes that have none.
	extended []extendedRequest
}

type namedClaim struct {
	*deviceClaim
	name claimKey
	// forExtended is a claim for extended resources, which the pod gives up but never takes along.
	forExtended bool
	// classMissing means that a device class is missing, so that the claim cannot be allocated.
	classMissing bool
}

type extendedRequest struct {
	*deviceRequests
	resource corev1.ResourceName
}

// extendedKey names the devices that were allocated for the extended resources of a pod set on one node.
type extendedKey struct {
	podSet *podSet
	node   int
}

func (w *World) resolveDeviceClaim(res *claimResolver, name claimKey, r ref) {
	claim := getObject[*deviceClaim](w.snapshot.objects, ResourceClaim, name.namespace, name.name)
	named := namedClaim{deviceClaim: claim, name: name, forExtended: r.use == ownsExtendedClaim}
	if !named.forExtended && (claim == nil || claim.deleting || r.use == ownsDeviceClaim && claim.owner != r.detail) {
		res.refuse(RefusedClaim)
	}
	if claim == nil {
		return
	}
	if !named.forExtended {
		named.classMissing = !w.validateRequests(res, claim.deviceRequests)
		res.id = res.id.Text("devices").Text(claim.id)
		if claim.allocation != nil && claim.nonPodConsumers > 0 {
			res.id = res.id.Text(name.name)
		}
	}
	res.deviceClaims = append(res.deviceClaims, named)
}

func (w *World) resolveExtendedResources(res *claimResolver, shape *Shape) {
	for _, name := range intern.SortedKeys(nil, shape.Requests.Extended) {
		if class := w.deviceClassFor(name); class != nil {
			request := &resourcev1.ExactDeviceRequest{
				DeviceClassName: class.Name,
				AllocationMode:  resourcev1.DeviceAllocationModeExactCount,
				Count:           shape.Requests.Extended[name],
			}
			claim := resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{Name: "extended", Exactly: request}}}
			requests := &deviceRequests{id: string(intern.Key(nil).Message(&claim)), claim: claim}
			res.extended = append(res.extended, extendedRequest{requests, name})
		}
	}
}

// deviceClassFor returns the newest class that provides an extended resource, or nil.
func (w *World) deviceClassFor(name corev1.ResourceName) (newest *deviceClass) {
	for _, class := range byIndex[*deviceClass](w.snapshot.objects, classesOfResource, string(name)) {
		if newest == nil || class.created.After(newest.created) {
			newest = class
		}
	}
	return newest
}

// extendedFromDevices returns the extended resources that must come from the node's devices.
func (w *World) extendedFromDevices(claims *resolvedClaims, node int) (requests []extendedRequest) {
	for _, e := range claims.extended {
		if w.nodes.At(node).node.Allocatable.Extended[e.resource] == 0 {
			requests = append(requests, e)
		}
	}
	return requests
}

// allocationOf returns a claim's devices as they are in this World, or nil.
func (w *World) allocationOf(c namedClaim) *allocation {
	if a, changed := w.allocations[c.name]; changed {
		return a
	}
	return w.snapshotAllocation(c.deviceClaim)
}

// snapshotAllocation returns a claim's devices before any change to the World, or nil.
func (w *World) snapshotAllocation(c *deviceClaim) *allocation {
	if w.snapshot.withoutNodes && c.nonPodConsumers == 0 {
		return nil
	}
	return c.allocation
}

// planDevices returns what a node would allocate, as the scheduler's DynamicResources plugin does: first to each
// claim that has no devices, then for each extended resource. It changes no allocation.
func (w *World) planDevices(claims *resolvedClaims, node int) ([]*allocation, Refusal) {
	var wanted []*deviceRequests
	for _, c := range claims.deviceClaims {
		a := w.allocationOf(c)
		switch {
		case c.forExtended: // Such a claim never follows the pod.
		case a == nil && c.classMissing:
			return nil, RefusedDeviceClass
		case a == nil:
			wanted = append(wanted, c.deviceRequests)
		case !w.availableOn(a, node):
			return nil, RefusedDeviceNode
		case w.podsUsing(c.name)+c.nonPodConsumers >= resourcev1.ResourceClaimReservedForMaxSize:
			return nil, RefusedClaimInUse
		}
	}
	for _, e := range w.extendedFromDevices(claims, node) {
		wanted = append(wanted, e.deviceRequests)
	}
	if len(wanted) == 0 || claims.shape.Unknown != "" {
		return nil, ""
	}
	return w.devicesOf(node).allocate(w, node, wanted)
}

// availableOn says whether a node can use an allocation's devices. Most allocations have node rules of their own, so
// a nodeFilter would not pay.
func (w *World) availableOn(a *allocation, node int) bool {
	return a.nodes == nil || a.nodes.selects(w.nodes.At(node).asNode())
}

// allocateDevices carries out what planDevices returns, in its order.
func (w *World) allocateDevices(ps *podSet, node int) {
	claims := w.resolveClaims(ps)
	plan, _ := w.planDevices(claims, node)
	for _, a := range plan {
		w.setAllocated(a, true)
	}
	for _, c := range claims.deviceClaims {
		if len(plan) > 0 && !c.forExtended && w.allocationOf(c) == nil {
			setUndoable(w, w.allocations, c.name, plan[0])
			plan = plan[1:]
		}
	}
	if len(plan) > 0 {
		key := extendedKey{ps, node}
		setUndoable(w, w.extendedAllocations, key, slices.Concat(w.extendedAllocations[key], plan))
	}
}

// releaseDevices does what the claim controller does once a claim's last pod is gone.
func (w *World) releaseDevices(ps *podSet, node int) {
	claims := w.resolveClaims(ps)
	for _, c := range claims.deviceClaims {
		if a := w.allocationOf(c); a != nil && c.nonPodConsumers == 0 && w.podsUsing(c.name) == 0 {
			w.setAllocated(a, false)
			setUndoable(w, w.allocations, c.name, nil)
		}
	}
	if allocated := w.extendedAllocations[extendedKey{ps, node}]; len(allocated) > 0 {
		kept := len(allocated) - len(w.extendedFromDevices(claims, node))
		for _, a := range allocated[kept:] {
			w.setAllocated(a, false)
		}
		setUndoable(w, w.extendedAllocations, extendedKey{ps, node}, allocated[:kept])
	}
}
