package simulator

import (
	"cmp"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// Pod is what the autoscaler keeps of a pod. It comes from an Interner, and is
// never changed; a copy with another name or node is fine.
type Pod struct {
	UID types.UID
	// Node is empty while the pod is pending.
	Name, Node string
	Created    time.Time
	// DeletionTime is the deletion timestamp, and zero unless the pod is terminating.
	DeletionTime time.Time
	// Unschedulable means that the scheduler tried, and found no node.
	Unschedulable bool
	// Health is known only of a bound pod.
	Health Health
	// Revision is the low bits of an unschedulable pod's resourceVersion. The scheduler wrote to the pod when it first
	// found no node, so this orders its queue more finely than Created does. A change of it alone is no change to the pod.
	Revision uint32
	// NominatedNode is the node on which the scheduler is making room for a pending pod.
	NominatedNode string

	Shape  *Shape
	Labels *LabelSet
	Traits *Traits
}

// Health is how far a bound pod has come, which decides whether a PodDisruptionBudget protects it.
type Health uint8

// A pod without a Ready condition counts as Healthy: kubelets always report one, but snapshots may leave it out.
const (
	Healthy Health = iota
	// NotStarted is the phase Pending.
	NotStarted
	Unready
)

func healthOf(status *corev1.PodStatus) Health {
	if status.Phase == corev1.PodPending {
		return NotStarted
	}
	for i := range status.Conditions {
		if c := &status.Conditions[i]; c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue {
			return Unready
		}
	}
	return Healthy
}

// Pod converts a pod. It returns nil for a finished one, which consumes nothing.
func (in *Interner) Pod(pod *corev1.Pod) *Pod { return in.pod(pod, false) }

// ExpendablePod is Pod for one that the scheduler preempts for any pod that matters. Its
// requests become Shape.Preemptible, and it is never Unschedulable or Nominated.
func (in *Interner) ExpendablePod(pod *corev1.Pod) *Pod { return in.pod(pod, true) }

// keyBuffer holds nearly any interning key of a pod.
type keyBuffer [1024]byte

var keyBuffers = sync.Pool{New: func() any { return &keyBuffer{} }}

func (in *Interner) pod(pod *corev1.Pod, expendable bool) *Pod {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	buffer := keyBuffers.Get().(*keyBuffer)
	defer keyBuffers.Put(buffer)
	scratch := intern.Key(buffer[:0])
	p := &Pod{UID: pod.UID, Name: pod.Name, Node: pod.Spec.NodeName, Created: pod.CreationTimestamp.Time}
	p.Labels = in.labelSet(scratch, pod)
	p.Traits = in.traitsOf(scratch, pod)
	p.Shape = in.shape(scratch, pod, p.Traits.Owner.Kind == daemonSetKind, expendable)
	if pod.DeletionTimestamp != nil {
		p.DeletionTime = pod.DeletionTimestamp.Time
	}
	if p.Node != "" {
		p.Health = healthOf(&pod.Status)
	} else if !expendable {
		p.Unschedulable = unschedulable(pod)
		revision, _ := strconv.ParseUint(pod.ResourceVersion, 10, 64) // A manifest has none.
		p.Revision = uint32(revision)
		p.NominatedNode = pod.Status.NominatedNodeName
	}
	return p
}

func unschedulable(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled {
			return c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable &&
				len(pod.Spec.SchedulingGates) == 0
		}
	}
	return false
}

// Namespace returns the pod's namespace.
func (p *Pod) Namespace() string { return p.Shape.Namespace }

// Terminating says whether the pod is being deleted.
func (p *Pod) Terminating() bool { return !p.DeletionTime.IsZero() }

// Equal says whether two pods from one Interner are the same. Either may be nil.
func (p *Pod) Equal(other *Pod) bool {
	if p == nil || other == nil {
		return p == other
	}
	return p.Health == other.Health && p.equalButForHealth(other)
}

func (p *Pod) equalButForHealth(other *Pod) bool {
	return p.UID == other.UID && p.Name == other.Name && p.Node == other.Node &&
		p.Created.Equal(other.Created) && p.DeletionTime.Equal(other.DeletionTime) &&
		p.Unschedulable == other.Unschedulable && p.NominatedNode == other.NominatedNode &&
		p.Shape == other.Shape && p.Labels == other.Labels && p.Traits == other.Traits
}

func byName(a, b *Pod) int {
	if order := cmp.Compare(a.Shape.Namespace, b.Shape.Namespace); order != 0 {
		return order
	}
	return cmp.Compare(a.Name, b.Name)
}

// Interner converts pods and objects, and interns the parts that they have in common: each part is encoded as a key,
// and equal keys get one shared value. So equal parts of live pods from one Interner are the same pointer, and memory
// grows with the number of workloads more than with that of pods. A part is forgotten when its last pod is.
//
// The zero value is ready, and safe for concurrent use.
type Interner struct {
	shapes intern.Table[Shape]
	labels intern.Table[LabelSet]
	traits intern.Table[Traits]

	volumeTopologies intern.Table[volumeTopology]
	requests         intern.Table[deviceRequests]
}

// NewInterner returns an empty Interner.
func NewInterner() *Interner { return &Interner{} }
