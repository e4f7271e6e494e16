package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// maxMadePods is as many as Kubernetes supports in one cluster.
const maxMadePods = 150_000

// workload is what the kinds that make pods have in common.
type workload struct {
	replicas *int32
	selector *metav1.LabelSelector
	template *corev1.PodTemplateSpec
	// claims says whether each pod gets volume claims of its own.
	claims bool
}

func workloadOf(object Object) (workload, bool) {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return workload{replicas: o.Spec.Replicas, selector: o.Spec.Selector, template: &o.Spec.Template}, true
	case *appsv1.ReplicaSet:
		return workload{replicas: o.Spec.Replicas, selector: o.Spec.Selector, template: &o.Spec.Template}, true
	case *appsv1.StatefulSet:
		return workload{o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template, len(o.Spec.VolumeClaimTemplates) > 0}, true
	case *corev1.ReplicationController:
		template := cmp.Or(o.Spec.Template, &corev1.PodTemplateSpec{})
		selector := metav1.SetAsLabelSelector(labels.Merge(template.Labels, o.Spec.Selector))
		return workload{replicas: o.Spec.Replicas, selector: selector, template: template}, true
	case *batchv1.Job:
		pods := ptr.Deref(o.Spec.Parallelism, 1)
		pods = min(pods, ptr.Deref(o.Spec.Completions, pods))
		if ptr.Deref(o.Spec.Suspend, false) {
			pods = 0
		}
		selector := metav1.SetAsLabelSelector(labels.Set{batchv1.JobNameLabel: o.Name})
		return workload{replicas: &pods, selector: selector, template: &o.Spec.Template}, true
	}
	return workload{}, false
}

// makePods adds the pods that a workload lacks. Those that it has stay as they are.
func (a *admission) makePods(owner Object, w workload) error {
	name, wanted := kindOf(owner)+" "+owner.GetName(), int(ptr.Deref(w.replicas, 1))
	has, err := a.selected(owner.GetNamespace(), w.selector)
	a.made += max(0, wanted-has)
	switch {
	case err != nil:
		return err
	case wanted < 0:
		return errors.New("its replicas cannot be negative")
	case a.made > maxMadePods:
		return fmt.Errorf("the manifests would add more than the limit of %d pods", maxMadePods)
	case has >= wanted && has > 0:
		a.notef("%s keeps its %d pods as they are: manifests only add pods", name, has)
	case has < wanted && len(w.template.Spec.Containers) == 0:
		return errors.New("its pod template has no containers")
	}
	controller := owner
	if _, is := owner.(*appsv1.Deployment); is && has < wanted {
		controller = a.makeReplicaSet(owner, wanted)
	}
	model := corev1.Pod{ObjectMeta: w.template.ObjectMeta, Spec: w.template.Spec}
	model.Namespace = owner.GetNamespace()
	model.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(controller, controller.GetObjectKind().GroupVersionKind())}
	model.Spec.Volumes = slices.DeleteFunc(model.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
	if has < wanted && (w.claims || len(model.Spec.Volumes) < len(w.template.Spec.Volumes)) {
		a.notef("the new pods of %s are planned without the volumes of their claim templates", name)
	}
	a.admitPod(&model)
	for i := has; i < wanted; i++ {
		pod := new(model)
		pod.Name = fmt.Sprintf("%s-new-%d", owner.GetName(), i-has+1)
		for a.has(pod) {
			pod.Name += "x"
		}
		a.put(pod)
		a.activePods[pod.Namespace] = append(a.activePods[pod.Namespace], pod)
	}
	return nil
}

// makeReplicaSet gives a Deployment's new pods the controller that the rules for evictions look for.
func (a *admission) makeReplicaSet(deployment Object, replicas int) Object {
	set := &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(replicas))}}
	set.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))
	set.Namespace, set.Name = deployment.GetNamespace(), deployment.GetName()+"-new"
	for a.has(set) {
		set.Name += "x"
	}
	a.put(set)
	return set
}
