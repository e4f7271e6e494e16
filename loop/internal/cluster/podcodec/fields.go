// Package podcodec knows which fields of a pod the planners read, and decodes only those.
//
// Most of a pod's bytes are its environment, probes, managed fields and container states. The decoder steps over them
// on the wire. Most of the rest is the same in all pods of a workload, and is decoded once.
package podcodec

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
)

// fields names some fields of a struct, and what is kept of each. Whatever Kubernetes adds is left out until it is named
// here. TestNoDroppedFieldIsUsed fails for code that reads any other field of a watched pod.
type fields map[string]fields

// whole keeps a field with all that is in it.
var whole fields

// ownFields are decoded for each pod. metadataFields and workloadFields are each decoded once for all pods that have the same values.
// They are apart because the pods of an indexed Job differ only in the first. No field is in two of the three.
var (
	ownFields = fields{
		"ObjectMeta": {
			"Name": whole, "UID": whole, "ResourceVersion": whole, "CreationTimestamp": whole, "DeletionTimestamp": whole, "Annotations": whole,
		},
		"Spec": {
			"NodeName": whole,
			// Kubernetes' PodRequests can add the overhead to these quantities in place, so they must not be shared.
			"Resources": whole,
		},
		"Status": {
			"StartTime": whole, "NominatedNodeName": whole,
			"ResourceClaimStatuses": whole, "ExtendedResourceClaimStatus": whole, "NodeAllocatableResourceClaimStatuses": whole,
		},
	}
	metadataFields = fields{"ObjectMeta": {"GenerateName": whole, "Namespace": whole, "Labels": whole, "OwnerReferences": whole}}
	workloadFields = fields{
		"Spec": {
			"Containers": containerFields, "InitContainers": containerFields, "Volumes": volumeFields,
			"NodeSelector": whole, "Affinity": whole, "Tolerations": whole, "TopologySpreadConstraints": whole,
			"SchedulerName": whole, "SchedulingGates": whole, "SchedulingGroup": whole,
			"Priority": whole, "PriorityClassName": whole, "PreemptionPolicy": whole, "Overhead": whole, "ResourceClaims": whole,
			"HostNetwork": whole, "HostUsers": whole, "TerminationGracePeriodSeconds": whole,
		},
		"Status": {
			"Phase": whole, "Conditions": {"Type": whole, "Status": whole, "Reason": whole},
			"ContainerStatuses": containerStatusFields, "InitContainerStatuses": containerStatusFields,
			"Resources": whole, "AllocatedResources": whole,
		},
	}

	// Ephemeral containers are left out, since a replacement pod would not have them.
	containerFields = fields{
		"Name": whole, "Resources": whole, "Ports": whole, "RestartPolicy": whole, "RestartPolicyRules": whole,
		"VolumeMounts": {"Name": whole, "BindMountOptions": whole}, // A node must declare that it has that feature.
	}
	containerStatusFields = fields{"Name": whole, "Resources": whole, "AllocatedResources": whole}
	volumeFields          = fields{
		"Name": whole,
		"VolumeSource": {
			"PersistentVolumeClaim": whole, "Ephemeral": whole, "EmptyDir": whole, "HostPath": whole,
			"AWSElasticBlockStore": whole, "AzureDisk": whole, "Cinder": whole, "GCEPersistentDisk": whole,
			"ISCSI": whole, "PortworxVolume": whole, "RBD": whole,
		},
	}
)

// essentialFields has the types whose values are dropped from their list unless something is left of one field.
// Otherwise the random name of its service account's volume would make each pod differ from the rest of its workload.
var essentialFields = map[reflect.Type]string{
	reflect.TypeFor[corev1.Volume]():      "VolumeSource",
	reflect.TypeFor[corev1.VolumeMount](): "BindMountOptions",
}

var (
	ownMask      = newMask(reflect.TypeFor[corev1.Pod](), ownFields)
	metadataMask = newMask(reflect.TypeFor[corev1.Pod](), metadataFields)
	workloadMask = newMask(reflect.TypeFor[corev1.Pod](), workloadFields)
	podMask      = newMask(reflect.TypeFor[corev1.Pod](), ownFields, metadataFields, workloadFields)
)

// Trim drops from a decoded pod all that the decoder would have skipped.
func Trim(pod *corev1.Pod) { podMask.trimStruct(reflect.ValueOf(pod).Elem()) }
