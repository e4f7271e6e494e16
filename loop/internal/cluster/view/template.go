package view

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator"
)

// buildTemplates gives each group its Template.
func (u *update) buildTemplates() {
	requested := sync.OnceValue(u.requestedResources)
	for _, g := range u.groups {
		u.awaitDevices(g)
		u.awaitResources(g, requested)
		g.Template = u.templateOf(g)
	}
}

// findDaemons puts a real pod of each DaemonSet into daemons: that of a sample, or else a pending one.
func (v *View) findDaemons(daemons simulator.Daemons) {
	for _, g := range v.Groups {
		if g.Template != nil && g.Template.Sample != "" {
			maps.Copy(daemons, g.Template.Daemons)
		}
	}
	if len(v.Cluster.DaemonSets) == 0 {
		return
	}
	for _, pod := range v.Cluster.Pending {
		set := v.Cluster.DaemonSetOf(pod)
		if _, seen := daemons[set]; set != nil && (pod.Unschedulable || !seen) {
			daemons[set] = simulator.DaemonOf(pod)
		}
	}
}

func (v *View) daemonsChanged() bool {
	daemons := simulator.Daemons{}
	v.findDaemons(daemons)
	return !reflect.DeepEqual(daemons, v.daemons)
}

// templateOf prefers a real node to the provider's template, which knows nothing
// of the kubelet's reservations, of static pods or of what agents add.
func (v *View) templateOf(g *Group) *simulator.NodeTemplate {
	if sample := v.bestNode(g, v.canBeSample); sample != nil {
		t := v.TemplateFrom(sample)
		addDeclared(t.Node, g.Record.Description.DeclaredResources)
		return t
	}
	if stored := v.StoredSample(g); stored != nil {
		return stored
	}
	if provided := v.providersTemplate(g); provided != nil {
		return provided
	}
	// With nothing else to go by, a poor guide beats a group that cannot grow.
	if node := v.bestNode(g, func(*Node) bool { return true }); node != nil {
		return v.TemplateFrom(node)
	}
	return nil
}

// newTemplate takes over the node, and clears it of what a new one would not share.
func (v *View) newTemplate(node *simulator.Node) *simulator.NodeTemplate {
	node.Ready, node.Cordoned, node.Deleting = true, false, false
	node.Taints = slices.DeleteFunc(slices.Clone(node.Taints), func(t corev1.Taint) bool { return TransientTaint(t.Key, v.options.Health) })
	return &simulator.NodeTemplate{Node: node, Daemons: simulator.Daemons{}, Elsewhere: v.daemons}
}

// TemplateFrom returns a new node that is like the given one, with only its per-node pods.
func (v *View) TemplateFrom(node *Node) *simulator.NodeTemplate {
	t := v.newTemplate(new(*node.Node))
	t.Sample = node.Name
	t.Node.Taints = slices.DeleteFunc(t.Node.Taints, func(taint corev1.Taint) bool { return v.isNotice(taint.Key, node.Group) })
	for _, pod := range node.Pods {
		if pod.Terminating() || !pod.PerNode() {
			continue
		}
		if set := v.Cluster.DaemonSetOf(pod); set != nil {
			t.Daemons[set] = simulator.DaemonOf(pod)
		} else {
			t.Static = t.Static.Plus(pod.Shape.Requests, 1)
		}
	}
	return t
}

func (v *View) providersTemplate(g *Group) *simulator.NodeTemplate {
	if g.Record == nil || g.Record.Description.Template == nil {
		return nil
	}
	description := &g.Record.Description
	t := v.newTemplate(simulator.NewNode(description.Template))
	t.Devices, t.AttachLimits = description.Devices, description.AttachLimits
	return t
}

// TrialTemplates returns what the group's next node may be, for a pod of the given priority, if its
// Template is too strict: the provider's template, and that with what only the sample has.
// Each has the sample's per-node pods, less those that need not keep such a pod out.
func (v *View) TrialTemplates(g *Group, priority int32) []*simulator.NodeTemplate {
	if g.Template == nil {
		return nil
	}
	mixed := new(*g.Template)
	mixed.Preemptor = &priority
	provided := v.providersTemplate(g)
	if provided == nil {
		return []*simulator.NodeTemplate{mixed}
	}
	provided.Static, provided.Daemons, provided.Preemptor = mixed.Static, mixed.Daemons, &priority
	sampled, node := mixed.Node, new(*provided.Node)
	node.Labels = overlay(sampled.Labels, node.Labels)
	node.Allocatable.Extended = overlay(sampled.Allocatable.Extended, node.Allocatable.Extended)
	node.Features = sampled.Features
	mixed.Node = node
	return []*simulator.NodeTemplate{mixed, provided}
}

func overlay[K comparable, V any](below, above map[K]V) map[K]V {
	merged := make(map[K]V, len(below))
	maps.Copy(merged, below)
	maps.Copy(merged, above)
	return merged
}

// addDeclared gives the copy of a live node those of the declared resources that it has none of.
func addDeclared(node *simulator.Node, declared corev1.ResourceList) {
	for name, amount := range declared {
		if node.Capacity.Get(name) == 0 {
			lacking := simulator.NewResources(corev1.ResourceList{name: amount})
			node.Capacity, node.Allocatable = node.Capacity.Plus(lacking, 1), node.Allocatable.Plus(lacking, 1)
		}
	}
}
