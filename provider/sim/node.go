package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/provider"
)

// GroupLabel is on every simulated Node. Its value is the group's name.
const GroupLabel = "shardscaler.dev/sim-group"

const (
	gpuLabel         = "shardscaler.dev/sim-gpu"
	gpuResource      = "nvidia.com/gpu"
	providerIDPrefix = "sim://"
	defaultPods      = 110
)

// nodeName has a hash of the namespace in it, because Nodes have no namespace of their own.
func (g group) nodeName(i instance) string {
	return fmt.Sprintf("sim-%s-%08x-%d", g.Name, xxhash.Sum64String(g.namespace)>>32, i.Serial)
}

func (g group) providerID(i instance) string {
	return fmt.Sprintf("%s%s/%s/%d", providerIDPrefix, g.namespace, g.Name, i.Serial)
}

func (g group) reading(s state) provider.GroupState {
	reading := provider.GroupState{Target: s.target(), Version: s.version}
	for _, i := range s.Instances {
		seen := provider.Instance{ID: g.providerID(i), State: provider.Creating}
		switch {
		case i.Deleting:
			seen.State = provider.Deleting
		case i.Phase == registered, i.Phase == lost:
			seen.State = provider.Running
		case i.Phase == outOfStock:
			seen.Failure = &provider.Failure{
				OutOfStock: true,
				Code:       "Stockout",
				Message:    "the simulated cloud has no capacity for this group",
			}
		}
		if i.Image != g.Image {
			seen.Outdated = fmt.Sprintf("it has image %q, and the group launches %q", i.Image, g.Image)
		}
		reading.Instances = append(reading.Instances, seen)
	}
	return reading
}

// template has no times in it, so that it changes only with the configuration.
func (g group) template() *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(string(g.CPU)),
		corev1.ResourceMemory: resource.MustParse(string(g.Memory)),
		corev1.ResourcePods:   *resource.NewQuantity(int64(cmp.Or(g.Pods, defaultPods)), resource.DecimalSI),
	}
	labels := map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	if g.GPU > 0 {
		capacity[gpuResource] = *resource.NewQuantity(int64(g.GPU), resource.DecimalSI)
		labels[gpuLabel] = "simulated"
	}
	if g.Zone != "" {
		labels[corev1.LabelTopologyZone] = g.Zone
	}
	maps.Copy(labels, g.Labels)
	name := "sim-" + g.Name + "-template"
	labels[GroupLabel], labels[corev1.LabelHostname] = g.Name, name
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: provider.WithBetaLabels(labels)},
		Spec:       corev1.NodeSpec{Taints: slices.Clone(g.Taints)},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity.DeepCopy(),
			Conditions: []corev1.NodeCondition{readyCondition(metav1.Time{})},
		},
	}
}

func (g group) node(i instance, now metav1.Time) *corev1.Node {
	node := g.template()
	node.Name = g.nodeName(i)
	node.Labels[corev1.LabelHostname] = node.Name
	node.Spec = corev1.NodeSpec{ProviderID: g.providerID(i), Taints: withStartupTaint(node.Spec.Taints, i.Taint)}
	node.Status.Conditions = []corev1.NodeCondition{readyCondition(now)}
	return node
}

func readyCondition(since metav1.Time) corev1.NodeCondition {
	return corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated", LastHeartbeatTime: since, LastTransitionTime: since,
	}
}

func withStartupTaint(taints []corev1.Taint, key string) []corev1.Taint {
	if key == "" {
		return taints
	}
	return append(slices.Clone(taints), corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
}
