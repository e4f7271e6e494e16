package simulator

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	"k8s.io/component-helpers/nodedeclaredfeatures/features"
)

// unknownField names the first field that bears on scheduling and is not modelled.
func unknownField(spec *corev1.PodSpec) string {
	if spec.SchedulingGroup != nil {
		return "spec.schedulingGroup"
	}
	return ""
}

// requiredFeatures lists what a node must declare to run the pod.
func requiredFeatures(spec *corev1.PodSpec) (names []string) {
	pod := &nodedeclaredfeatures.PodInfo{Spec: spec}
	for _, feature := range features.AllFeatures {
		if feature.InferForScheduling(pod) {
			names = append(names, feature.Name())
		}
	}
	return names
}
