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

func TestRequestsAreThoseThatKubernetesFinds(t *testing.T) {
	amounts := []string{"0", "1", "1500m", "1.1Gi", "100u"}
	filler := randfill.NewWithSeed(1).NilChance(0.7).NumElements(1, 3).Funcs(
		func(list *corev1.ResourceList, c randfill.Continue) {
			*list = corev1.ResourceList{}
			for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, "example.com/gpu"}[c.Intn(3):] {
				(*list)[name] = resource.MustParse(amounts[c.Intn(len(amounts))])
			}
		},
		func(container *corev1.Container, c randfill.Continue) { c.Fill(&container.Resources) },
	)
	for i := range 1000 {
		pod := corev1.Pod{Spec: corev1.PodSpec{Containers: make([]corev1.Container, 1+i%3)}}
		for n := range pod.Spec.Containers {
			filler.Fill(&pod.Spec.Containers[n])
		}
		filler.Fill(&pod.Spec.InitContainers)
		filler.Fill(&pod.Spec.Resources)
		if i%5 == 0 {
			filler.Fill(&pod.Spec.Overhead)
		}
		want := NewResources(podRequests(pod.DeepCopy(), false))
		want.Pods = 1
		if got := requests(&pod); !got.Equal(want) {
			t.Fatalf("got %v, want %v, for %v", got, want, &pod)
		}
	}
}
