package oracle

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/csi-translation-lib/plugins"
)

const (
	diskDriver   = "disk.example.com"
	filerDriver  = "filer.example.com"
	betaZoneKey  = corev1.LabelFailureDomainBetaZone
	localClass   = "local"
	trackedClass = "tracked"
)

var storageClasses = []*storagev1.StorageClass{
	storageClass("anywhere", diskDriver, storagev1.VolumeBindingWaitForFirstConsumer),
	storageClass("zonal", diskDriver, storagev1.VolumeBindingWaitForFirstConsumer, "a", "b"),
	storageClass("immediate", diskDriver, storagev1.VolumeBindingImmediate),
	storageClass("in-tree", plugins.AWSEBSInTreePluginName, storagev1.VolumeBindingWaitForFirstConsumer),
	storageClass(trackedClass, filerDriver, storagev1.VolumeBindingWaitForFirstConsumer),
	storageClass(localClass, volume.NotSupportedProvisioner, storagev1.VolumeBindingWaitForFirstConsumer),
}

func storageClass(name, provisioner string, mode storagev1.VolumeBindingMode, allowedZones ...string) *storagev1.StorageClass {
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner, VolumeBindingMode: &mode}
	if len(allowedZones) > 0 {
		class.AllowedTopologies = []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: zoneKey, Values: allowedZones}}}}
	}
	return defaulted(class)
}

// addStorage adds what exists before any pod claims a volume.
func (d *draft) addStorage() {
	d.StorageClasses = storageClasses
	d.CSIDrivers = []*storagev1.CSIDriver{defaulted(&storagev1.CSIDriver{
		ObjectMeta: metav1.ObjectMeta{Name: filerDriver},
		Spec:       storagev1.CSIDriverSpec{StorageCapacity: new(d.chance(80)), PreventPodSchedulingIfMissing: maybe(d.dice, true, false)},
	})}
	for _, node := range d.Nodes {
		if d.chance(85) {
			d.addCSINode(node.Name)
		}
	}
	for _, template := range d.Templates {
		d.addCSINode(template.Name)
	}
	for range d.between(0, 3) {
		d.addCapacity()
	}
	for range d.between(0, 4) {
		d.addVolume(pick(d.dice, localClass, localClass, localClass, "anywhere")).Status.Phase = pick(d.dice, corev1.VolumeAvailable, corev1.VolumeAvailable, corev1.VolumeAvailable, corev1.VolumeReleased)
	}
	for range d.between(0, 2) {
		pv := d.addVolume("anywhere")
		pv.Status.Phase = corev1.VolumeReleased
		d.attach(pv.Name, pick(d.dice, d.Nodes...).Name)
	}
}

func (d *draft) addCSINode(name string) {
	node := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, driver := range []string{diskDriver, filerDriver, plugins.AWSEBSDriverName} {
		if d.chance(85) {
			node.Spec.Drivers = append(node.Spec.Drivers, storagev1.CSINodeDriver{
				Name: driver, NodeID: name, Allocatable: &storagev1.VolumeNodeResources{Count: maybe[int32](d.dice, 0, 1, 1, 2, 2, 3)},
			})
		}
	}
	if d.chance(70) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, corev1.MigratedPluginsAnnotationKey, plugins.AWSEBSInTreePluginName+","+plugins.GCEPDInTreePluginName)
	}
	d.CSINodes = append(d.CSINodes, node)
}

func (d *draft) addCapacity() {
	d.Capacities = append(d.Capacities, &storagev1.CSIStorageCapacity{
		ObjectMeta:        metav1.ObjectMeta{Namespace: "one", Name: "capacity" + strconv.Itoa(len(d.Capacities))},
		StorageClassName:  trackedClass,
		NodeTopology:      maybe(d.dice, metav1.LabelSelector{}, metav1.LabelSelector{MatchLabels: map[string]string{zoneKey: pick(d.dice, zones...)}}, metav1.LabelSelector{MatchLabels: map[string]string{hostKey: d.someNode()}}),
		Capacity:          maybe(d.dice, d.amount("1Gi"), d.amount("2Gi"), d.amount("9Gi")),
		MaximumVolumeSize: pick(d.dice, nil, nil, new(d.amount("1Gi", "9Gi"))),
	})
}

func (d *draft) attach(pv, node string) {
	d.Attachments = append(d.Attachments, &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: "attachment" + strconv.Itoa(len(d.Attachments))},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: diskDriver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &pv}},
	})
}

func (d *draft) addVolume(class string) *corev1.PersistentVolume {
	name := "pv" + strconv.Itoa(len(d.Volumes))
	// No two are of one size: among equals, the scheduler takes the first in map order.
	size := resource.NewQuantity(int64(d.between(1, 3))<<30+int64(len(d.Volumes))<<20, resource.BinarySI)
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: class,
		Capacity:         corev1.ResourceList{corev1.ResourceStorage: *size},
		AccessModes:      some(d.dice, 2, corev1.ReadWriteOnce, corev1.ReadWriteMany),
	}}
	confine := func(key string, values ...string) {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}},
		}}}}
	}
	switch class {
	case localClass:
		pv.Spec.Local = &corev1.LocalVolumeSource{Path: "/disk"}
		confine(hostKey, d.someNode())
	case "in-tree":
		pv.Spec.AWSElasticBlockStore = &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-" + strconv.Itoa(len(d.Volumes))}
	default:
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: named(storageClasses, class).Provisioner, VolumeHandle: name}
	}
	switch n := d.IntN(100); {
	case class == localClass:
	case n < 25:
		confine(zoneKey, some(d.dice, 2, zones...)...)
	case n < 30:
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: repeat(d.between(1, 2), d.nodeTerm)}}
	case n < 60:
		pv.Labels = map[string]string{pick(d.dice, zoneKey, betaZoneKey): pick(d.dice, "a", "b", "a__b", "b__c")}
	}
	d.Volumes = append(d.Volumes, defaulted(pv))
	return pv
}
