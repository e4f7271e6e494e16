package simulator

import (
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ObjectKind is a kind of storage or device object, named as in the API.
type ObjectKind uint8

// The kinds that an Interner converts.
const (
	PersistentVolumeClaim ObjectKind = iota
	PersistentVolume
	StorageClass
	CSINode
	CSIDriver
	CSIStorageCapacity
	VolumeAttachment
	ResourceClaim
	ResourceSlice
	DeviceClass
	DeviceTaintRule
)

// Object is what the autoscaler keeps of a storage or device object. It is never changed.
type Object struct {
	objectKey
	body body
}

type objectKey struct {
	kind            ObjectKind
	namespace, name string
}

// body is the part of an Object that depends on its kind.
type body interface {
	// indexKeys returns the keys under which byIndex finds the object.
	indexKeys() []indexKey
}

// Object converts an object of one of the ObjectKinds, and returns nil for any other.
// The result may share parts of the original.
func (in *Interner) Object(object metav1.Object) *Object {
	of := func(kind ObjectKind, b body) *Object {
		return &Object{objectKey{kind, object.GetNamespace(), object.GetName()}, b}
	}
	switch o := object.(type) {
	case *corev1.PersistentVolumeClaim:
		return of(PersistentVolumeClaim, newVolumeClaim(o))
	case *corev1.PersistentVolume:
		return of(PersistentVolume, in.volume(o))
	case *storagev1.StorageClass:
		return of(StorageClass, newStorageClass(o))
	case *storagev1.CSINode:
		return of(CSINode, newCSINode(o))
	case *storagev1.CSIDriver:
		return of(CSIDriver, newCSIDriver(o))
	case *storagev1.CSIStorageCapacity:
		return of(CSIStorageCapacity, newStorageCapacity(o))
	case *storagev1.VolumeAttachment:
		return of(VolumeAttachment, newVolumeAttachment(o))
	case *resourcev1.ResourceClaim:
		return of(ResourceClaim, in.deviceClaim(o))
	case *resourcev1.ResourceSlice:
		return of(ResourceSlice, newDeviceSlice(o))
	case *resourcev1.DeviceClass:
		return of(DeviceClass, newDeviceClass(o))
	case *resourcev1.DeviceTaintRule:
		return of(DeviceTaintRule, &taintRule{o.Spec})
	default:
		return nil
	}
}

// SetObject adds or updates an object.
func (c *Cluster) SetObject(object *Object) bool {
	if old := c.objects.find(object.objectKey); old != nil {
		if reflect.DeepEqual(old.body, object.body) {
			return false
		}
		c.objects.remove(old)
	}
	c.objects.add(object)
	return true
}

// DeleteObject removes an object.
func (c *Cluster) DeleteObject(kind ObjectKind, namespace, name string) bool {
	old := c.objects.find(objectKey{kind, namespace, name})
	if old != nil {
		c.objects.remove(old)
	}
	return old != nil
}

// ReplaceObjects makes these the only objects of their kind.
func (c *Cluster) ReplaceObjects(kind ObjectKind, objects []*Object) bool {
	return replace(maps.Keys(c.objects.all(kind)), objects, func(o *Object) objectKey { return o.objectKey }, c.SetObject,
		func(k objectKey) bool { return c.DeleteObject(k.kind, k.namespace, k.name) })
}

func controllerOf(object metav1.Object) string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return string(owner.UID)
	}
	return ""
}
