package view

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator"
)

type resourceSet = map[corev1.ResourceName]bool

// youngReadyNodes returns the group's Ready nodes that are within their start-up time.
func (v *View) youngReadyNodes(g *Group) (young []*Node) {
	for _, i := range g.Nodes {
		if node := v.Nodes[i]; node.State == Ready && v.Now.Sub(node.Created) < g.Options.MaxNodeStartupTime.Value {
			young = append(young, node)
		}
	}
	return young
}

func (v *View) hasDevices(node *Node) bool { return len(v.Cluster.DeviceDrivers(node.Name)) > 0 }

// awaitResources finds the young nodes whose device plugins are late: they lack an extended
// resource that the group is known to have. Such a node is no sample. While pending pods ask for
// the resource it also counts as starting, or they would buy another.
func (v *View) awaitResources(g *Group, requested func() resourceSet) {
	young := v.youngReadyNodes(g)
	if len(young) == 0 {
		return
	}
	for _, name := range v.pluginResources(g) {
		for _, node := range young {
			// A node that publishes devices may provide the resource through them.
			if node.Allocatable.Extended[name] > 0 || v.hasDevices(node) {
				continue
			}
			node.lacksResources = true
			if requested()[name] {
				node.State = Starting
			}
		}
	}
}

// pluginResources names the extended resources of the group's nodes, its stored sample and its
// provider's template. Huge pages are left out, since the kubelet reports them from the start.
func (v *View) pluginResources(g *Group) []corev1.ResourceName {
	names := resourceSet{}
	note := func(r simulator.Resources) {
		for name := range r.Extended {
			if !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
				names[name] = true
			}
		}
	}
	for _, i := range g.Nodes {
		note(v.Nodes[i].Allocatable)
	}
	if sample := g.Record.Description.Sample; sample != nil {
		note(simulator.NewResources(sample.Node.Status.Allocatable))
	}
	if template := g.Record.Description.Template; template != nil {
		note(simulator.NewResources(template.Status.Allocatable))
	}
	return slices.Sorted(maps.Keys(names))
}

func (v *View) requestedResources() resourceSet {
	names := resourceSet{}
	for _, pod := range v.Cluster.Pending {
		for name := range pod.Shape.Requests.Extended {
			names[name] = true
		}
	}
	return names
}

// publishesGPUs says whether a node offers GPUs as devices, in which case it has none among its resources.
func (v *View) publishesGPUs(nodeName string) bool {
	return slices.ContainsFunc(v.Cluster.DeviceDrivers(nodeName), GPUDriver)
}

// awaitDevices counts a young node as starting until it has published devices, if others
// of its group have or had, or its provider declares some. Otherwise the pods that it was bought
// for would buy another.
func (v *View) awaitDevices(g *Group) {
	withoutDevices := slices.DeleteFunc(v.youngReadyNodes(g), v.hasDevices)
	hasDevices := func(i int) bool { return v.hasDevices(v.Nodes[i]) }
	description := &g.Record.Description
	declared := len(description.Devices) > 0 || description.Sample != nil && len(description.Sample.Devices) > 0
	if len(withoutDevices) > 0 && (declared || slices.ContainsFunc(g.Nodes, hasDevices)) {
		for _, node := range withoutDevices {
			node.State = Starting
		}
	}
}
