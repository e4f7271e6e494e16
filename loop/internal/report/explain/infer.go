package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
)

// inferredMax is Kubernetes' limit on the nodes of a cluster.
const inferredMax = 5000

const inferredNote = "the node groups are inferred from the nodes' labels, and have no size limits: --nodes or --groups corrects that"

var (
	// poolLabels name a node's group on EKS, eksctl, kOps and Gardener.
	poolLabels = []string{
		"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name", "kops.k8s.io/instancegroup", "worker.gardener.cloud/pool",
	}
	// spotLabels have the value spot, in either case, on a spot instance.
	spotLabels = []string{"eks.amazonaws.com/capacityType", "karpenter.sh/capacity-type"}
)

// inferGroups makes a group of each set of nodes that are alike in pool, instance type, size, zone, lasting taints, and
// the labels that some pod selects nodes by. They have no templates, so their own nodes serve as samples.
func inferGroups(s *snapshot.Snapshot, health config.Health) (groups []GivenGroup) {
	keys := selectedLabels(snapshot.All[*corev1.Pod](s))
	nodes := slices.DeleteFunc(snapshot.All[*corev1.Node](s), neverScaled)
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	positions, named := map[string]int{}, map[string]int{}
	for _, node := range nodes {
		name := groupName(node)
		key := name + "\n" + traitsOf(node, keys, health)
		if _, known := positions[key]; !known {
			positions[key] = len(groups)
			named[name]++
			if named[name] > 1 {
				name = fmt.Sprint(name, ".", named[name])
			}
			groups = append(groups, GivenGroup{Group: provider.Group{ID: name, Max: inferredMax}, nodes: map[string]bool{}})
		}
		groups[positions[key]].nodes[node.Name] = true
	}
	return groups
}

func neverScaled(node *corev1.Node) bool {
	_, controlPlane := node.Labels["node-role.kubernetes.io/control-plane"]
	return controlPlane || node.Labels["eks.amazonaws.com/compute-type"] == "fargate"
}

// groupName is like workers-m6i.large-spot-eu-west-1a, without the parts that the node has no label for.
func groupName(node *corev1.Node) string {
	first := func(keys ...string) (value string) {
		for _, key := range keys {
			value = cmp.Or(value, node.Labels[key])
		}
		return value
	}
	size := fmt.Sprint(node.Status.Capacity.Cpu().Value(), "cpu")
	parts := []string{first(poolLabels...), cmp.Or(first(corev1.LabelInstanceTypeStable, corev1.LabelInstanceType), size)}
	if strings.EqualFold(first(spotLabels...), "spot") {
		parts = append(parts, "spot")
	}
	parts = append(parts, first(corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "-")
}

// traitsOf has what the name does not tell. The memory of like nodes differs by a little, so it counts in GiB.
func traitsOf(node *corev1.Node, keys []string, health config.Health) string {
	capacity := node.Status.Capacity
	traits := []string{capacity.Cpu().String(), fmt.Sprint((capacity.Memory().Value() + 1<<29) >> 30)}
	for _, key := range keys {
		if value, has := node.Labels[key]; has && value != node.Name {
			traits = append(traits, key+"="+value)
		}
	}
	for _, taint := range node.Spec.Taints {
		if !view.TransientTaint(taint.Key, health) {
			traits = append(traits, taint.ToString())
		}
	}
	slices.Sort(traits)
	return strings.Join(traits, "\n")
}

// selectedLabels returns the node labels that pods require, but for the host name.
func selectedLabels(pods []*corev1.Pod) []string {
	keys := map[string]bool{}
	for _, pod := range pods {
		for key := range pod.Spec.NodeSelector {
			keys[key] = true
		}
		affinity := pod.Spec.Affinity
		if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
			continue
		}
		for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for _, requirement := range term.MatchExpressions {
				keys[requirement.Key] = true
			}
		}
	}
	delete(keys, corev1.LabelHostname)
	return slices.Sorted(maps.Keys(keys))
}
