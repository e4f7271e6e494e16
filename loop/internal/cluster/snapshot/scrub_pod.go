package snapshot

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/podcodec"
)

// scrubPod keeps what a replica decodes, but for the parts of volumes that may hold a secret.
func scrubPod(pod *corev1.Pod) {
	podcodec.Trim(pod)
	for i := range pod.Spec.Volumes {
		v := &pod.Spec.Volumes[i]
		if disk := v.Cinder; disk != nil {
			v.Cinder = &corev1.CinderVolumeSource{VolumeID: disk.VolumeID}
		}
		if disk := v.ISCSI; disk != nil {
			v.ISCSI = &corev1.ISCSIVolumeSource{IQN: disk.IQN, ReadOnly: disk.ReadOnly}
		}
		if disk := v.RBD; disk != nil {
			v.RBD = &corev1.RBDVolumeSource{CephMonitors: disk.CephMonitors, RBDPool: disk.RBDPool, RBDImage: disk.RBDImage, ReadOnly: disk.ReadOnly}
		}
		if v.Ephemeral != nil {
			v.Ephemeral = &corev1.EphemeralVolumeSource{VolumeClaimTemplate: scrubClaimTemplate(v.Ephemeral.VolumeClaimTemplate)}
		}
	}
}

func scrubPodSpec(spec *corev1.PodSpec) {
	pod := &corev1.Pod{Spec: *spec}
	scrubPod(pod)
	*spec = pod.Spec
}

func scrubClaimTemplate(template *corev1.PersistentVolumeClaimTemplate) *corev1.PersistentVolumeClaimTemplate {
	if template == nil {
		return nil
	}
	kept := &corev1.PersistentVolumeClaimTemplate{Spec: template.Spec}
	kept.Annotations = template.Annotations
	scrubAnnotations(kept)
	return kept
}
