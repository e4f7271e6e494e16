package simulator

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// zoneLabels are the labels that confine a volume, each with the one that may stand in for it on a node.
var zoneLabels = [][2]string{
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
	{corev1.LabelTopologyZone, corev1.LabelTopologyZone},
	{corev1.LabelTopologyRegion, corev1.LabelTopologyRegion},
}

// reach is where a volume can be used, and through which driver. Many volumes share one.
type reach struct {
	id     string
	driver string
	// affinity is nil if any node will do.
	affinity *nodeRules
	// zones are what the volume's labels ask.
	zones []*nodeRules
	// plugin is set for an in-tree volume. On nodes that have migrated it, translated replaces affinity.
	plugin     string
	translated *nodeRules
}

// reach takes a volume and its CSI form, which is the same unless there is a plugin.
func (in *Interner) reach(pv, csi *corev1.PersistentVolume, plugin string) *reach {
	driver := ""
	if csi.Spec.CSI != nil {
		driver = csi.Spec.CSI.Driver
	}
	k := make(key, 0, 256).text(driver).text(plugin).message(pv.Spec.NodeAffinity)
	if plugin != "" {
		k = k.message(csi.Spec.NodeAffinity)
	}
	for _, label := range zoneLabels {
		k = k.text(pv.Labels[label[0]])
	}
	return in.reaches.intern(k, func(id string) *reach {
		r := &reach{id: id, driver: driver, plugin: plugin, affinity: volumeRules(pv.Spec.NodeAffinity)}
		if plugin != "" {
			r.translated = volumeRules(csi.Spec.NodeAffinity)
		}
		for _, label := range zoneLabels {
			if zones := strings.Split(pv.Labels[label[0]], "__"); !slices.Contains(zones, "") {
				r.zones = append(r.zones, zoneRules(label[0], label[1], zones))
			}
		}
		return r
	})
}

// volumeRules leaves out matchFields, which the scheduler does not apply to volumes.
func volumeRules(affinity *corev1.VolumeNodeAffinity) *nodeRules {
	if affinity == nil || affinity.Required == nil {
		return nil
	}
	var terms []corev1.NodeSelectorTerm
	for _, term := range affinity.Required.NodeSelectorTerms {
		if len(term.MatchExpressions) == 0 && len(term.MatchFields) > 0 {
			return nil
		}
		terms = append(terms, allOf(term.MatchExpressions...))
	}
	return anyOf(terms...)
}

// zoneRules also lets in nodes that have none of the zone labels.
func zoneRules(label, standIn string, zones []string) *nodeRules {
	absent := func(key string) corev1.NodeSelectorRequirement {
		return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpDoesNotExist}
	}
	var unlabelled []corev1.NodeSelectorRequirement
	for _, each := range zoneLabels {
		unlabelled = append(unlabelled, absent(each[0]))
	}
	return anyOf(allOf(among(label, zones)), allOf(absent(label), among(standIn, zones)), allOf(unlabelled...))
}

func topologyRules(allowed []corev1.TopologySelectorTerm) *nodeRules {
	if len(allowed) == 0 {
		return nil
	}
	terms := make([]corev1.NodeSelectorTerm, len(allowed))
	for i, term := range allowed {
		for _, e := range term.MatchLabelExpressions {
			terms[i].MatchExpressions = append(terms[i].MatchExpressions, among(e.Key, e.Values))
		}
	}
	return anyOf(terms...)
}

func among(key string, values []string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

func allOf(requirements ...corev1.NodeSelectorRequirement) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: requirements}
}

func anyOf(terms ...corev1.NodeSelectorTerm) *nodeRules {
	spec, required := &corev1.PodSpec{}, &corev1.NodeSelector{NodeSelectorTerms: terms}
	return new(newNodeRules(string(key(nil).nodeRules(spec, required)), spec, required))
}
