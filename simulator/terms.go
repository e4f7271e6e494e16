package simulator

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// podTerm selects pods, and names the topology in which they are counted.
type podTerm struct {
	// id identifies the selected pods, whatever the topology.
	id                string
	selector          labels.Selector
	namespaces        []string
	namespaceSelector labels.Selector
	topologyKey       string
}

// spread is a topology spread constraint that filters.
type spread struct {
	podTerm
	maxSkew, minDomains          int
	honorsAffinity, honorsTaints bool
	// emptySelector means that the selector is there, but empty.
	emptySelector bool
}

func (t *podTerm) matches(namespace string, namespaceLabels labels.Set, podLabels *LabelSet) bool {
	return (slices.Contains(t.namespaces, namespace) || t.namespaceSelector.Matches(namespaceLabels)) &&
		t.selector.Matches(podLabels)
}

// hardSpreads returns the constraints that filter, with matchLabelKeys merged into
// their selectors. It does no harm if the API server has merged them already.
func hardSpreads(pod *corev1.Pod) []corev1.TopologySpreadConstraint {
	var hard []corev1.TopologySpreadConstraint
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != corev1.DoNotSchedule {
			continue
		}
		if c.LabelSelector != nil && len(c.MatchLabelKeys) > 0 {
			c.LabelSelector = c.LabelSelector.DeepCopy()
			mergeLabelKeys(c.LabelSelector, c.MatchLabelKeys, metav1.LabelSelectorOpIn, pod.Labels)
		}
		hard = append(hard, c)
	}
	return hard
}

// mergeLabelKeys narrows a selector by a pod's own labels, as the API server does when it creates the pod.
func mergeLabelKeys(selector *metav1.LabelSelector, names []string, op metav1.LabelSelectorOperator, own map[string]string) {
	for _, name := range names {
		if value, ok := own[name]; ok && selector != nil {
			requirement := metav1.LabelSelectorRequirement{Key: name, Operator: op, Values: []string{value}}
			selector.MatchExpressions = append(selector.MatchExpressions, requirement)
		}
	}
}

func (s *Shape) parseTerms(spreads []corev1.TopologySpreadConstraint, affinity, antiAffinity []corev1.PodAffinityTerm) {
	for _, c := range spreads {
		term := corev1.PodAffinityTerm{LabelSelector: c.LabelSelector, TopologyKey: c.TopologyKey}
		if c.LabelSelector.Size() == 0 {
			term.LabelSelector = nil // Unlike in affinity, an empty selector counts no pod.
		}
		s.spreads = append(s.spreads, spread{
			podTerm:        s.parseTerm(term, "spec.topologySpreadConstraints"),
			emptySelector:  c.LabelSelector != nil && term.LabelSelector == nil,
			maxSkew:        int(c.MaxSkew),
			minDomains:     int(ptr.Deref(c.MinDomains, 1)),
			honorsAffinity: ptr.Deref(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor,
			honorsTaints:   ptr.Deref(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor,
		})
	}
	const affinityField, antiAffinityField = "spec.affinity.podAffinity", "spec.affinity.podAntiAffinity"
	s.affinity = s.parseAffinity(affinity, affinityField)
	s.antiAffinity = s.parseAffinity(antiAffinity, antiAffinityField)
	if len(affinity) > 0 {
		s.affinitySummands = s.summands(affinity, affinityField)
	}
	for term := range slices.Chunk(antiAffinity, 1) {
		s.antiAffinitySummands = append(s.antiAffinitySummands, s.summands(term, antiAffinityField)...)
	}
}

func (s *Shape) parseAffinity(terms []corev1.PodAffinityTerm, field string) (parsed []podTerm) {
	for _, term := range terms {
		parsed = append(parsed, s.parseTerm(term, field))
	}
	return parsed
}

func (s *Shape) parseTerm(term corev1.PodAffinityTerm, field string) podTerm {
	namespaces := slices.Clone(term.Namespaces)
	if len(namespaces) == 0 && term.NamespaceSelector == nil {
		namespaces = []string{s.Namespace}
	} else if term.NamespaceSelector != nil && term.NamespaceSelector.Size() == 0 {
		namespaces = nil // It selects them all.
	}
	id := intern.Key(nil).Texts(namespaces)
	id = appendSelector(id, term.LabelSelector)
	id = appendSelector(id, term.NamespaceSelector)
	return podTerm{
		id:                string(id),
		selector:          s.parseSelector(term.LabelSelector, field),
		namespaces:        namespaces,
		namespaceSelector: s.parseSelector(term.NamespaceSelector, field),
		topologyKey:       term.TopologyKey,
	}
}

func (s *Shape) parseSelector(selector *metav1.LabelSelector, field string) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		s.Unknown = cmp.Or(s.Unknown, field)
		return labels.Nothing()
	}
	return parsed
}

func appendSelector(k intern.Key, s *metav1.LabelSelector) intern.Key {
	return k.Bool(s != nil).Message(s)
}

func appendPodTerms(k intern.Key, terms []corev1.PodAffinityTerm) intern.Key {
	k = k.Int(int64(len(terms)))
	for i := range terms {
		k = k.Message(&terms[i])
	}
	return k
}

func appendSpreads(k intern.Key, constraints []corev1.TopologySpreadConstraint) intern.Key {
	k = k.Int(int64(len(constraints)))
	for i := range constraints {
		k = k.Message(&constraints[i])
	}
	return k
}
