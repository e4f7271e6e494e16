package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// scrubPodSpec names what stays, so that a field which Kubernetes adds is left out until a planner needs it.
func scrubPodSpec(spec *corev1.PodSpec) {
	*spec = corev1.PodSpec{
		Containers: scrubContainers(spec.Containers), InitContainers: scrubContainers(spec.InitContainers), Volumes: scrubVolumes(spec.Volumes),
		NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
		TopologySpreadConstraints: spec.TopologySpreadConstraints, SchedulerName: spec.SchedulerName,
		SchedulingGates: spec.SchedulingGates, SchedulingGroup: spec.SchedulingGroup,
		Priority: spec.Priority, PriorityClassName: spec.PriorityClassName, PreemptionPolicy: spec.PreemptionPolicy,
		Resources: spec.Resources, Overhead: spec.Overhead, ResourceClaims: spec.ResourceClaims,
		HostNetwork: spec.HostNetwork, HostUsers: spec.HostUsers, TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
	}
}

func scrubContainers(containers []corev1.Container) []corev1.Container {
	for i, c := range containers {
		containers[i] = corev1.Container{
			Name: c.Name, Resources: c.Resources, Ports: c.Ports,
			RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules,
		}
		for _, mount := range c.VolumeMounts {
			if len(mount.BindMountOptions) > 0 { // A node must declare that it has the feature.
				containers[i].VolumeMounts = append(containers[i].VolumeMounts, corev1.VolumeMount{Name: mount.Name, BindMountOptions: mount.BindMountOptions})
			}
		}
	}
	return containers
}

func scrubVolumes(volumes []corev1.Volume) (kept []corev1.Volume) {
	for _, v := range volumes {
		source := corev1.VolumeSource{
			PersistentVolumeClaim: v.PersistentVolumeClaim, EmptyDir: v.EmptyDir, HostPath: v.HostPath,
			AWSElasticBlockStore: v.AWSElasticBlockStore, AzureDisk: v.AzureDisk, GCEPersistentDisk: v.GCEPersistentDisk, PortworxVolume: v.PortworxVolume,
		}
		if disk := v.Cinder; disk != nil {
			source.Cinder = &corev1.CinderVolumeSource{VolumeID: disk.VolumeID}
		}
		if disk := v.ISCSI; disk != nil {
			source.ISCSI = &corev1.ISCSIVolumeSource{IQN: disk.IQN, ReadOnly: disk.ReadOnly}
		}
		if disk := v.RBD; disk != nil {
			source.RBD = &corev1.RBDVolumeSource{CephMonitors: disk.CephMonitors, RBDPool: disk.RBDPool, RBDImage: disk.RBDImage, ReadOnly: disk.ReadOnly}
		}
		if v.Ephemeral != nil {
			source.Ephemeral = &corev1.EphemeralVolumeSource{VolumeClaimTemplate: scrubClaimTemplate(v.Ephemeral.VolumeClaimTemplate)}
		}
		if source != (corev1.VolumeSource{}) {
			kept = append(kept, corev1.Volume{Name: v.Name, VolumeSource: source})
		}
	}
	return kept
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

func scrubPodStatus(status *corev1.PodStatus) {
	var conditions []corev1.PodCondition
	for _, c := range status.Conditions {
		if c.Type == corev1.PodScheduled || c.Type == corev1.PodReady || c.Type == corev1.PodResizePending {
			conditions = append(conditions, corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
		}
	}
	*status = corev1.PodStatus{
		Phase: status.Phase, StartTime: status.StartTime, Conditions: conditions, NominatedNodeName: status.NominatedNodeName,
		ContainerStatuses: scrubStatuses(status.ContainerStatuses), InitContainerStatuses: scrubStatuses(status.InitContainerStatuses),
		Resources: status.Resources, AllocatedResources: status.AllocatedResources,
		ResourceClaimStatuses: status.ResourceClaimStatuses, ExtendedResourceClaimStatus: status.ExtendedResourceClaimStatus,
		NodeAllocatableResourceClaimStatuses: status.NodeAllocatableResourceClaimStatuses,
	}
}

func scrubStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	statuses = slices.DeleteFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Resources == nil && s.AllocatedResources == nil })
	for i, s := range statuses {
		statuses[i] = corev1.ContainerStatus{Name: s.Name, Resources: s.Resources, AllocatedResources: s.AllocatedResources}
	}
	return statuses
}
