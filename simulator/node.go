package simulator

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ReplaceAnnotation asks for a node to be replaced.
const ReplaceAnnotation = "shardscaler.dev/replace"

// Node is what the autoscaler keeps of a node. It is never changed.
type Node struct {
	Name, ProviderID string
	UID              types.UID
	Created          time.Time
	Labels           map[string]string
	// Annotations holds those whose key contains cluster-autoscaler.kubernetes.io/, DoNotDisruptAnnotation and ReplaceAnnotation.
	Annotations        map[string]string
	Taints             []corev1.Taint
	Cordoned, Deleting bool
	// Ready means that the Ready condition holds and NetworkUnavailable does not.
	Ready bool
	// ReadySince is when the Ready condition last changed, either way.
	ReadySince            time.Time
	Capacity, Allocatable Resources
	// Features are those that the kubelet declares.
	Features []string
	// Unreadable marks a stand-in for a node that could not be converted. Only its identity is known.
	Unreadable bool
}

// NodeTemplate describes the nodes that a group would add.
type NodeTemplate struct {
	Node *Node
	// Static is what static pods, and the per-node pods of custom controllers, take on each node.
	Static Resources
	// Daemons are the DaemonSet pods of the group's sample, and Elsewhere those seen on or for other nodes.
	Daemons, Elsewhere Daemons
	// Preemptor, if set, is the priority of a pod for which the node is tried. It leaves out the
	// DaemonSet pods that such a pod would preempt, and those that lost their room to other pods.
	Preemptor *int32
	// Sample names the node whose CSI drivers, attach limits and devices each new one
	// will have. Without one, it has every driver, and only these devices and limits.
	Sample       string
	Devices      []resourcev1.ResourceSliceSpec
	AttachLimits map[string]int
}

// NodeNamePlaceholder is the value of a template's label that stands for the name of each node made from it. No real label can have it.
const NodeNamePlaceholder = "(name)"

// NewNode converts a node. The result shares its labels and taints.
func NewNode(node *corev1.Node) *Node {
	n := &Node{
		Name:        node.Name,
		ProviderID:  node.Spec.ProviderID,
		UID:         node.UID,
		Created:     node.CreationTimestamp.Time,
		Labels:      node.Labels,
		Taints:      node.Spec.Taints,
		Cordoned:    node.Spec.Unschedulable,
		Deleting:    node.DeletionTimestamp != nil,
		Capacity:    NewResources(node.Status.Capacity),
		Allocatable: NewResources(node.Status.Allocatable),
		Features:    node.Status.DeclaredFeatures,
	}
	for name, value := range node.Annotations {
		if strings.Contains(name, annotationPrefix) || name == DoNotDisruptAnnotation || name == ReplaceAnnotation {
			if n.Annotations == nil {
				n.Annotations = map[string]string{}
			}
			n.Annotations[name] = value
		}
	}
	n.Ready, n.ReadySince = readiness(node.Status.Conditions)
	return n
}

func readiness(conditions []corev1.NodeCondition) (ready bool, since time.Time) {
	offline := false
	for _, c := range conditions {
		if c.Type == corev1.NodeReady {
			ready, since = c.Status == corev1.ConditionTrue, c.LastTransitionTime.Time
		}
		offline = offline || c.Type == corev1.NodeNetworkUnavailable && c.Status == corev1.ConditionTrue
	}
	return ready && !offline, since
}

// Equal says whether two nodes are the same. Either may be nil.
func (n *Node) Equal(other *Node) bool {
	if n == nil || other == nil {
		return n == other
	}
	return n.Name == other.Name && n.ProviderID == other.ProviderID && n.UID == other.UID && n.Created.Equal(other.Created) &&
		n.Cordoned == other.Cordoned && n.Deleting == other.Deleting && n.Unreadable == other.Unreadable &&
		n.Ready == other.Ready && n.ReadySince.Equal(other.ReadySince) &&
		n.Capacity.Equal(other.Capacity) && n.Allocatable.Equal(other.Allocatable) &&
		maps.Equal(n.Labels, other.Labels) && maps.Equal(n.Annotations, other.Annotations) &&
		slices.EqualFunc(n.Taints, other.Taints, sameTaint) && slices.Equal(n.Features, other.Features)
}

func sameTaint(a, b corev1.Taint) bool {
	return a.Key == b.Key && a.Value == b.Value && a.Effect == b.Effect && a.TimeAdded.Equal(b.TimeAdded)
}
