package oracle

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	appNames     = []string{"web", "db", "cache"}
	topologyKeys = []string{zoneKey, hostKey, "rack"}
	namespaces   = []*corev1.Namespace{namespace("one", "red"), namespace("two", "red"), namespace("three", "blue")}
)

func namespace(name, team string) *corev1.Namespace {
	return defaulted(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"team": team}}})
}

func (d *dice) namespace() string { return pick(d, "one", "one", "one", "one", "two", "three") }

func (d *dice) podLabels() map[string]string {
	labels := map[string]string{"app": pick(d, appNames...)}
	if d.chance(60) {
		labels["revision"] = pick(d, "1", "2")
	}
	if d.chance(40) {
		labels["tier"] = pick(d, "front", "")
	}
	return labels
}

// podSelector leaves the revision label to matchLabelKeys.
func (d *dice) podSelector(own map[string]string) *metav1.LabelSelector {
	requirement := func() metav1.LabelSelectorRequirement {
		among := pick(d, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn)
		return pick(d,
			metav1.LabelSelectorRequirement{Key: "app", Operator: among, Values: repeat(d.between(1, 2), func() string { return pick(d, appNames...) })},
			metav1.LabelSelectorRequirement{Key: "tier", Operator: among, Values: some(d, 2, "front", "")},
			metav1.LabelSelectorRequirement{Key: "tier", Operator: pick(d, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)},
		)
	}
	switch n := d.IntN(100); {
	case n < 3:
		return nil
	case n < 10:
		return &metav1.LabelSelector{}
	case n < 35:
		return &metav1.LabelSelector{MatchExpressions: repeat(d.between(1, 2), requirement)}
	default:
		app := pick(d, own["app"], own["app"], pick(d, appNames...))
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}, MatchExpressions: repeat(pick(d, 0, 0, 0, 1), requirement)}
	}
}

func (d *dice) spreads(own map[string]string) (list []corev1.TopologySpreadConstraint) {
	for _, key := range some(d, 2, topologyKeys...) {
		c := corev1.TopologySpreadConstraint{
			TopologyKey:        key,
			MaxSkew:            pick[int32](d, 1, 1, 2),
			WhenUnsatisfiable:  corev1.DoNotSchedule,
			LabelSelector:      d.podSelector(own),
			NodeAffinityPolicy: maybe(d, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore),
			NodeTaintsPolicy:   maybe(d, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore),
		}
		if d.chance(10) {
			c.WhenUnsatisfiable = corev1.ScheduleAnyway
		} else if d.chance(30) {
			c.MinDomains = new(pick[int32](d, 1, 2, 3, 4))
		}
		if c.LabelSelector != nil && d.chance(30) {
			c.MatchLabelKeys = []string{"revision"}
		}
		list = append(list, c)
	}
	return list
}

func (d *dice) affinity(own map[string]string) (a corev1.Affinity) {
	terms := func() []corev1.PodAffinityTerm {
		return repeat(pick(d, 1, 1, 2), func() corev1.PodAffinityTerm { return d.podTerm(own) })
	}
	if d.uses(nodeAffinity, 60) {
		a.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: repeat(d.between(1, 2), d.nodeTerm)}}
	}
	if d.uses(affinity, 50) {
		a.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms()}
	}
	if d.uses(antiAffinity, 40) {
		a.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms()}
	} else if d.uses(antiAffinity, 10) {
		a.PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: d.podTerm(own)}}}
	}
	return a
}

func (d *dice) podTerm(own map[string]string) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{TopologyKey: pick(d, topologyKeys...), LabelSelector: d.podSelector(own)}
	if d.chance(25) {
		term.Namespaces = some(d, 2, "one", "two", "three")
	}
	if d.chance(30) {
		term.NamespaceSelector = pick(d,
			&metav1.LabelSelector{},
			&metav1.LabelSelector{MatchLabels: map[string]string{"team": pick(d, "red", "blue", "green")}},
			&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "team", Operator: metav1.LabelSelectorOpNotIn, Values: []string{pick(d, "red", "blue")}}}},
			&metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: d.namespace()}},
		)
	}
	if term.LabelSelector != nil && d.chance(25) {
		*pick(d, &term.MatchLabelKeys, &term.MismatchLabelKeys) = []string{"revision"}
	}
	return term
}
