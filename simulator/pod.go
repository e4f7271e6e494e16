package simulator

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Pod is what the autoscaler keeps of a pod. It comes from an Interner, and is
// never changed; a copy with another name or node is fine.
type Pod struct {
	UID types.UID
	// Node is empty while the pod is pending.
	Name, Node string
	Created    time.Time
	// Deadline is the deletion timestamp, and zero unless the pod is terminating.
	Deadline time.Time
	// Unschedulable means that the scheduler tried, and found no node.
	Unschedulable bool
	// Nominated is the node on which the scheduler is making room for a pending pod.
	Nominated string

	Shape  *Shape
	Labels *LabelSet
	Traits *Traits
}

// Pod converts a pod. It returns nil for a finished one, which consumes nothing.
func (in *Interner) Pod(pod *corev1.Pod) *Pod {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	scratch := make(key, 0, 512)
	p := &Pod{UID: pod.UID, Name: pod.Name, Node: pod.Spec.NodeName, Created: pod.CreationTimestamp.Time}
	p.Labels = in.labelSet(scratch, pod)
	p.Traits = in.traitsOf(scratch, pod)
	p.Shape = in.shape(scratch, pod, p.Traits.Owner.Kind == daemonSetKind)
	if pod.DeletionTimestamp != nil {
		p.Deadline = pod.DeletionTimestamp.Time
	}
	if p.Node == "" {
		p.Unschedulable, p.Nominated = unschedulable(pod), pod.Status.NominatedNodeName
	}
	return p
}

func unschedulable(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled {
			return c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable && len(pod.Spec.SchedulingGates) == 0
		}
	}
	return false
}

// Namespace returns the pod's namespace.
func (p *Pod) Namespace() string { return p.Shape.Namespace }

// Terminating says whether the pod is being deleted.
func (p *Pod) Terminating() bool { return !p.Deadline.IsZero() }

// Equal says whether two pods from one Interner are the same. Either may be nil.
func (p *Pod) Equal(other *Pod) bool {
	if p == nil || other == nil {
		return p == other
	}
	return p.UID == other.UID && p.Name == other.Name && p.Node == other.Node &&
		p.Created.Equal(other.Created) && p.Deadline.Equal(other.Deadline) &&
		p.Unschedulable == other.Unschedulable && p.Nominated == other.Nominated &&
		p.Shape == other.Shape && p.Labels == other.Labels && p.Traits == other.Traits
}

func byName(a, b *Pod) int {
	if order := cmp.Compare(a.Shape.Namespace, b.Shape.Namespace); order != 0 {
		return order
	}
	return cmp.Compare(a.Name, b.Name)
}
