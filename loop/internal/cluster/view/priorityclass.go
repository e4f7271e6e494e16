package view

import (
	"cmp"
	"slices"

	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/simulator"
)

// NewPriorityClass reads a PriorityClass.
func NewPriorityClass(object *optional.Object) *schedulingv1.PriorityClass {
	class := &schedulingv1.PriorityClass{}
	_ = optional.Decode(object.Object, class) // The API server has validated it.
	return class
}

// PriorityClassesByName also has the default class, under the empty name. Of several, Kubernetes takes the lowest.
func PriorityClassesByName(classes []*schedulingv1.PriorityClass) map[string]*schedulingv1.PriorityClass {
	const unnamed = ""
	byName := map[string]*schedulingv1.PriorityClass{}
	for _, class := range classes {
		byName[class.Name] = class
		if class.GlobalDefault && (byName[unnamed] == nil || class.Value < byName[unnamed].Value) {
			byName[unnamed] = class
		}
	}
	return byName
}

// WithPriorities returns the templates with the priorities that admission would give their pods: that of the class
// which one names, or else of the default class. A template whose class is unknown is left as it is.
func WithPriorities(templates []*PodTemplate, classes []*schedulingv1.PriorityClass, interner *simulator.Interner) []*PodTemplate {
	byName := PriorityClassesByName(classes)
	templates = slices.Clone(templates)
	for i, t := range templates {
		if t.written == nil || t.written.Spec.Priority != nil {
			continue
		}
		if class := byName[t.written.Spec.PriorityClassName]; class != nil {
			pod := new(*t.written)
			pod.Spec.Priority, pod.Spec.PreemptionPolicy = &class.Value, cmp.Or(class.PreemptionPolicy, pod.Spec.PreemptionPolicy)
			templates[i] = &PodTemplate{Name: t.Name, Pod: interner.Pod(pod), written: pod}
		}
	}
	return templates
}
