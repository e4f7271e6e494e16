package simulator

import (
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/csi-translation-lib/plugins"
	"k8s.io/klog/v2"
)

var translator = csitranslation.New()

// migratedPlugins are the in-tree plugins whose volumes the scheduler treats as CSI ones.
var migratedPlugins = []string{
	plugins.AWSEBSInTreePluginName, plugins.AzureDiskInTreePluginName, plugins.CinderInTreePluginName,
	plugins.GCEPDInTreePluginName, plugins.PortworxVolumePluginName,
}

// volumeClaim is a PersistentVolumeClaim.
type volumeClaim struct {
	notIndexed
	volume, owner string
	class         unique.Handle[string]
	// unbound holds what a volume must offer, while the claim names none.
	unbound *unboundClaim
	// bound means that binding is complete, and gone that the claim is lost or being deleted.
	bound, gone, readWriteOncePod bool
	// manyNodes means that several nodes may mount it at once.
	manyNodes bool
}

type unboundClaim struct {
	*corev1.PersistentVolumeClaim
	selectedNode string
	selected     bool
}

func newVolumeClaim(pvc *corev1.PersistentVolumeClaim) *volumeClaim {
	class := storagehelpers.GetPersistentVolumeClaimClass(pvc)
	c := &volumeClaim{
		volume:           pvc.Spec.VolumeName,
		owner:            controllerOf(pvc),
		class:            unique.Make(class),
		bound:            pvc.Spec.VolumeName != "" && metav1.HasAnnotation(pvc.ObjectMeta, storagehelpers.AnnBindCompleted),
		gone:             pvc.DeletionTimestamp != nil || pvc.Status.Phase == corev1.ClaimLost,
		readWriteOncePod: slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteOncePod),
		manyNodes:        slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(pvc.Spec.AccessModes, corev1.ReadOnlyMany),
	}
	if c.volume == "" {
		c.unbound = &unboundClaim{PersistentVolumeClaim: &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: pvc.Namespace, Name: pvc.Name, UID: pvc.UID},
			Spec:       pvc.Spec,
		}}
		spec := &c.unbound.Spec
		spec.StorageClassName = &class
		spec.DataSource = nil
		spec.DataSourceRef = nil
		c.unbound.selectedNode, c.unbound.selected = pvc.Annotations[storagehelpers.AnnSelectedNode]
	}
	return c
}

// volume is a PersistentVolume.
type volume struct {
	*volumeTopology
	handle string
	// unboundPV is set until the volume is bound. Its node affinity is left to volumeTopology.
	unboundPV *corev1.PersistentVolume
}

func (in *Interner) volume(pv *corev1.PersistentVolume) *volume {
	csi, plugin := pv, ""
	if pv.Spec.CSI == nil {
		if name, _ := translator.GetInTreePluginNameFromSpec(pv, nil); slices.Contains(migratedPlugins, name) {
			if translated, err := translator.TranslateInTreePVToCSI(klog.Logger{}, pv); err == nil {
				csi, plugin = translated, name
			}
		}
	}
	v := &volume{volumeTopology: in.volumeTopology(pv, csi, plugin)}
	if csi.Spec.CSI != nil {
		v.handle = csi.Spec.CSI.VolumeHandle
	}
	if pv.Status.Phase != corev1.VolumeBound {
		v.unboundPV = &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: pv.Name, Labels: pv.Labels, DeletionTimestamp: pv.DeletionTimestamp},
			Spec: corev1.PersistentVolumeSpec{
				Capacity:                  pv.Spec.Capacity,
				AccessModes:               pv.Spec.AccessModes,
				ClaimRef:                  pv.Spec.ClaimRef,
				VolumeMode:                pv.Spec.VolumeMode,
				StorageClassName:          storagehelpers.GetPersistentVolumeClass(pv),
				VolumeAttributesClassName: pv.Spec.VolumeAttributesClassName,
			},
			Status: corev1.PersistentVolumeStatus{Phase: pv.Status.Phase},
		}
	}
	return v
}

func (v *volume) indexKeys() []indexKey {
	switch {
	case v.unboundPV == nil:
		return nil
	case v.unboundPV.Spec.ClaimRef != nil:
		return []indexKey{{volumesReservedFor, v.unboundPV.Spec.ClaimRef.Namespace + "/" + v.unboundPV.Spec.ClaimRef.Name}}
	default:
		return []indexKey{{freeVolumesOfClass, v.unboundPV.Spec.StorageClassName}}
	}
}
