package simulator

import corev1 "k8s.io/api/core/v1"

// unknownField names the first field that bears on scheduling and is not modelled.
func unknownField(spec *corev1.PodSpec) string {
	for i := range spec.Volumes {
		if source := unknownVolume(&spec.Volumes[i].VolumeSource); source != "" {
			return "spec.volumes." + source
		}
	}
	switch {
	case len(spec.ResourceClaims) > 0:
		return "spec.resourceClaims"
	case spec.SchedulingGroup != nil:
		return "spec.schedulingGroup"
	default:
		return declaredFeature(spec)
	}
}

// declaredFeature names a field that only nodes which declare a feature can serve.
func declaredFeature(spec *corev1.PodSpec) string {
	if spec.HostNetwork && spec.HostUsers != nil && !*spec.HostUsers {
		return "spec.hostUsers"
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			for _, rule := range containers[i].RestartPolicyRules {
				if rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers {
					return "spec.containers.restartPolicyRules"
				}
			}
			for _, mount := range containers[i].VolumeMounts {
				if len(mount.BindMountOptions) > 0 {
					return "spec.containers.volumeMounts.bindMountOptions"
				}
			}
		}
	}
	return ""
}

// unknownVolume names the sources that are tied to a zone, exclusive, or count towards an attach limit.
func unknownVolume(v *corev1.VolumeSource) string {
	switch {
	case v.PersistentVolumeClaim != nil:
		return "persistentVolumeClaim"
	case v.Ephemeral != nil:
		return "ephemeral"
	case v.AWSElasticBlockStore != nil:
		return "awsElasticBlockStore"
	case v.AzureDisk != nil:
		return "azureDisk"
	case v.Cinder != nil:
		return "cinder"
	case v.GCEPersistentDisk != nil:
		return "gcePersistentDisk"
	case v.ISCSI != nil:
		return "iscsi"
	case v.PortworxVolume != nil:
		return "portworxVolume"
	case v.RBD != nil:
		return "rbd"
	case v.VsphereVolume != nil:
		return "vsphereVolume"
	default:
		return ""
	}
}
