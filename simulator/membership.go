package simulator

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// PodGroupKind says whose PodGroup API is meant. Each has its own way for a pod to name its group.
type PodGroupKind string

// The kinds of PodGroup.
const (
	NativePodGroup       PodGroupKind = "kubernetes"
	CoschedulingPodGroup PodGroupKind = "coscheduling"
	VolcanoPodGroup      PodGroupKind = "volcano"
)

// A Volcano task is named by an annotation or a label of that key.
const (
	coschedulingLabel      = "scheduling.x-k8s.io/pod-group"
	VolcanoGroupAnnotation = "scheduling.k8s.io/group-name"
	VolcanoTaskKey         = "volcano.sh/task-spec"
)

// PodGroupRef names a PodGroup.
type PodGroupRef struct {
	Kind            PodGroupKind
	Namespace, Name string
}

// Membership is a pod's place in a PodGroup. The filters ignore it: a World places each pod by itself.
type Membership struct {
	PodGroupRef
	// Task is the pod's role in a Volcano job.
	Task string
	// Gated means that the pod has a scheduling gate, and so does not count towards the group's minimum.
	Gated bool
}

// membershipOf returns nil for a pod that names no PodGroup.
func membershipOf(pod *corev1.Pod) *Membership {
	var ref PodGroupRef
	var task string
	switch native := pod.Spec.SchedulingGroup; {
	case native != nil && native.PodGroupName != nil:
		ref = PodGroupRef{NativePodGroup, pod.Namespace, *native.PodGroupName}
	case pod.Annotations[VolcanoGroupAnnotation] != "":
		ref = PodGroupRef{VolcanoPodGroup, pod.Namespace, pod.Annotations[VolcanoGroupAnnotation]}
		task = cmp.Or(pod.Annotations[VolcanoTaskKey], pod.Labels[VolcanoTaskKey])
	case pod.Labels[coschedulingLabel] != "":
		ref = PodGroupRef{CoschedulingPodGroup, pod.Namespace, pod.Labels[coschedulingLabel]}
	default:
		return nil
	}
	return &Membership{PodGroupRef: ref, Task: task, Gated: len(pod.Spec.SchedulingGates) > 0}
}

func appendMembership(k intern.Key, m *Membership) intern.Key {
	if m == nil {
		return k.Bool(false)
	}
	return k.Bool(true).Text(string(m.Kind)).Text(m.Namespace).Text(m.Name).Text(m.Task).Bool(m.Gated)
}
