package observe

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/simulator"
)

// claimWatches follow the objects behind pods' volumes and devices.
func (o *Observer) claimWatches() []watcher {
	core, storage, devices := o.client.CoreV1().RESTClient(), o.client.StorageV1().RESTClient(), o.client.ResourceV1().RESTClient()
	return []watcher{
		objectWatch[*corev1.PersistentVolumeClaim](o, core, "persistentvolumeclaims", simulator.PersistentVolumeClaim),
		objectWatch[*corev1.PersistentVolume](o, core, "persistentvolumes", simulator.PersistentVolume),
		objectWatch[*storagev1.StorageClass](o, storage, "storageclasses", simulator.StorageClass),
		objectWatch[*storagev1.CSINode](o, storage, "csinodes", simulator.CSINode),
		objectWatch[*storagev1.CSIDriver](o, storage, "csidrivers", simulator.CSIDriver),
		objectWatch[*storagev1.CSIStorageCapacity](o, storage, "csistoragecapacities", simulator.CSIStorageCapacity),
		objectWatch[*storagev1.VolumeAttachment](o, storage, "volumeattachments", simulator.VolumeAttachment),
		objectWatch[*resourcev1.ResourceClaim](o, devices, "resourceclaims", simulator.ResourceClaim),
		objectWatch[*resourcev1.ResourceSlice](o, devices, "resourceslices", simulator.ResourceSlice),
		objectWatch[*resourcev1.DeviceClass](o, devices, "deviceclasses", simulator.DeviceClass),
		objectWatch[*resourcev1.DeviceTaintRule](o, devices, "devicetaintrules", simulator.DeviceTaintRule),
	}
}

func objectWatch[O Object](o *Observer, client cache.Getter, resource string, kind simulator.ObjectKind) watcher {
	return newWatch(o, Source{resource, optionalAPI{allNamespaces(client, resource), askAgainAfter, &wake.Signal{}}}, handlers[O, *simulator.Object]{
		convert: func(full O) *simulator.Object { return o.interner.Object(full) },
		set:     func(_ O, object *simulator.Object) bool { return o.cluster.SetObject(object) },
		remove:  func(full O) bool { return o.cluster.DeleteObject(kind, full.GetNamespace(), full.GetName()) },
		replace: func(objects []*simulator.Object) bool { return o.cluster.ReplaceObjects(kind, objects) },
	})
}
