package simulator

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/randfill"
)

func TestTheStatusIsSkippedOnlyWhereItChangesNothing(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.5).NumElements(1, 2).Funcs(
		func(list *corev1.ResourceList, c randfill.Continue) {
			if cores := c.Int63n(3); cores > 0 {
				*list = corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(cores, resource.DecimalSI)}
			}
		},
		func(name *string, c randfill.Continue) { *name = []string{"a", "b"}[c.Intn(2)] },
		func(container *corev1.Container, c randfill.Continue) {
			c.Fill(&container.Name)
			c.Fill(&container.Resources)
			if c.Bool() {
				container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
		},
		func(status *corev1.ContainerStatus, c randfill.Continue) {
			c.Fill(&status.Name)
			c.Fill(&status.Resources)
			c.Fill(&status.AllocatedResources)
		},
		func(condition *corev1.PodCondition, _ randfill.Continue) {
			*condition = corev1.PodCondition{Type: corev1.PodResizePending, Reason: corev1.PodReasonInfeasible}
		},
	)
	skipped := 0
	for range 3000 {
		var pod corev1.Pod
		filler.Fill(&pod.Spec.Containers)
		filler.Fill(&pod.Spec.InitContainers)
		filler.Fill(&pod.Spec.Resources)
		filler.Fill(&pod.Status.ContainerStatuses)
		filler.Fill(&pod.Status.InitContainerStatuses)
		filler.Fill(&pod.Status.Conditions)
		filler.Fill(&pod.Status.Resources)
		filler.Fill(&pod.Status.AllocatedResources)
		if mayBeResizing(&pod) {
			continue
		}
		skipped++
		if with, without := NewResources(podRequests(&pod, true)), NewResources(podRequests(&pod, false)); !with.Equal(without) {
			t.Fatalf("got %v with the status and %v without it, for %v", with, without, &pod)
		}
	}
	if skipped < 300 {
		t.Errorf("the status was skipped for only %d pods", skipped)
	}
}
