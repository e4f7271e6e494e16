package buffers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
)

// source is what a buffer refers to: a pod, and for a workload how many of it there are.
type source struct {
	pod      corev1.PodSpec
	replicas int64
	// template is nil unless the pod is from a PodTemplate.
	template *metav1.ObjectMeta
}

// workloads are the kinds with a known template, which serves even while they have no pods.
var workloads = map[schema.GroupKind]schema.GroupVersionResource{
	{Group: "apps", Kind: "Deployment"}:            appsv1.SchemeGroupVersion.WithResource("deployments"),
	{Group: "apps", Kind: "ReplicaSet"}:            appsv1.SchemeGroupVersion.WithResource("replicasets"),
	{Group: "apps", Kind: "StatefulSet"}:           appsv1.SchemeGroupVersion.WithResource("statefulsets"),
	{Group: "batch", Kind: "Job"}:                  batchv1.SchemeGroupVersion.WithResource("jobs"),
	{Kind: "ReplicationController"}:                corev1.SchemeGroupVersion.WithResource("replicationcontrollers"),
	{Group: "core", Kind: "ReplicationController"}: corev1.SchemeGroupVersion.WithResource("replicationcontrollers"),
}

func (a api) source(ctx context.Context, namespace string, s *spec) (source, error) {
	if (s.PodTemplateRef == nil) == (s.ScalableRef == nil) {
		return source{}, errors.New("give exactly one of podTemplateRef and scalableRef")
	}
	if ref := s.PodTemplateRef; ref != nil {
		var template corev1.PodTemplate
		if err := a.get(ctx, corev1.SchemeGroupVersion.WithResource("podtemplates"), namespace, ref.Name, &template); err != nil {
			return source{}, fmt.Errorf("podTemplateRef: %w", err)
		}
		return source{pod: template.Template.Spec, template: &template.ObjectMeta}, nil
	}
	kind := schema.GroupKind{Group: s.ScalableRef.APIGroup, Kind: s.ScalableRef.Kind}
	read := a.scalable
	if _, known := workloads[kind]; known {
		read = a.workload
	}
	found, err := read(ctx, kind, namespace, s.ScalableRef.Name)
	if err != nil {
		return source{}, fmt.Errorf("scalableRef %s: %w", kind, err)
	}
	return found, nil
}

func (a api) workload(ctx context.Context, kind schema.GroupKind, namespace, name string) (source, error) {
	var workload struct {
		Spec struct {
			Replicas, Parallelism *int64
			Template              corev1.PodTemplateSpec
		}
	}
	err := a.get(ctx, workloads[kind], namespace, name, &workload)
	replicas := ptr.Deref(cmp.Or(workload.Spec.Replicas, workload.Spec.Parallelism), 1)
	return source{pod: workload.Spec.Template.Spec, replicas: replicas}, err
}

// scalable reads any kind with a scale subresource, and copies one of its pods.
func (a api) scalable(ctx context.Context, kind schema.GroupKind, namespace, name string) (source, error) {
	if len(validation.IsDNS1123Subdomain(kind.Group)) > 0 {
		return source{}, fmt.Errorf("apiGroup is %q, but should be a group without a version, such as apps", kind.Group)
	}
	resource, err := a.resourceFor(ctx, kind)
	if err != nil {
		return source{}, err
	}
	var scale autoscalingv1.Scale
	if err := a.get(ctx, resource, namespace, name, &scale, "scale"); err != nil {
		return source{}, err
	}
	if scale.Status.Selector == "" {
		return source{}, errors.New("its scale subresource has no selector")
	}
	pods, err := a.objects.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace).
		List(ctx, metav1.ListOptions{LabelSelector: scale.Status.Selector, Limit: 1})
	if err != nil {
		return source{}, markOutage(err)
	}
	if len(pods.Items) == 0 {
		return source{}, errors.New("it has no pod to copy")
	}
	found := source{replicas: int64(scale.Spec.Replicas)}
	err = optional.Decode(pods.Items[0].Object["spec"], &found.pod)
	return found, err
}

// preemptionPolicy returns the policy that admission would copy from a template's priority class.
// A class that is missing, or that we may not read, is no reason to give up the room.
func (a api) preemptionPolicy(ctx context.Context, pod *corev1.PodSpec) (*corev1.PreemptionPolicy, error) {
	if pod.PreemptionPolicy != nil || pod.PriorityClassName == "" {
		return pod.PreemptionPolicy, nil
	}
	var class schedulingv1.PriorityClass
	err := a.get(ctx, schedulingv1.SchemeGroupVersion.WithResource("priorityclasses"), "", pod.PriorityClassName, &class)
	if isOutage(err) {
		return nil, fmt.Errorf("priorityClassName: %w", err)
	}
	return class.PreemptionPolicy, nil
}
