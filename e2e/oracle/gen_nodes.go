package oracle

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	zoneKey   = corev1.LabelTopologyZone
	hostKey   = corev1.LabelHostname
	gpu       = "example.com/gpu"
	hugePages = "hugepages-2Mi"
)

var (
	zones     = []string{"a", "b", "c"}
	taintKeys = []string{"team", "level", corev1.TaintNodeNotReady, corev1.TaintNodeNetworkUnavailable}
	effects   = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule}
)

func nodeName(i int) string { return "n" + strconv.Itoa(i) }

// someNode may name a node that the case does not have.
func (d *dice) someNode() string { return nodeName(d.IntN(5)) }

func (d *dice) amount(choices ...string) resource.Quantity {
	return resource.MustParse(pick(d, choices...))
}

func (d *dice) node(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	label := func(percent int, key string, values ...string) {
		if d.chance(percent) {
			node.Labels[key] = pick(d, values...)
		}
	}
	label(97, hostKey, name)
	label(4, hostKey, d.someNode()) // Nothing makes the label unique, or equal to the name.
	label(90, zoneKey, zones...)
	label(10, betaZoneKey, zones...)
	label(70, "rack", "r1", "r2", "")
	label(60, "size", "1", "2", "3", "big")
	node.Status.Allocatable = d.allocatable()
	node.Status.Capacity = node.Status.Allocatable
	if d.chance(50) {
		node.Status.DeclaredFeatures = []string{"RestartAllContainersOnContainerExits"}
	}
	node.Spec.Unschedulable = d.uses(taints, 15)
	if d.uses(taints, 45) {
		for _, key := range some(d, 2, taintKeys...) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: pick(d, "", "1", "3"), Effect: pick(d, effects...)})
		}
	}
	return node
}

func (d *dice) allocatable() corev1.ResourceList {
	if !d.enabled[resources] {
		return corev1.ResourceList{corev1.ResourcePods: d.amount("110")}
	}
	list := corev1.ResourceList{
		corev1.ResourceCPU:    d.amount("1", "2", "3500m", "8"),
		corev1.ResourceMemory: d.amount("2Gi", "4Gi", "4G", "16Gi"),
		corev1.ResourcePods:   d.amount("2", "4", "110", "110"),
	}
	if d.chance(80) {
		list[corev1.ResourceEphemeralStorage] = d.amount("1Gi", "3Gi")
	}
	if d.chance(60) {
		list[gpu] = d.amount("0", "1", "2", "4")
	}
	if d.chance(60) {
		list[hugePages] = d.amount("4Mi", "8Mi")
	}
	return list
}

func (d *dice) toleration() corev1.Toleration {
	t := corev1.Toleration{Key: pick(d, "team", "team", "level", "level", corev1.TaintNodeNotReady, corev1.TaintNodeUnschedulable, drainTaint, "")}
	t.Operator = pick(d, corev1.TolerationOpExists, corev1.TolerationOpExists, corev1.TolerationOpEqual, "", corev1.TolerationOpGt, corev1.TolerationOpLt)
	switch {
	case t.Key == "":
		t.Operator = corev1.TolerationOpExists
	case t.Operator == corev1.TolerationOpGt || t.Operator == corev1.TolerationOpLt:
		t.Value = pick(d, "1", "2", "3")
	case t.Operator != corev1.TolerationOpExists:
		t.Value = pick(d, "", "1", "3")
	}
	if d.chance(40) {
		t.Effect = pick(d, effects...)
	}
	return t
}

func (d *dice) nodeSelector() map[string]string {
	return pick(d,
		map[string]string{zoneKey: pick(d, zones...)},
		map[string]string{"rack": pick(d, "r1", "")},
		map[string]string{zoneKey: pick(d, zones...), "rack": "r1"},
		map[string]string{hostKey: d.someNode()},
	)
}

func (d *dice) nodeTerm() corev1.NodeSelectorTerm {
	term := corev1.NodeSelectorTerm{MatchExpressions: repeat(pick(d, 0, 1, 1, 1, 1, 2), d.nodeRequirement)}
	for d.chance(20) {
		term.MatchFields = append(term.MatchFields, corev1.NodeSelectorRequirement{
			Key:      metav1.ObjectNameField,
			Operator: pick(d, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn),
			Values:   []string{d.someNode()},
		})
	}
	return term
}

func (d *dice) nodeRequirement() corev1.NodeSelectorRequirement {
	among := pick(d, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
	switch d.IntN(5) {
	case 0:
		return corev1.NodeSelectorRequirement{Key: zoneKey, Operator: among, Values: some(d, 2, zones...)}
	case 1:
		return corev1.NodeSelectorRequirement{Key: "rack", Operator: among, Values: some(d, 2, "r1", "r2", "")}
	case 2:
		return corev1.NodeSelectorRequirement{Key: hostKey, Operator: among, Values: repeat(d.between(1, 3), d.someNode)}
	case 3: // A bound that is no number is valid, but does not parse.
		return corev1.NodeSelectorRequirement{Key: "size", Operator: pick(d, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), Values: some(d, 1, "1", "2", "3", "big")}
	default:
		return corev1.NodeSelectorRequirement{Key: pick(d, zoneKey, "rack", hostKey), Operator: pick(d, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)}
	}
}
