package snapshot

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// readAnnotations are those that the planners read, besides Cluster Autoscaler's.
var readAnnotations = []string{
	corev1.MirrorPodAnnotationKey, corev1.MigratedPluginsAnnotationKey, corev1.BetaStorageClassAnnotation,
	storagehelpers.AnnBindCompleted, storagehelpers.AnnSelectedNode, simulator.DefaultClassAnnotation, simulator.BetaDefaultClassAnnotation,
	view.CordonAnnotation, simulator.VolcanoGroupAnnotation, simulator.VolcanoTaskKey, simulator.DoNotDisruptAnnotation, simulator.ConsumesAnnotation, simulator.ReplaceAnnotation,
	config.PauseAnnotation,
}

// scrub drops what no planner reads, wherever people or drivers put free text that may be secret.
func scrub(object Object) {
	object.SetManagedFields(nil)
	object.SetFinalizers(nil)
	scrubAnnotations(object)
	switch o := object.(type) {
	case *corev1.Pod:
		scrubPod(o)
	case *corev1.Node:
		o.Status = corev1.NodeStatus{
			Capacity: o.Status.Capacity, Allocatable: o.Status.Allocatable, Conditions: o.Status.Conditions, DeclaredFeatures: o.Status.DeclaredFeatures,
		}
		for i := range o.Status.Conditions {
			o.Status.Conditions[i].Message = ""
		}
	case *appsv1.DaemonSet:
		o.Spec.Template.ObjectMeta = metav1.ObjectMeta{Labels: o.Spec.Template.Labels, Annotations: o.Spec.Template.Annotations}
		scrubAnnotations(&o.Spec.Template)
		scrubPodSpec(&o.Spec.Template.Spec)
		o.Status = appsv1.DaemonSetStatus{}
	case *appsv1.Deployment:
		o.Spec = appsv1.DeploymentSpec{
			Replicas: o.Spec.Replicas, Strategy: o.Spec.Strategy,
			MinReadySeconds: o.Spec.MinReadySeconds, ProgressDeadlineSeconds: o.Spec.ProgressDeadlineSeconds,
		}
		o.Status = appsv1.DeploymentStatus{}
	case *appsv1.ReplicaSet:
		o.Spec = appsv1.ReplicaSetSpec{Replicas: o.Spec.Replicas}
		o.Status = appsv1.ReplicaSetStatus{}
	case *appsv1.StatefulSet:
		o.Spec = appsv1.StatefulSetSpec{Replicas: o.Spec.Replicas}
		o.Status = appsv1.StatefulSetStatus{}
	case *corev1.ReplicationController:
		o.Spec = corev1.ReplicationControllerSpec{Replicas: o.Spec.Replicas}
		o.Status = corev1.ReplicationControllerStatus{}
	case *batchv1.Job:
		o.Spec = batchv1.JobSpec{Parallelism: o.Spec.Parallelism, Completions: o.Spec.Completions}
		o.Status = batchv1.JobStatus{Succeeded: o.Status.Succeeded}
	case *policyv1.PodDisruptionBudget:
		o.Status.Conditions = nil
	case *corev1.Namespace:
		o.Status.Conditions = nil
	case *optional.Object:
		scrubOptional(o)
	default:
		scrubClaimed(object)
	}
}

func scrubAnnotations(object metav1.Object) {
	annotations := object.GetAnnotations() // An unstructured object returns a copy.
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !strings.Contains(key, "cluster-autoscaler.kubernetes.io/") && !slices.Contains(readAnnotations, key)
	})
	object.SetAnnotations(annotations)
}

// scrubClaimed is for the objects behind volumes and devices.
func scrubClaimed(object Object) {
	switch o := object.(type) {
	case *corev1.PersistentVolumeClaim:
		o.Status = corev1.PersistentVolumeClaimStatus{Phase: o.Status.Phase}
	case *corev1.PersistentVolume:
		from := o.Spec.PersistentVolumeSource
		o.Spec.MountOptions, o.Status.Message = nil, ""
		o.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{
			AWSElasticBlockStore: from.AWSElasticBlockStore, AzureDisk: from.AzureDisk, Cinder: from.Cinder,
			GCEPersistentDisk: from.GCEPersistentDisk, PortworxVolume: from.PortworxVolume,
		}
		if from.Cinder != nil {
			from.Cinder.SecretRef = nil
		}
		if from.CSI != nil {
			o.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: from.CSI.Driver, VolumeHandle: from.CSI.VolumeHandle}
		}
	case *storagev1.StorageClass:
		o.Parameters, o.MountOptions = nil, nil
	case *storagev1.VolumeAttachment:
		o.Spec.Source.InlineVolumeSpec, o.Status = nil, storagev1.VolumeAttachmentStatus{}
	case *resourcev1.ResourceClaim:
		o.Spec.Devices.Config, o.Status.Devices = nil, nil
		if o.Status.Allocation != nil {
			o.Status.Allocation.Devices.Config = nil
		}
	case *resourcev1.DeviceClass:
		o.Spec.Config = nil
	}
}
