package simulator

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// ref is a pod's reference to a claim or a disk. A pod's refs are not part of its
// Shape, or each pod of a StatefulSet would have a shape of its own.
type ref struct {
	use  use
	name string
	// detail is the UID that must own the claim, the encoded spec of a recreated one, or the driver of an inline volume.
	detail string
}

// use is the way in which a pod refers to a claim or disk.
type use uint8

const (
	usesVolumeClaim use = iota
	ownsVolumeClaim
	// recreatesVolumeClaim is a claim that goes with its pod, whose replacement pod gets a new one.
	recreatesVolumeClaim
	usesDeviceClaim
	ownsDeviceClaim
	// ownsExtendedClaim is the claim that the scheduler made for the pod's extended resources.
	ownsExtendedClaim
	attachesInline
	writesDisk
	readsDisk
)

// claimKey names the claim or disk that a ref refers to.
type claimKey struct {
	// use is usesVolumeClaim, usesDeviceClaim or, for any inline volume, attachesInline.
	use             use
	namespace, name string
}

func (r ref) key(namespace string) claimKey {
	switch r.use {
	case usesVolumeClaim, ownsVolumeClaim, recreatesVolumeClaim:
		return claimKey{usesVolumeClaim, namespace, r.name}
	case usesDeviceClaim, ownsDeviceClaim, ownsExtendedClaim:
		return claimKey{usesDeviceClaim, namespace, r.name}
	default:
		return claimKey{attachesInline, "", r.name}
	}
}

func appendRefs(k intern.Key, pod *corev1.Pod) intern.Key {
	refs := make([]ref, 0, 4)
	for i := range pod.Spec.Volumes {
		refs = appendVolumeRefs(refs, pod, &pod.Spec.Volumes[i])
	}
	for i := range pod.Spec.ResourceClaims {
		name, owned, err := resourceclaim.Name(pod, &pod.Spec.ResourceClaims[i])
		switch {
		case err != nil:
			refs = append(refs, ref{use: usesDeviceClaim}) // Not made yet, and no claim has the empty name.
		case name == nil: // The pod needs no claim for this entry.
		case owned:
			refs = append(refs, ref{ownsDeviceClaim, *name, string(pod.UID)})
		default:
			refs = append(refs, ref{use: usesDeviceClaim, name: *name})
		}
	}
	if status := pod.Status.ExtendedResourceClaimStatus; status != nil {
		refs = append(refs, ref{use: ownsExtendedClaim, name: status.ResourceClaimName})
	}
	for i, r := range refs {
		if !slices.Contains(refs[:i], r) {
			k = k.Int(int64(r.use)).Text(r.name).Text(r.detail)
		}
	}
	return k
}

func appendVolumeRefs(refs []ref, pod *corev1.Pod, v *corev1.Volume) []ref {
	disk := func(name string, readOnly bool) ref {
		if readOnly {
			return ref{use: readsDisk, name: name}
		}
		return ref{use: writesDisk, name: name}
	}
	switch {
	case v.PersistentVolumeClaim != nil:
		return append(refs, ref{use: usesVolumeClaim, name: v.PersistentVolumeClaim.ClaimName})
	case v.Ephemeral != nil:
		return append(refs, ephemeralRef(pod, v))
	case v.GCEPersistentDisk != nil:
		refs = append(refs, disk("gce "+v.GCEPersistentDisk.PDName, v.GCEPersistentDisk.ReadOnly))
	case v.AWSElasticBlockStore != nil:
		refs = append(refs, disk("ebs "+v.AWSElasticBlockStore.VolumeID, false))
	case v.ISCSI != nil:
		refs = append(refs, disk("iscsi "+v.ISCSI.IQN, v.ISCSI.ReadOnly))
	case v.RBD != nil:
		for _, monitor := range v.RBD.CephMonitors {
			refs = append(refs, disk("rbd "+monitor+" "+v.RBD.RBDPool+" "+v.RBD.RBDImage, v.RBD.ReadOnly))
		}
	case v.AzureDisk == nil && v.Cinder == nil && v.PortworxVolume == nil:
		return refs
	}
	if pv, err := translator.TranslateInTreeInlineVolumeToCSI(klog.Logger{}, v, pod.Namespace); err == nil && pv.Spec.CSI != nil {
		refs = append(refs, ref{attachesInline, pv.Spec.CSI.VolumeHandle, pv.Spec.CSI.Driver})
	}
	return refs
}

func (s *LabelSet) eachRef() iter.Seq[ref] {
	return func(yield func(ref) bool) {
		if s == nil {
			return
		}
		for rest := s.refs; rest != ""; {
			var r ref
			var number int64
			number, rest = intern.ReadInt(rest)
			r.use = use(number)
			r.name, rest = intern.ReadText(rest)
			r.detail, rest = intern.ReadText(rest)
			if !yield(r) {
				return
			}
		}
	}
}

func (s *LabelSet) hasRefs() bool { return s != nil && s.refs != "" }
