package simulator

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// reference is a slow, plain statement of the filters on whole API objects. It shares no code with World.
type reference []referenceNode

type referenceNode struct {
	*corev1.Node
	pods           []*corev1.Pod
	closed, hidden bool
}

var namespaceLabels = map[string]map[string]string{"default": {"team": "x"}, "other": {"team": "y"}}

func (r reference) clone() reference {
	r = slices.Clone(r)
	for i := range r {
		r[i].pods = slices.Clone(r[i].pods)
	}
	return r
}

func (r reference) fits(pod *corev1.Pod, n referenceNode) bool {
	return !n.closed && !n.hidden && n.selectedBy(pod) && n.toleratedBy(pod) && n.hasRoom(pod) &&
		r.spreadHolds(pod, n) && r.affinityHolds(pod, n) && r.antiAffinityHolds(pod, n)
}

func (n referenceNode) selectedBy(pod *corev1.Pod) bool {
	ok, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(n.Node)
	return ok
}

func (n referenceNode) toleratedBy(pod *corev1.Pod) bool {
	taints := slices.Clone(n.Spec.Taints)
	if n.closed {
		taints = append(taints, corev1.Taint{Key: "closed", Effect: corev1.TaintEffectNoSchedule})
	}
	return !slices.ContainsFunc(taints, func(taint corev1.Taint) bool {
		return !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, false) })
	})
}

func (n referenceNode) hasRoom(pod *corev1.Pod) bool {
	for name, sum := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
		for _, other := range n.pods {
			sum.Add(resource.PodRequests(other, resource.PodResourcesOptions{})[name])
		}
		if sum.Cmp(n.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	for _, port := range pod.Spec.Containers[0].Ports {
		if slices.ContainsFunc(n.pods, func(p *corev1.Pod) bool { return slices.Contains(p.Spec.Containers[0].Ports, port) }) {
			return false
		}
	}
	return int64(len(n.pods)) < n.Status.Allocatable.Pods().Value()
}

func selected(selector *metav1.LabelSelector, set map[string]string) bool {
	s, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && s.Matches(labels.Set(set))
}

func (n referenceNode) countsFor(pod *corev1.Pod, c corev1.TopologySpreadConstraint) bool {
	for _, each := range pod.Spec.TopologySpreadConstraints {
		if n.Labels[each.TopologyKey] == "" {
			return false
		}
	}
	return !n.hidden && (ptr.Deref(c.NodeAffinityPolicy, "") == "Ignore" || n.selectedBy(pod)) &&
		(ptr.Deref(c.NodeTaintsPolicy, "") != "Honor" || n.toleratedBy(pod))
}

func (r reference) spreadHolds(pod *corev1.Pod, target referenceNode) bool {
	for _, c := range pod.Spec.TopologySpreadConstraints {
		counts := map[string]int{}
		for _, n := range r {
			if n.countsFor(pod, c) {
				counts[n.Labels[c.TopologyKey]] += len(slices.DeleteFunc(slices.Clone(n.pods), func(p *corev1.Pod) bool {
					return p.Namespace != pod.Namespace || p.DeletionTimestamp != nil || !selected(c.LabelSelector, p.Labels)
				}))
			}
		}
		minimum := math.MaxInt32
		for _, count := range counts {
			minimum = min(minimum, count)
		}
		if len(counts) < int(ptr.Deref(c.MinDomains, 1)) {
			minimum = 0
		}
		skew := counts[target.Labels[c.TopologyKey]] - minimum
		if selected(c.LabelSelector, pod.Labels) {
			skew++
		}
		if target.Labels[c.TopologyKey] == "" || skew > int(c.MaxSkew) {
			return false
		}
	}
	return true
}

func termMatches(owner *corev1.Pod, t corev1.PodAffinityTerm, pod *corev1.Pod) bool {
	inScope := slices.Contains(t.Namespaces, pod.Namespace) || selected(t.NamespaceSelector, namespaceLabels[pod.Namespace]) ||
		len(t.Namespaces) == 0 && t.NamespaceSelector == nil && owner.Namespace == pod.Namespace
	return inScope && selected(t.LabelSelector, pod.Labels)
}

func together(a, b referenceNode, key string) bool {
	return a.Labels[key] != "" && a.Labels[key] == b.Labels[key]
}

func (r reference) affinityHolds(pod *corev1.Pod, target referenceNode) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAffinity == nil {
		return true
	}
	terms := pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	matchesAll := func(p *corev1.Pod) bool {
		return !slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return !termMatches(pod, t, p) })
	}
	satisfied, anywhere := true, false
	for _, t := range terms {
		if target.Labels[t.TopologyKey] == "" {
			return false
		}
		near := false
		for _, n := range r {
			if n.Labels[t.TopologyKey] != "" && slices.ContainsFunc(n.pods, matchesAll) {
				anywhere, near = true, near || together(n, target, t.TopologyKey)
			}
		}
		satisfied = satisfied && near
	}
	return satisfied || !anywhere && matchesAll(pod)
}

func (r reference) antiAffinityHolds(pod *corev1.Pod, target referenceNode) bool {
	refuses := func(owner, other *corev1.Pod, n referenceNode) bool {
		a := owner.Spec.Affinity
		return a != nil && a.PodAntiAffinity != nil &&
			slices.ContainsFunc(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(t corev1.PodAffinityTerm) bool {
				return together(n, target, t.TopologyKey) && termMatches(owner, t, other)
			})
	}
	for _, n := range r {
		if slices.ContainsFunc(n.pods, func(p *corev1.Pod) bool { return refuses(pod, p, n) || refuses(p, pod, n) }) {
			return false
		}
	}
	return true
}
