package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"
)

// rack is the devices that one node can use. The allocator is shown only these,
// so that its cost does not grow with the cluster.
type rack struct {
	slices []*resourcev1.ResourceSlice
	pools  []*pool
	// attempts remembers the allocator's answers by what was asked.
	attempts map[string]attempt
}

type attempt struct {
	plan    []*allocation
	refusal Refusal
	// version is that of the rack's latest pool.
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
	p := w.pools[name]
	if p == nil {
		p = &pool{name: name}
		for _, claim := range listed[*deviceClaim](w.snapshot.objects, claimsInPool, name) {
			if a := w.allocationAtFirst(claim); a != nil {
				p.allocations = append(p.allocations, a)
			}
		}
		w.pools[name] = p
	}
	return p
}

// occupy marks an allocation's devices as taken or as free.
func (w *World) occupy(a *allocation, taken bool) {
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

func (w *World) rackOf(node int) *rack {
	if r := w.racks[node]; r != nil {
		return r
	}
	objects, s := w.snapshot.objects, &w.nodes[node]
	visible := slices.DeleteFunc(listed[deviceSlice](objects, slicesOfNode, ""), func(slice deviceSlice) bool {
		selector := slice.Spec.NodeSelector
		if selector == nil {
			return false
		}
		matches, _ := structured.NodeMatches(allocatorFeatures, s.describe().api(), "", false, selector)
		return !matches
	})
	if s.template == nil {
		visible = append(visible, listed[deviceSlice](objects, slicesOfNode, s.name)...)
	}
	visible = wholePools(objects, visible)
	if s.template != nil && s.template.Sample != "" {
		for _, slice := range listed[deviceSlice](objects, slicesOfNode, s.template.Sample) {
			visible = append(visible, slice.copyFor(s.name))
		}
	} else if s.template != nil {
		for _, spec := range s.template.Devices {
			visible = append(visible, deviceSlice{&resourcev1.ResourceSlice{Spec: spec}}.copyFor(s.name))
		}
	}
	r, rules := &rack{attempts: map[string]attempt{}}, listed[*taintRule](objects, allTaintRules, "")
	for _, slice := range visible {
		r.slices = append(r.slices, slice.tainted(rules))
		if p := w.pool(slice.pool()); !slices.Contains(r.pools, p) {
			r.pools = append(r.pools, p)
		}
	}
	w.racks[node] = r
	return r
}

// wholePools returns all slices of the pools that some belong to. The allocator trusts no incomplete pool.
func wholePools(objects *archive, some []deviceSlice) (all []deviceSlice) {
	seen := map[string]bool{}
	for _, slice := range some {
		if name := slice.pool(); !seen[name] {
			seen[name], all = true, append(all, listed[deviceSlice](objects, slicesOfPool, name)...)
		}
	}
	return all
}

// copyFor returns the slice as a new node would publish it, in a pool of its own.
func (s deviceSlice) copyFor(nodeName string) deviceSlice {
	copied := *s.ResourceSlice
	copied.Name, copied.Spec.Pool.Name, copied.Spec.NodeName = s.Name+nodeName, s.Spec.Pool.Name+nodeName, &nodeName
	return deviceSlice{&copied}
}

func (s deviceSlice) tainted(rules []*taintRule) *resourcev1.ResourceSlice {
	result := s.ResourceSlice
	for _, rule := range rules {
		selector := rule.DeviceSelector
		if selector == nil || ptr.Deref(selector.Driver, s.Spec.Driver) != s.Spec.Driver || ptr.Deref(selector.Pool, s.Spec.Pool.Name) != s.Spec.Pool.Name {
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

func (r *rack) allocate(w *World, node int, wanted []*deviceRequests) ([]*allocation, Refusal) {
	asked, version := wanted[0].id, 0
	for _, requests := range wanted[1:] {
		asked = string(key(nil).text(asked).text(requests.id))
	}
	for _, p := range r.pools {
		version = max(version, p.version)
	}
	a, known := r.attempts[asked]
	if !known || a.version != version {
		a.version = version
		a.plan, a.refusal = r.search(w.snapshot.objects, w.nodes[node].describe().api(), wanted)
		r.attempts[asked] = a
	}
	return a.plan, a.refusal
}

func (n *Node) api() *corev1.Node {
	node := &corev1.Node{}
	node.Name, node.Labels, node.Status.DeclaredFeatures = n.Name, n.Labels, n.Features
	return node
}
