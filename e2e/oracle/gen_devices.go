package oracle

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	deviceDriver = "gpu.example.com"
	// accelerator is an extended resource that a device class provides.
	accelerator = "example.com/accelerator"
)

var deviceClasses = []*resourcev1.DeviceClass{
	{ObjectMeta: metav1.ObjectMeta{Name: "any"}, Spec: resourcev1.DeviceClassSpec{ExtendedResourceName: new(accelerator)}},
	{ObjectMeta: metav1.ObjectMeta{Name: "fast"}, Spec: resourcev1.DeviceClassSpec{Selectors: modelIs("fast")}},
}

func modelIs(model string) []resourcev1.DeviceSelector {
	return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: `device.attributes["` + deviceDriver + `"].model == "` + model + `"`}}}
}

// addDevices publishes devices on most nodes, and now and then some that a whole zone can use.
func (d *draft) addDevices() {
	d.DeviceClasses = deviceClasses
	for _, node := range slices.Concat(d.Nodes, d.Templates) {
		if d.chance(70) {
			d.addPool(node.Name, &node.Name, nil)
		} else if d.chance(30) {
			node.Status.Allocatable[accelerator] = d.amount("1", "2")
		}
	}
	if d.chance(15) {
		// The allocator tries pools by name, and nobody knows a future node's. This name comes after any.
		d.addPool("zone", nil, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: zoneKey, Operator: corev1.NodeSelectorOpIn, Values: some(d.dice, 2, zones...)}},
		}}})
	}
}

func (d *draft) addPool(pool string, node *string, nodes *corev1.NodeSelector) {
	slice := &resourcev1.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: pool},
		Spec:       resourcev1.ResourceSliceSpec{Driver: deviceDriver, Pool: resourcev1.ResourcePool{Name: pool, ResourceSliceCount: 1}},
	}
	partitioned := d.chance(15)
	for i := range d.between(1, 3) {
		device := resourcev1.Device{
			Name:       "d" + strconv.Itoa(i),
			Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"model": {StringValue: new(pick(d.dice, "fast", "slow"))}},
		}
		if d.chance(10) {
			device.Taints = []resourcev1.DeviceTaint{{Key: "hot", Effect: resourcev1.DeviceTaintEffectNoSchedule, TimeAdded: new(metav1.Unix(1e9, 0))}}
		}
		if d.chance(15) {
			device.AllowMultipleAllocations = new(true)
			device.Capacity = map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: d.amount("2Gi", "3Gi")}}
		}
		if partitioned {
			device.ConsumesCounters = []resourcev1.DeviceCounterConsumption{{CounterSet: "chip", Counters: cores(d.amount("1", "2"))}}
		}
		slice.Spec.Devices = append(slice.Spec.Devices, device)
	}
	slice.Spec.NodeName, slice.Spec.NodeSelector = node, nodes
	d.Slices = append(d.Slices, slice)
	if partitioned {
		slice.Spec.Pool.ResourceSliceCount++
		counters := *slice
		counters.Name, counters.Spec.Devices = pool+"-counters", nil
		counters.Spec.SharedCounters = []resourcev1.CounterSet{{Name: "chip", Counters: cores(d.amount("2", "3"))}}
		if d.chance(90) { // Otherwise the pool is incomplete.
			d.Slices = append(d.Slices, &counters)
		}
	}
}

func cores(amount resource.Quantity) map[string]resourcev1.Counter {
	return map[string]resourcev1.Counter{"cores": {Value: amount}}
}

// claimDevices gives a pod a claim from a template, a claim by name that others may share, or an extended resource.
func (d *draft) claimDevices(pod *corev1.Pod) {
	shareable := slices.DeleteFunc(slices.Clone(d.DeviceClaims), func(c *resourcev1.ResourceClaim) bool {
		return c.Namespace != pod.Namespace || len(c.OwnerReferences) > 0
	})
	if d.chance(15) {
		d.requestAccelerator(pod)
		return
	}
	if pod.Spec.NodeName == "" && len(shareable) > 0 && d.chance(30) {
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &pick(d.dice, shareable...).Name}}
		return
	}
	claim := d.deviceClaim(pod)
	if pod.Spec.NodeName != "" && !d.allocate(claim, pod) {
		return
	}
	d.DeviceClaims = append(d.DeviceClaims, claim)
	if d.chance(50) {
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &claim.Name}}
		return
	}
	claim.OwnerReferences = ownedBy(pod)
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("gpu")}}
	pod.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{Name: "gpu", ResourceClaimName: &claim.Name}}
}

// requestAccelerator also adds the claim that the scheduler made for a running pod, if its node has devices.
func (d *draft) requestAccelerator(pod *corev1.Pod) {
	amount := d.amount("1", "2")
	if pod.Spec.NodeName != "" && named(d.Slices, pod.Spec.NodeName) != nil {
		claim := d.deviceClaim(pod)
		if !d.allocate(claim, pod) {
			return
		}
		claim.GenerateName, claim.OwnerReferences = pod.Name+"-", ownedBy(pod)
		d.DeviceClaims = append(d.DeviceClaims, claim)
		pod.Status.ExtendedResourceClaimStatus = &corev1.PodExtendedResourceClaimStatus{ResourceClaimName: claim.Name}
	}
	pod.Spec.Containers = []corev1.Container{*pod.Spec.Containers[0].DeepCopy()}
	r := &pod.Spec.Containers[0].Resources
	r.Requests, r.Limits = corev1.ResourceList{accelerator: amount}, corev1.ResourceList{accelerator: amount}
}

func (d *draft) deviceClaim(pod *corev1.Pod) *resourcev1.ResourceClaim {
	name := pod.Name + "-gpu"
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name, UID: types.UID(name)}}
	exact := &resourcev1.ExactDeviceRequest{DeviceClassName: pick(d.dice, "any", "any", "fast"), Count: pick[int64](d.dice, 1, 1, 2)}
	request := resourcev1.DeviceRequest{Name: "main", Exactly: exact}
	switch n := d.IntN(100); {
	case n < 10:
		exact.AllocationMode, exact.Count = resourcev1.DeviceAllocationModeAll, 0
	case n < 20:
		exact.Selectors = modelIs("slow")
	case n < 35:
		exact.Tolerations = []resourcev1.DeviceToleration{{Key: "hot", Operator: resourcev1.DeviceTolerationOpExists}}
	case n < 45:
		request.Exactly, request.FirstAvailable = nil, []resourcev1.DeviceSubRequest{{Name: "best", DeviceClassName: "fast"}, {Name: "else", DeviceClassName: "any", Count: 2}}
	case n < 55:
		claim.Spec.Devices.Constraints = []resourcev1.DeviceConstraint{{MatchAttribute: new(resourcev1.FullyQualifiedName(deviceDriver + "/model"))}}
	case n < 57:
		exact.DeviceClassName = "missing"
	case n < 70:
		exact.Count, exact.Capacity = 1, &resourcev1.CapacityRequirements{Requests: map[resourcev1.QualifiedName]resource.Quantity{"memory": d.amount("1Gi", "2Gi")}}
	case n < 74:
		exact.AdminAccess = new(true)
	}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{request}
	return defaulted(claim)
}

// allocate gives a running pod's claim the next device of its node, if one is left.
func (d *draft) allocate(claim *resourcev1.ResourceClaim, pod *corev1.Pod) bool {
	node := pod.Spec.NodeName
	taken := 0
	for _, other := range d.DeviceClaims {
		if other.Status.Allocation != nil && other.Status.Allocation.Devices.Results[0].Pool == node {
			taken++
		}
	}
	slice := named(d.Slices, node)
	if slice == nil || taken == len(slice.Spec.Devices) {
		return false
	}
	claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}}
	claim.Status.Allocation = &resourcev1.AllocationResult{
		Devices: resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{
			{Request: "main", Driver: deviceDriver, Pool: node, Device: slice.Spec.Devices[taken].Name},
		}},
		NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}}},
	}
	return true
}
