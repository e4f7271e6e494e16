package bench

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	tenantLabel, tierLabel = "tenant", "tier"
	nodesOfTenant          = 5
)

var selectorSizes = []int{1000, 4000}

// selectorKind is a rule that each tenant states with a selector of its own. A pod's namespace is its tenant's name.
type selectorKind struct {
	name      string
	constrain rule
	// isolates means that a node runs one tenant's pods only.
	isolates bool
}

func where(key string, operator metav1.LabelSelectorOperator, values ...string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
}

func allOf(requirements ...metav1.LabelSelectorRequirement) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: requirements}
}

func avoidHostsOf(pod *corev1.Pod, pods, namespaces *metav1.LabelSelector) {
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: hostKey, LabelSelector: pods, NamespaceSelector: namespaces},
		},
	}}
}

func avoidOtherTenants(pod *corev1.Pod) {
	anyTenant, notOwn := where(tenantLabel, metav1.LabelSelectorOpExists), where(tenantLabel, metav1.LabelSelectorOpNotIn, pod.Namespace)
	avoidHostsOf(pod, allOf(anyTenant, notOwn), allOf())
}

// spreadLoosely counts the selected pods, and never refuses a node.
func spreadLoosely(pod *corev1.Pod, pods *metav1.LabelSelector) {
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{MaxSkew: 1000, TopologyKey: zoneKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: pods},
	}
}

func selectorKinds() []selectorKind {
	const in, notIn = metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn
	const exists, doesNotExist = metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist
	return []selectorKind{
		{"none", anywhere, false},
		{"other-tenants", avoidOtherTenants, true},
		{"mismatched-keys", func(pod *corev1.Pod) {
			avoidHostsOf(pod, allOf(where(tierLabel, in, "web"), where(tenantLabel, notIn, pod.Namespace)), allOf())
		}, true},
		{"other-namespaces", func(pod *corev1.Pod) {
			avoidHostsOf(pod, allOf(), allOf(where(tenantLabel, exists), where(corev1.LabelMetadataName, notIn, pod.Namespace)))
		}, true},
		{"does-not-exist", func(pod *corev1.Pod) {
			pod.Labels[pod.Namespace] = ""
			avoidHostsOf(pod, allOf(where(tenantLabel, exists), where(pod.Namespace, doesNotExist)), allOf())
		}, true},
		{"exists-only", func(pod *corev1.Pod) {
			pod.Labels[pod.Namespace] = ""
			spreadLoosely(pod, allOf(where(pod.Namespace, exists)))
		}, false},
		{"same-label", func(pod *corev1.Pod) { spreadLoosely(pod, allOf(where(tierLabel, in, "web"))) }, false},
		{"empty-selector", func(pod *corev1.Pod) {
			pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
					{TopologyKey: corev1.LabelTopologyRegion, LabelSelector: allOf()},
				},
			}}
		}, false},
		{"avoided-host", func(pod *corev1.Pod) {
			avoided := corev1.NodeSelectorRequirement{Key: hostKey, Operator: corev1.NodeSelectorOpNotIn, Values: []string{pod.Namespace}}
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
					NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{avoided}}},
				},
			}}
		}, false},
		{"pdbs-in-one-namespace", func(pod *corev1.Pod) { pod.Namespace = metav1.NamespaceDefault }, false},
	}
}

// tenant makes a namespace, and returns the rule for its pods.
func (c *cluster) tenant(name string, constrain rule) rule {
	c.SetNamespace(name, map[string]string{tenantLabel: name, corev1.LabelMetadataName: name})
	return func(pod *corev1.Pod) {
		pod.Namespace = name
		pod.Labels[tenantLabel], pod.Labels[tierLabel] = name, "web"
		constrain(pod)
	}
}

// BenchmarkSelectors has a tenant for every five nodes, so the selectors grow with the cluster. Four times
// the nodes should take about four times as long. In scale-up, as many new tenants again each need a node.
func BenchmarkSelectors(b *testing.B) {
	for _, kind := range selectorKinds() {
		for _, nodes := range selectorSizes {
			b.Run(fmt.Sprintf("%s/scale-up/nodes=%d", kind.name, nodes), func(b *testing.B) {
				c := newCluster(b, standardGroups())
				all := c.addNodes(c.groups, nodes)
				for i := 0; i < nodes; i += nodesOfTenant {
					old, added := fmt.Sprint("tenant-", i), fmt.Sprint("new-tenant-", i)
					c.run(old+"-", deployments(c.tenant(old, kind.constrain)), all[i:i+nodesOfTenant], podsOnNode)
					model := apiPod(added, standardPod)
					c.tenant(added, kind.constrain)(model)
					c.submit(workload{podsOnNode, func(string, int) *corev1.Pod { return model }}, podsOnNode)
				}
				timeScaleUp(b, c)
			})
			b.Run(fmt.Sprintf("%s/scale-down/nodes=%d", kind.name, nodes), func(b *testing.B) {
				c := newCluster(b, standardGroups())
				all := c.addNodes(c.groups, nodes)
				candidates := 0
				for i := 0; i < nodes; i += nodesOfTenant {
					name := fmt.Sprint("tenant-", i)
					candidates += c.loadLightly(name, all[i:i+nodesOfTenant], c.tenant(name, kind.constrain))
				}
				d := measure(b, c.alone().scaleDown)
				if !kind.isolates {
					checkUnneeded(b, candidates, d)
				} else if got := countUnneeded(d); got != candidates/2 {
					b.Errorf("%d nodes are unneeded, want one of each tenant's two candidates", got)
				}
			})
		}
	}
}

// BenchmarkLoneTenants has a tenant on each node, so every node is a candidate and no pod can move.
func BenchmarkLoneTenants(b *testing.B) {
	for _, nodes := range selectorSizes {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			c := newCluster(b, standardGroups())
			for i, node := range c.addNodes(c.groups, nodes) {
				name := fmt.Sprint("tenant-", i)
				c.run(name+"-", deployments(c.tenant(name, avoidOtherTenants)), []*corev1.Node{node}, lightLoad)
			}
			if d := measure(b, c.alone().scaleDown); countUnneeded(d) > 0 || len(d.Kept) != nodes {
				b.Errorf("%d nodes are unneeded and %d are kept, want all %d kept", countUnneeded(d), len(d.Kept), nodes)
			}
		})
	}
}
