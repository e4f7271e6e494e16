package simulator

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

const annotationPrefix = "cluster-autoscaler.kubernetes.io/"

// ConsumesAnnotation names a pod's ProvisioningRequest. Its older form is under annotationPrefix.
const ConsumesAnnotation = "autoscaling.x-k8s.io/consume-provisioning-request"

// Traits is what decides whether and how a pod may be evicted.
type Traits struct {
	// Owner is zero for a pod without a controller.
	Owner  Owner
	Mirror bool
	// Daemon means that a DaemonSet owns the pod, or that it is annotated as if one did.
	Daemon bool
	// Annotations holds those under cluster-autoscaler.kubernetes.io/, without that prefix.
	Annotations  map[string]string
	DoNotDisrupt DoNotDisrupt
	// Consumes names the ProvisioningRequest, in the pod's namespace, whose room it is meant for.
	Consumes string
	// Member is nil unless the pod names a PodGroup.
	Member *Membership
	// LocalVolumes names the hostPath and disk-backed emptyDir volumes.
	LocalVolumes []string
	GraceSeconds int64
	// Surged means that a drain has detached the pod from its ReplicaSet, which is still its Owner here.
	Surged bool
	// Unreadable marks the stand-in for a pod whose conversion panics.
	Unreadable bool
}

func (in *Interner) traitsOf(k intern.Key, pod *corev1.Pod) *Traits {
	t := Traits{
		Owner:        OwnerOf(pod),
		DoNotDisrupt: doNotDisruptOf(pod),
		Member:       membershipOf(pod),
		GraceSeconds: ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds),
	}
	for name, value := range pod.Annotations {
		if short, ok := strings.CutPrefix(name, annotationPrefix); ok {
			if t.Annotations == nil {
				t.Annotations = map[string]string{}
			}
			t.Annotations[short] = value
		}
	}
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; v.HostPath != nil || v.EmptyDir != nil && !inMemory(v.EmptyDir.Medium) {
			t.LocalVolumes = append(t.LocalVolumes, v.Name)
		}
	}
	t.Consumes = cmp.Or(pod.Annotations[ConsumesAnnotation], t.Annotations["consume-provisioning-request"])
	_, t.Mirror = pod.Annotations[corev1.MirrorPodAnnotationKey]
	_, t.Surged = pod.Labels[SurgedLabel]
	t.Daemon = t.Owner.Kind == daemonSetKind || strings.EqualFold(t.Annotations["daemonset-pod"], "true")

	k = k.Text(t.Owner.Kind).Text(t.Owner.Name).Text(string(t.Owner.UID)).Bool(t.Mirror).Bool(t.Surged).Text(t.Consumes)
	k = k.Map(t.Annotations).Texts(t.LocalVolumes).Int(t.GraceSeconds).Bool(t.DoNotDisrupt.Set).Int(t.DoNotDisrupt.Until.Unix())
	k = appendMembership(k, t.Member)
	return in.traits.Intern(k, func(string) *Traits { return new(t) })
}

func inMemory(medium corev1.StorageMedium) bool {
	return medium == corev1.StorageMediumMemory || medium == corev1.StorageMediumHugePages ||
		strings.HasPrefix(string(medium), string(corev1.StorageMediumHugePagesPrefix))
}

const (
	daemonSetKind = "DaemonSet"
	kruiseGroup   = "apps.kruise.io"
)

// Owner is a pod's controller.
type Owner struct {
	// Kind is bare for Kubernetes' own controllers. That of a custom one ends in its API group, as in
	// StatefulSet.apps.kruise.io, except for a DaemonSet that is known to run a pod on each node.
	Kind string
	Name string
	UID  types.UID
}

// OwnerOf returns a pod's controller, or the zero Owner. A surged pod counts as its ReplicaSet's.
func OwnerOf(pod *corev1.Pod) Owner {
	ref := metav1.GetControllerOfNoCopy(pod)
	if ref == nil && metav1.HasLabel(pod.ObjectMeta, SurgedLabel) {
		ref = ReplicaSetRef(pod)
	}
	if ref == nil {
		return Owner{}
	}
	owner := Owner{Kind: ref.Kind, Name: ref.Name, UID: ref.UID}
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	if !builtInGroup(kind.Group) && !customDaemonSet(kind, pod) {
		owner.Kind = kind.String()
	}
	return owner
}

// builtInGroup includes extensions, which the owner references of very old pods still name.
func builtInGroup(group string) bool {
	return group == "" || group == "apps" || group == "batch" || group == "extensions"
}

// customDaemonSet knows OpenKruise's, and any other that ties each pod to its node as Kubernetes' own does.
func customDaemonSet(kind schema.GroupKind, pod *corev1.Pod) bool {
	nodes, _, _ := requiredAffinity(pod.Spec.Affinity)
	return kind.Kind == daemonSetKind && (kind.Group == kruiseGroup || pinnedByName(nodes))
}
