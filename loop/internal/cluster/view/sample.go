package view

import (
	"cmp"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// minSampleAge is how long a Ready node gets to gain the labels, resources and pods that agents add.
	minSampleAge = time.Minute
	// maxStoredDevices bounds, in bytes, the device slices in a group's record.
	maxStoredDevices = 64 << 10
)

// Mature says whether a node has been Ready for long enough to show what it will be.
func (v *View) Mature(node *simulator.Node) bool { return v.Now.Sub(node.ReadySince) >= minSampleAge }

// Young says whether a node of a group may still be meant for the pods that were pending when it came.
// It may have taken all its start-up time to become Ready.
func (v *View) Young(node *Node) bool {
	return v.Now.Sub(node.Created) <= 2*node.Group.Options.MaxNodeStartupTime.Value
}

// bestNode returns the Ready node that best predicts the group's next one, among those that are eligible, or nil.
// That is one which nobody has singled out with taints, and then the newest.
func (v *View) bestNode(g *Group, eligible func(*Node) bool) (best *Node) {
	better := func(a, b *Node) bool {
		return cmp.Or(cmp.Compare(HardTaints(a.Taints), HardTaints(b.Taints)), b.Created.Compare(a.Created)) < 0
	}
	for _, i := range g.Nodes {
		if node := v.Nodes[i]; node.State == Ready && (best == nil || better(node, best)) && eligible(node) {
			best = node
		}
	}
	return best
}

func (v *View) canBeSample(node *Node) bool {
	return !node.Cordoned && !node.lacksResources && v.Mature(node.Node)
}

// SampleToStore returns the group's live sample in the form of its record, or nil if it has none.
func (v *View) SampleToStore(g *Group) *ledger.Sample {
	if g.Template == nil || g.Template.Sample == "" || !v.canBeSample(v.Node(g.Template.Sample)) {
		return nil
	}
	t := g.Template
	sample := &ledger.Sample{
		Node: *Storable(t.Node), Static: ResourceList(t.Static),
		Devices: v.Cluster.Devices(t.Sample), AttachLimits: v.Cluster.AttachLimits(t.Sample),
	}
	sample.Node.Name, sample.Node.CreationTimestamp = t.Sample, metav1.NewTime(t.Node.Created)
	for key, value := range sample.Node.Labels {
		if value == t.Sample {
			sample.Node.Labels[key] = simulator.NodeNamePlaceholder
		}
	}
	for _, set := range v.Cluster.DaemonSets {
		if daemon, runs := t.Daemons[set]; runs {
			sample.DaemonSets = append(sample.DaemonSets, ledger.DaemonSample{
				Namespace: set.Namespace(), Name: set.Name, Priority: daemon.Priority,
				Requests: ResourceList(daemon.Requests), Declared: ResourceList(set.Shape.Requests),
			})
		}
	}
	size := 0
	for i := range sample.Devices {
		size += sample.Devices[i].Size()
	}
	if size > maxStoredDevices {
		sample.Devices = nil
	}
	return sample
}

// StoredSample returns the next node according to the sample in the group's record, or nil.
func (v *View) StoredSample(g *Group) *simulator.NodeTemplate {
	description := &g.Record.Description
	sample := description.Sample
	if sample == nil {
		return nil
	}
	t := v.newTemplate(simulator.NewNode(&sample.Node))
	t.Static, t.Devices, t.AttachLimits = simulator.NewResources(sample.Static), sample.Devices, sample.AttachLimits
	if len(t.Devices) == 0 {
		t.Devices = description.Devices
	}
	if len(t.AttachLimits) == 0 {
		t.AttachLimits = description.AttachLimits
	}
	for _, daemon := range sample.DaemonSets {
		set := v.Cluster.DaemonSet(daemon.Namespace, daemon.Name)
		if set != nil && set.Shape.Requests.Equal(simulator.NewResources(daemon.Declared)) {
			t.Daemons[set] = simulator.Daemon{Requests: simulator.NewResources(daemon.Requests), Priority: daemon.Priority}
		}
	}
	return t
}

// Storable keeps what scheduling reads. Providers make up a new name each time,
// which would cause a write each time.
func Storable(node *simulator.Node) *corev1.Node {
	labels := maps.Clone(node.Labels)
	delete(labels, corev1.LabelHostname)
	allocatable := node.Allocatable
	if allocatable.MilliCPU == 0 {
		allocatable = node.Capacity
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.NodeSpec{Taints: node.Taints},
		Status:     corev1.NodeStatus{Capacity: ResourceList(node.Capacity), Allocatable: ResourceList(allocatable), DeclaredFeatures: node.Features},
	}
}

// ResourceList is the inverse of simulator.NewResources.
func ResourceList(r simulator.Resources) corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(r.MilliCPU, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(r.Memory, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(r.Storage, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(r.Pods, resource.DecimalSI),
	}
	for name, amount := range r.Extended {
		list[name] = *resource.NewQuantity(amount, resource.DecimalSI)
	}
	return list
}
