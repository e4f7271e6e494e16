package snapshot

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// admission plays the part of the API server and the controllers for manifests.
type admission struct {
	*Snapshot
	// activePods has each namespace's pods that are neither finished nor terminating.
	activePods map[string][]*corev1.Pod
	priorities map[string]priority
	made       int
}

// priority is what a priority class gives its pods.
type priority struct {
	value  int32
	policy *corev1.PreemptionPolicy
}

// Admit makes the manifests that were read take effect, and makes up for what kubectl was not asked for.
func (s *Snapshot) Admit() error {
	a := admission{Snapshot: s, activePods: map[string][]*corev1.Pod{}, priorities: map[string]priority{}}
	for _, pod := range All[*corev1.Pod](s) {
		if pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			a.activePods[pod.Namespace] = append(a.activePods[pod.Namespace], pod)
		}
		if pod.Spec.Priority != nil && pod.Spec.PriorityClassName != "" {
			a.priorities[pod.Spec.PriorityClassName] = priority{*pod.Spec.Priority, pod.Spec.PreemptionPolicy}
		}
	}
	var classes []*schedulingv1.PriorityClass
	for _, o := range All[*optional.Object](s) {
		if apiOf(o) == optional.PriorityClasses {
			classes = append(classes, view.NewPriorityClass(o))
		}
	}
	for name, class := range view.PriorityClassesByName(classes) {
		a.priorities[name] = priority{class.Value, class.PreemptionPolicy}
	}
	if s.Time.IsZero() {
		s.noteMissingKinds()
	}
	manifests := slices.DeleteFunc(slices.Clone(s.Objects), func(o Object) bool { return !s.manifests[o] })
	for _, step := range []func(Object) error{a.admit, a.computePDBStatus} {
		for _, o := range manifests {
			if err := step(o); err != nil {
				return fmt.Errorf("%s %s: %w", kindOf(o), o.GetName(), err)
			}
		}
	}
	clear(s.manifests)
	return nil
}

func (a *admission) admit(object Object) error {
	switch o := object.(type) {
	case *corev1.Pod:
		a.admitPod(o)
	case *appsv1.DaemonSet:
		a.resolvePriority(&o.Spec.Template.Spec)
	}
	if w, is := workloadOf(object); is {
		return a.makePods(object, w)
	}
	return nil
}

// admitPod leaves a new pod as the scheduler would if it found no room. The planners look for room first.
func (a *admission) admitPod(pod *corev1.Pod) {
	simulator.ApplyPodDefaults(pod)
	a.resolvePriority(&pod.Spec)
	if pod.Spec.NodeName == "" && len(pod.Status.Conditions) == 0 {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	}
}

func (a *admission) resolvePriority(spec *corev1.PodSpec) {
	if spec.Priority != nil {
		return
	}
	class, known := a.priorities[spec.PriorityClassName]
	if !known && spec.PriorityClassName != "" {
		a.notef("priority class %s counts as 0, because neither it nor a pod that has it is in the input", spec.PriorityClassName)
		a.priorities[spec.PriorityClassName] = priority{}
	}
	spec.Priority, spec.PreemptionPolicy = &class.value, cmp.Or(class.policy, spec.PreemptionPolicy)
}

func (a *admission) selected(namespace string, by *metav1.LabelSelector) (count int, err error) {
	selector, err := metav1.LabelSelectorAsSelector(by)
	if err != nil {
		return 0, err
	}
	for _, pod := range a.activePods[namespace] {
		if selector.Matches(labels.Set(pod.Labels)) {
			count++
		}
	}
	return count, nil
}

// computePDBStatus takes every pod to be healthy. A PDB that comes with a status keeps it, unless it is meant to be added.
func (a *admission) computePDBStatus(object Object) error {
	pdb, is := object.(*policyv1.PodDisruptionBudget)
	if !is || pdb.ResourceVersion == "" && pdb.Status.ExpectedPods+pdb.Status.DisruptionsAllowed > 0 {
		return nil
	}
	pods, err := a.selected(pdb.Namespace, pdb.Spec.Selector)
	allowed := pods
	if most := pdb.Spec.MaxUnavailable; err == nil && most != nil {
		allowed, err = intstr.GetScaledValueFromIntOrPercent(most, pods, true)
	} else if least := pdb.Spec.MinAvailable; err == nil && least != nil {
		var needed int
		needed, err = intstr.GetScaledValueFromIntOrPercent(least, pods, true)
		allowed -= needed
	}
	pdb.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: pdb.Generation, DisruptionsAllowed: int32(max(0, allowed)),
		ExpectedPods: int32(pods), CurrentHealthy: int32(pods), DesiredHealthy: int32(max(0, pods-allowed)),
	}
	return err
}
