package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SurgedLabel takes the place of pod-template-hash, and keeps its value, on a pod that is detached from its
// ReplicaSet so that this starts an extra pod.
const SurgedLabel = "shardscaler.dev/surged"

// ReplicaSetRef returns a pod's reference to its ReplicaSet, or nil. A surged pod keeps it, though not as its controller.
func ReplicaSetRef(pod *corev1.Pod) *metav1.OwnerReference {
	i := slices.IndexFunc(pod.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.Kind == "ReplicaSet" })
	if i < 0 {
		return nil
	}
	return &pod.OwnerReferences[i]
}

// HasTopologyRules says whether other pods decide where such a pod may run: by affinity, anti-affinity or a hard spread.
func (s *Shape) HasTopologyRules() bool {
	return len(s.affinity)+len(s.antiAffinity)+len(s.spreads) > 0
}

// HasExclusiveClaim says whether a second copy of the pod would share a volume or a device that may serve only one
// node. The scheduler does not check that for a ReadWriteOnce volume: it binds the copy, which then cannot start.
func (s *Snapshot) HasExclusiveClaim(pod *Pod) bool {
	for r := range pod.Labels.eachRef() {
		switch r.use {
		case usesVolumeClaim:
			claim := getObject[*volumeClaim](s.objects, PersistentVolumeClaim, pod.Namespace(), r.name)
			if claim == nil || !claim.manyNodes {
				return true
			}
		case usesDeviceClaim, attachesInline, writesDisk:
			return true
		}
	}
	return false
}
