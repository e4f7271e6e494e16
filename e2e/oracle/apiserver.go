package oracle

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/apps"
	appsvalidation "k8s.io/kubernetes/pkg/apis/apps/validation"
	"k8s.io/kubernetes/pkg/apis/core"
	corevalidation "k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/pkg/apis/resource"
	resourcevalidation "k8s.io/kubernetes/pkg/apis/resource/validation"
	"k8s.io/kubernetes/pkg/apis/storage"
	storagevalidation "k8s.io/kubernetes/pkg/apis/storage/validation"
	podregistry "k8s.io/kubernetes/pkg/registry/core/pod"

	// These register defaults and conversions.
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"

	"github.com/shardscaler/shardscaler/e2e/internal/scenario"
)

func defaulted[T runtime.Object](object T) T {
	legacyscheme.Scheme.Default(object)
	return object
}

// createPod returns a pod as the API server would store it.
func createPod(pod *corev1.Pod) (*corev1.Pod, error) {
	var internal core.Pod
	if err := legacyscheme.Scheme.Convert(defaulted(pod), &internal, nil); err != nil {
		return nil, err
	}
	podregistry.Strategy.PrepareForCreate(context.Background(), &internal)
	var stored corev1.Pod
	return &stored, legacyscheme.Scheme.Convert(&internal, &stored, nil)
}

// validate applies the API server's rules to every object. Defaults may be left out.
func validate(s *scenario.Scenario) error {
	for _, object := range s.Objects() {
		internal, err := legacyscheme.Scheme.ConvertToVersion(defaulted(object.DeepCopyObject()), runtime.InternalGroupVersioner)
		if err != nil {
			return err
		}
		if err := faultsOf(internal).ToAggregate(); err != nil {
			return fmt.Errorf("invalid %T: %w", object, err)
		}
	}
	return nil
}

func faultsOf(object runtime.Object) field.ErrorList {
	switch o := object.(type) {
	case *core.Pod:
		return podregistry.Strategy.Validate(context.Background(), o)
	case *core.Node:
		return corevalidation.ValidateNode(o)
	case *core.Namespace:
		return corevalidation.ValidateNamespace(o)
	case *core.PersistentVolume:
		return corevalidation.ValidatePersistentVolume(o, corevalidation.ValidationOptionsForPersistentVolume(o, nil))
	case *core.PersistentVolumeClaim:
		return corevalidation.ValidatePersistentVolumeClaim(o, corevalidation.ValidationOptionsForPersistentVolumeClaim(o, nil))
	case *apps.DaemonSet:
		return appsvalidation.ValidateDaemonSet(o, corevalidation.PodValidationOptions{PodLevelResourcesEnabled: true, AllowTaintTolerationComparisonOperators: true})
	case *storage.StorageClass:
		return storagevalidation.ValidateStorageClass(o)
	case *storage.CSIDriver:
		return storagevalidation.ValidateCSIDriver(o)
	case *storage.CSINode:
		return storagevalidation.ValidateCSINode(o)
	case *storage.CSIStorageCapacity:
		return storagevalidation.ValidateCSIStorageCapacity(o, storagevalidation.CSIStorageCapacityValidateOptions{})
	case *storage.VolumeAttachment:
		return storagevalidation.ValidateVolumeAttachment(o)
	case *resource.DeviceClass:
		return resourcevalidation.ValidateDeviceClass(o)
	case *resource.ResourceSlice:
		return resourcevalidation.ValidateResourceSlice(o)
	case *resource.ResourceClaim:
		return resourcevalidation.ValidateResourceClaim(o)
	default:
		return field.ErrorList{field.InternalError(nil, fmt.Errorf("no rules for %T", object))}
	}
}
