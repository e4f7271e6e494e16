package oracle

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/dynamic-resource-allocation/structured"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/ptr"
)

// deviceManager stands in for the scheduler's own, which needs running informers.
// It writes an allocation at once, as if the binding had finished.
type deviceManager struct{ *cluster }

func (m deviceManager) ResourceClaims() fwk.ResourceClaimTracker     { return claimTracker(m) }
func (m deviceManager) ResourceSlices() fwk.ResourceSliceLister      { return m }
func (m deviceManager) DeviceClasses() fwk.DeviceClassLister         { return m }
func (m deviceManager) DeviceClassResolver() fwk.DeviceClassResolver { return m }

func (m deviceManager) ListWithDeviceTaintRules() ([]*resourcev1.ResourceSlice, error) {
	return list[*resourcev1.ResourceSlice](m.cluster), nil
}

func (m deviceManager) List() ([]*resourcev1.DeviceClass, error) {
	return list[*resourcev1.DeviceClass](m.cluster), nil
}

func (m deviceManager) Get(name string) (*resourcev1.DeviceClass, error) {
	return get[*resourcev1.DeviceClass](m.cluster, name)
}

func (m deviceManager) GetDeviceClass(name corev1.ResourceName) *resourcev1.DeviceClass {
	for _, class := range list[*resourcev1.DeviceClass](m.cluster) {
		if string(name) == ptr.Deref(class.Spec.ExtendedResourceName, "") || string(name) == resourcev1.ResourceDeviceClassPrefix+class.Name {
			return class
		}
	}
	return nil
}

type claimTracker struct{ *cluster }

func (t claimTracker) List() ([]*resourcev1.ResourceClaim, error) {
	return list[*resourcev1.ResourceClaim](t.cluster), nil
}

func (t claimTracker) Get(namespace, name string) (*resourcev1.ResourceClaim, error) {
	return get[*resourcev1.ResourceClaim](t.cluster, namespace+"/"+name)
}

func (t claimTracker) ListAllAllocatedDevices() (sets.Set[structured.DeviceID], error) {
	state, err := t.GatherAllocatedState()
	return state.AllocatedDevices, err
}

func (t claimTracker) GatherAllocatedState() (*structured.AllocatedState, error) {
	state := &structured.AllocatedState{
		AllocatedDevices:         sets.New[structured.DeviceID](),
		AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity:       structured.NewConsumedCapacityCollection(),
	}
	for _, claim := range list[*resourcev1.ResourceClaim](t.cluster) {
		for _, result := range ptr.Deref(claim.Status.Allocation, resourcev1.AllocationResult{}).Devices.Results {
			switch id := structured.MakeDeviceID(result.Driver, result.Pool, result.Device); {
			case ptr.Deref(result.AdminAccess, false):
			case result.ShareID == nil:
				state.AllocatedDevices.Insert(id)
			default:
				state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, result.ShareID))
				state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, result.ConsumedCapacity))
			}
		}
	}
	return state, nil
}

func (t claimTracker) SignalClaimPendingAllocation(_ types.UID, claim *resourcev1.ResourceClaim) error {
	if claim.GenerateName != "" { // The plugin makes these for extended resources, all under one name.
		claim.Name = claim.GenerateName + "devices"
	}
	t.put(claim)
	return nil
}

func (claimTracker) GetPendingAllocation(types.UID) *resourcev1.AllocationResult { return nil }
func (claimTracker) MaybeRemoveClaimPendingAllocation(types.UID, bool) bool      { return false }
func (claimTracker) AssumeClaimAfterAPICall(*resourcev1.ResourceClaim) error     { return nil }
func (claimTracker) AssumedClaimRestore(string, string)                          {}

// releaseDevices does what the claim controller does once a pod is gone.
func (c *cluster) releaseDevices(gone *corev1.Pod) {
	for _, claim := range list[*resourcev1.ResourceClaim](c) {
		needs := func(pod *corev1.Pod) bool { return usesClaim(pod, claim) }
		hostsUser := func(node fwk.NodeInfo) bool {
			return slices.ContainsFunc(node.GetPods(), func(info fwk.PodInfo) bool { return needs(info.GetPod()) })
		}
		if needs(gone) && !slices.ContainsFunc(c.nodes, hostsUser) {
			released := *claim
			released.Status = resourcev1.ResourceClaimStatus{}
			if claim.GenerateName != "" { // Made for extended resources, and deleted with its pod.
				released.OwnerReferences = nil
			}
			c.put(&released)
		}
	}
}

func usesClaim(pod *corev1.Pod, claim *resourcev1.ResourceClaim) bool {
	if claim.GenerateName != "" {
		return metav1.IsControlledBy(claim, pod)
	}
	return pod.Namespace == claim.Namespace && slices.ContainsFunc(pod.Spec.ResourceClaims, func(r corev1.PodResourceClaim) bool {
		name, _, _ := resourceclaim.Name(pod, &r) // An error means that the claim has not been made.
		return ptr.Deref(name, "") == claim.Name
	})
}

func list[T metav1.Object](c *cluster) []T {
	var objects []T
	for _, object := range c.stores[reflect.TypeFor[T]()].List() {
		objects = append(objects, object.(T))
	}
	slices.SortFunc(objects, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects
}

func get[T metav1.Object](c *cluster, key string) (found T, err error) {
	object, ok, _ := c.stores[reflect.TypeFor[T]()].GetByKey(key)
	if !ok {
		return found, apierrors.NewNotFound(resourcev1.Resource(reflect.TypeFor[T]().Elem().Name()), key)
	}
	return object.(T), nil
}
