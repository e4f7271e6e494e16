package simulator

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/resource"
)

func requests(pod *corev1.Pod) Resources {
	var r Resources
	if withStatus := pod.Spec.NodeName != "" && mayBeResizing(pod); withStatus || !onlyContainersRequest(pod) {
		r = NewResources(podRequests(pod, withStatus))
	} else {
		r = containerRequests(pod)
	}
	r.Pods = 1
	return r
}

func onlyContainersRequest(pod *corev1.Pod) bool {
	return pod.Spec.Resources == nil && len(pod.Spec.InitContainers)+len(pod.Spec.Overhead)+len(pod.Status.NodeAllocatableResourceClaimStatuses) == 0
}

// containerRequests adds up on the stack. The maps of podRequests would be a quarter of all that a replica allocates to start.
func containerRequests(pod *corev1.Pod) Resources {
	total := corev1.ResourceList{}
	for i := range pod.Spec.Containers {
		for name, quantity := range pod.Spec.Containers[i].Resources.Requests {
			sum := total[name]
			sum.Add(quantity)
			total[name] = sum
		}
	}
	return NewResources(total)
}

func podRequests(pod *corev1.Pod, withStatus bool) corev1.ResourceList {
	return resource.PodRequests(pod, resource.PodResourcesOptions{
		UseStatusResources: withStatus,
		InPlacePodLevelResourcesVerticalScalingEnabled: withStatus,
		UseDRANodeAllocatableResourceClaimStatus:       true,
	})
}

// mayBeResizing is false if the status only repeats the spec's requests. To count the status takes three times as long.
func mayBeResizing(pod *corev1.Pod) bool {
	status := &pod.Status
	if status.Resources != nil || resource.IsPodResizeInfeasible(pod) {
		return true
	}
	differs := func(c corev1.Container) bool {
		return reportsOtherRequests(status.ContainerStatuses, &c) || reportsOtherRequests(status.InitContainerStatuses, &c)
	}
	return slices.ContainsFunc(pod.Spec.Containers, differs) || slices.ContainsFunc(pod.Spec.InitContainers, differs)
}

func reportsOtherRequests(statuses []corev1.ContainerStatus, c *corev1.Container) bool {
	differs := func(reported corev1.ResourceList) bool {
		return reported != nil && !maps.EqualFunc(reported, c.Resources.Requests, apiresource.Quantity.Equal)
	}
	for i := range statuses {
		if s := &statuses[i]; s.Name == c.Name && (differs(s.AllocatedResources) || s.Resources != nil && differs(s.Resources.Requests)) {
			return true
		}
	}
	return false
}
