package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// nodeDevices is the devices that one node can use. The allocator is shown only these,
// so that its cost does not grow with the cluster.
type nodeDevices struct {
	slices []*resourcev1.ResourceSlice
	pools  []*pool
	// results remembers the allocator's answers by what was asked.
	results map[string]allocatorResult
}

type allocatorResult struct {
	plan    []*allocation
	refusal Refusal
	// version is the highest among the node's pools when the allocator ran.
	version int
}

// pool is the allocations that take devices from one resource pool.
type pool struct {
	name        string
	allocations []*allocation
	// version rises with every change, and with every rollback of one.
	version int
}

func (w *World) pool(name string) *pool {
	return w.pools.get(name, func() *pool {
		p := &pool{name: name}
		for _, claim := range byIndex[*deviceClaim](w.snapshot.objects, claimsInPool, name) {
			if a := w.snapshotAllocation(claim); a != nil {
				p.allocations = append(p.allocations, a)
			}
		}
		return p
	})
}

// setAllocated marks an allocation's devices as taken or as free.
func (w *World) setAllocated(a *allocation, taken bool) {
	for _, name := range a.pools() {
		p := w.pool(name)
		set := func(allocations []*allocation) {
			w.poolVersion++
			p.allocations, p.version = allocations, w.poolVersion
		}
		was := p.allocations
		now := slices.DeleteFunc(slices.Clone(was), func(other *allocation) bool { return other == a })
		if taken {
			now = append(now, a)
		}
		set(now)
		w.onRollback(func() { set(was) })
	}
}

func (w *World) devicesOf(node int) *nodeDevices {
	return w.devicesByNode.get(node, func() *nodeDevices { return w.findDevices(node) })
}

func (w *World) findDevices(node int) *nodeDevices {
	objects := w.snapshot.objects
	n := w.nodes.At(node)
	visible := slices.DeleteFunc(byIndex[deviceSlice](objects, slicesOfNode, ""), func(slice deviceSlice) bool {
		selector := slice.Spec.NodeSelector
		if selector == nil {
			return false
		}
		matches, _ := structured.NodeMatches(allocatorFeatures, n.asNode().api(), "", false, selector)
		return !matches
	})
	if n.template == nil {
		visible = append(visible, byIndex[deviceSlice](objects, slicesOfNode, n.name)...)
	}
	visible = wholePools(objects, visible)
	if n.template != nil && n.template.Sample != "" {
		for _, slice := range byIndex[deviceSlice](objects, slicesOfNode, n.template.Sample) {
			visible = append(visible, slice.copyFor(n.name))
		}
	} else if n.template != nil {
		for _, spec := range n.template.Devices {
			visible = append(visible, deviceSlice{&resourcev1.ResourceSlice{Spec: spec}}.copyFor(n.name))
		}
	}
	r := &nodeDevices{results: map[string]allocatorResult{}}
	rules := byIndex[*taintRule](objects, allTaintRules, "")
	for _, slice := range visible {
		r.slices = append(r.slices, slice.tainted(rules))
		if p := w.pool(slice.pool()); !slices.Contains(r.pools, p) {
			r.pools = append(r.pools, p)
		}
	}
	return r
}

// wholePools returns all slices of the pools that some belong to. The allocator trusts no incomplete pool.
func wholePools(objects objectStore, some []deviceSlice) (all []deviceSlice) {
	seen := map[string]bool{}
	for _, slice := range some {
		if name := slice.pool(); !seen[name] {
			seen[name] = true
			all = append(all, byIndex[deviceSlice](objects, slicesOfPool, name)...)
		}
	}
	return all
}

// copyFor returns the slice as a new node would publish it, in a pool of its own.
func (s deviceSlice) copyFor(nodeName string) deviceSlice {
	copied := *s.ResourceSlice
	copied.Name += nodeName
	copied.Spec.Pool.Name += nodeName
	copied.Spec.NodeName = &nodeName
	return deviceSlice{&copied}
}

func (s deviceSlice) tainted(rules []*taintRule) *resourcev1.ResourceSlice {
	result := s.ResourceSlice
	for _, rule := range rules {
		selector := rule.DeviceSelector
		if selector == nil || ptr.Deref(selector.Driver, s.Spec.Driver) != s.Spec.Driver ||
			ptr.Deref(selector.Pool, s.Spec.Pool.Name) != s.Spec.Pool.Name {
			continue
		}
		result = new(*result)
		result.Spec.Devices = slices.Clone(result.Spec.Devices)
		for i := range result.Spec.Devices {
			if device := &result.Spec.Devices[i]; ptr.Deref(selector.Device, device.Name) == device.Name {
				device.Taints = append(slices.Clip(device.Taints), rule.Taint)
			}
		}
	}
	return result
}

// allocate chooses free devices of the node for some requests, and memoizes the answer.
//
// The choice is a backtracking search by the scheduler's own allocator, cut off after searchSteps. Its answer depends
// only on the requests, the node and the allocations in the node's pools. Every change to a pool gives that pool a
// version above all others, so an answer holds while the highest version among the node's pools stays the same.
// Asking again then costs one step for each pool.
func (r *nodeDevices) allocate(w *World, node int, wanted []*deviceRequests) ([]*allocation, Refusal) {
	asked := wanted[0].id
	version := 0
	for _, requests := range wanted[1:] {
		asked = string(intern.Key(nil).Text(asked).Text(requests.id))
	}
	for _, p := range r.pools {
		version = max(version, p.version)
	}
	a, known := r.results[asked]
	if !known || a.version != version {
		a.version = version
		a.plan, a.refusal = r.runAllocator(w.snapshot.objects, w.nodes.At(node).asNode().api(), wanted)
		r.results[asked] = a
	}
	return a.plan, a.refusal
}

func (n *Node) api() *corev1.Node {
	node := &corev1.Node{}
	node.Name, node.Labels, node.Status.DeclaredFeatures = n.Name, n.Labels, n.Features
	return node
}
