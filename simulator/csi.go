package simulator

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// Either annotation, set to true, makes a storage class the one for claims that name none.
const (
	DefaultClassAnnotation     = "storageclass.kubernetes.io/is-default-class"
	BetaDefaultClassAnnotation = "storageclass.beta.kubernetes.io/is-default-class"
)

type storageClass struct {
	name, provisioner string
	created           time.Time
	isDefault         bool
	// driver attaches the class's volumes. It is empty for an in-tree plugin that the scheduler does not count.
	driver                      string
	delayed, provisions, inTree bool
	// topologies is nil if any will do.
	topologies *nodeRules
}

func newStorageClass(class *storagev1.StorageClass) *storageClass {
	c := &storageClass{
		name:        class.Name,
		provisioner: class.Provisioner,
		created:     class.CreationTimestamp.Time,
		isDefault:   class.Annotations[DefaultClassAnnotation] == "true" || class.Annotations[BetaDefaultClassAnnotation] == "true",
		delayed:     ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer,
		provisions:  class.Provisioner != "" && class.Provisioner != storagehelpers.NotSupportedProvisioner,
		inTree:      translator.IsMigratableIntreePluginByName(class.Provisioner),
		topologies:  topologyRules(class.AllowedTopologies),
	}
	if !c.inTree {
		c.driver = class.Provisioner
	} else if slices.Contains(migratedPlugins, class.Provisioner) {
		c.driver, _ = translator.GetCSINameFromInTreeName(class.Provisioner)
	}
	return c
}

func (c *storageClass) indexKeys() []indexKey {
	if !c.isDefault {
		return nil
	}
	return []indexKey{{defaultStorageClasses, ""}}
}

const unlimited = -1

type csiNode struct {
	notIndexed
	// limits holds how many volumes each installed driver can attach, or unlimited.
	limits   map[string]int
	migrated []string
}

func newCSINode(node *storagev1.CSINode) *csiNode {
	n := &csiNode{limits: map[string]int{}, migrated: strings.Split(node.Annotations[corev1.MigratedPluginsAnnotationKey], ",")}
	for _, driver := range node.Spec.Drivers {
		n.limits[driver.Name] = unlimited
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			n.limits[driver.Name] = int(*driver.Allocatable.Count)
		}
	}
	return n
}

type csiDriver struct {
	notIndexed
	// required means that its volumes keep pods off nodes where it is not installed.
	required, reportsCapacity bool
}

func newCSIDriver(driver *storagev1.CSIDriver) *csiDriver {
	return &csiDriver{
		required:        ptr.Deref(driver.Spec.PreventPodSchedulingIfMissing, false),
		reportsCapacity: ptr.Deref(driver.Spec.StorageCapacity, false),
	}
}

type storageCapacity struct {
	class string
	nodes labels.Selector
	// largest is the size of the largest volume that can be made, or -1.
	largest int64
}

func newStorageCapacity(capacity *storagev1.CSIStorageCapacity) *storageCapacity {
	nodes, err := metav1.LabelSelectorAsSelector(capacity.NodeTopology)
	if err != nil {
		nodes = labels.Nothing()
	}
	c := &storageCapacity{class: capacity.StorageClassName, nodes: nodes, largest: -1}
	if limit := cmp.Or(capacity.MaximumVolumeSize, capacity.Capacity); limit != nil {
		c.largest = limit.Value()
	}
	return c
}

func (c *storageCapacity) indexKeys() []indexKey { return []indexKey{{capacitiesOfClass, c.class}} }

type volumeAttachment struct {
	node, driver unique.Handle[string]
	volume       string
}

func newVolumeAttachment(a *storagev1.VolumeAttachment) *volumeAttachment {
	return &volumeAttachment{
		node:   unique.Make(a.Spec.NodeName),
		driver: unique.Make(a.Spec.Attacher),
		volume: ptr.Deref(a.Spec.Source.PersistentVolumeName, ""),
	}
}

func (a *volumeAttachment) indexKeys() []indexKey {
	return []indexKey{{attachmentsOfNode, a.node.Value()}}
}

// AttachLimits returns how many volumes a node can attach, for each CSI driver that has a limit.
func (s *Snapshot) AttachLimits(nodeName string) map[string]int {
	node := getObject[*csiNode](s.objects, CSINode, "", nodeName)
	if node == nil {
		return nil
	}
	limits := maps.Clone(node.limits)
	maps.DeleteFunc(limits, func(_ string, limit int) bool { return limit == unlimited })
	return limits
}
