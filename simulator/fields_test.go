package simulator

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// A Kubernetes upgrade that adds a field fails here, until someone has decided what it means.
func TestEveryFieldIsClassified(t *testing.T) {
	const required, preferred = "RequiredDuringSchedulingIgnoredDuringExecution", "PreferredDuringSchedulingIgnoredDuringExecution"
	type classes struct{ modelled, unknown, irrelevant string }
	reviewed := map[reflect.Type]classes{
		reflect.TypeFor[corev1.PodSpec](): {
			modelled: `Volumes InitContainers Containers NodeSelector NodeName HostNetwork Affinity SchedulerName Tolerations Priority
				Overhead TopologySpreadConstraints HostUsers SchedulingGates ResourceClaims Resources EphemeralContainers PreemptionPolicy
				SchedulingGroup`,
			irrelevant: `RestartPolicy TerminationGracePeriodSeconds ActiveDeadlineSeconds DNSPolicy ServiceAccountName
				DeprecatedServiceAccount AutomountServiceAccountToken HostPID HostIPC ShareProcessNamespace SecurityContext ImagePullSecrets
				Hostname Subdomain HostAliases PriorityClassName DNSConfig ReadinessGates RuntimeClassName EnableServiceLinks
				SetHostnameAsFQDN OS HostnameOverride EvictionResponders`,
		},
		reflect.TypeFor[corev1.Container](): {
			modelled: "Name Ports Resources RestartPolicy RestartPolicyRules VolumeMounts",
			irrelevant: `Image Command Args WorkingDir EnvFrom Env ResizePolicy VolumeDevices LivenessProbe ReadinessProbe StartupProbe
				Lifecycle TerminationMessagePath TerminationMessagePolicy ImagePullPolicy SecurityContext Stdin StdinOnce TTY`,
		},
		reflect.TypeFor[corev1.VolumeSource](): {
			modelled: "PersistentVolumeClaim Ephemeral AWSElasticBlockStore AzureDisk Cinder GCEPersistentDisk ISCSI PortworxVolume RBD",
			irrelevant: `HostPath EmptyDir GitRepo Secret NFS Glusterfs FlexVolume CephFS Flocker DownwardAPI FC AzureFile ConfigMap Quobyte
				PhotonPersistentDisk Projected ScaleIO StorageOS CSI Image VsphereVolume`,
		},
		reflect.TypeFor[corev1.VolumeMount](): {
			modelled: "BindMountOptions", irrelevant: "Name ReadOnly RecursiveReadOnly MountPath SubPath MountPropagation SubPathExpr",
		},
		reflect.TypeFor[corev1.ContainerPort]():        {modelled: "HostPort ContainerPort Protocol HostIP", irrelevant: "Name"},
		reflect.TypeFor[corev1.ResourceRequirements](): {modelled: "Limits Requests", irrelevant: "Claims"},
		reflect.TypeFor[corev1.PodResourceClaim]():     {modelled: "Name ResourceClaimName ResourceClaimTemplateName"},
		reflect.TypeFor[corev1.Toleration]():           {modelled: "Key Operator Value Effect", irrelevant: "TolerationSeconds"},
		reflect.TypeFor[corev1.Affinity]():             {modelled: "NodeAffinity PodAffinity PodAntiAffinity"},
		reflect.TypeFor[corev1.NodeAffinity]():         {modelled: required, irrelevant: preferred},
		reflect.TypeFor[corev1.PodAffinity]():          {modelled: required, irrelevant: preferred},
		reflect.TypeFor[corev1.PodAntiAffinity]():      {modelled: required, irrelevant: preferred},
		// The API server merges a term's label keys into its selector.
		reflect.TypeFor[corev1.PodAffinityTerm](): {
			modelled: "LabelSelector Namespaces TopologyKey NamespaceSelector", irrelevant: "MatchLabelKeys MismatchLabelKeys",
		},
		reflect.TypeFor[corev1.TopologySpreadConstraint](): {
			modelled: "MaxSkew TopologyKey WhenUnsatisfiable LabelSelector MinDomains NodeAffinityPolicy NodeTaintsPolicy MatchLabelKeys",
		},
	}
	for kind, c := range reviewed {
		names := strings.Fields(c.modelled + " " + c.unknown + " " + c.irrelevant)
		for field := range kind.Fields() {
			if !slices.Contains(names, field.Name) {
				t.Errorf("%s.%s is neither modelled, unknown nor irrelevant", kind.Name(), field.Name)
			}
		}
		if len(names) > kind.NumField() {
			t.Errorf("%s: a field is classified twice, or no longer exists", kind.Name())
		}
	}
}
