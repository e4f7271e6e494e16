package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/simulator"
)

// MaxRequestPods and maxPodSets bound a ProvisioningRequest. The second is also the limit of its CustomResourceDefinition.
const MaxRequestPods, maxPodSets = 20_000, 32

// Requests has the ProvisioningRequests and the PodTemplates. Each list is sorted by name.
type Requests struct {
	All       []*Request
	Templates []*PodTemplate
}

// Request is a ProvisioningRequest of any class.
type Request struct {
	Object *optional.Object
	// Name is namespace/name.
	Name     string
	UID      types.UID
	Created  time.Time
	Deleting bool

	Class      string
	Parameters map[string]string
	PodSets    []RequestedPods
	// Invalid says what is wrong with the spec, if anything. Then there are no PodSets.
	Invalid    string
	Conditions []metav1.Condition
}

// RequestedPods is a number of pods of one template, which is named namespace/name.
type RequestedPods struct {
	Template string
	Count    int
}

// NewRequest reads a ProvisioningRequest.
func NewRequest(object *optional.Object) *Request {
	r := &Request{
		Object: object, Name: qualifiedName(object), UID: object.GetUID(),
		Created: object.GetCreationTimestamp().Time, Deleting: object.GetDeletionTimestamp() != nil,
	}
	var status struct{ Conditions []metav1.Condition }
	_ = optional.Decode(object.Object["status"], &status) // A malformed status is written anew.
	r.Conditions = status.Conditions
	if err := r.readSpec(); err != nil {
		r.PodSets, r.Invalid = nil, err.Error()
	}
	return r
}

func (r *Request) readSpec() error {
	var spec struct {
		ProvisioningClassName string
		// A manifest may have noRetry: true without quotes.
		Parameters map[string]any
		PodSets    []struct {
			PodTemplateRef struct{ Name string }
			Count          int64
		}
	}
	err := optional.Decode(r.Object.Object["spec"], &spec) // It reads the other fields even if one is malformed.
	r.Class, r.Parameters = spec.ProvisioningClassName, map[string]string{}
	for name, value := range spec.Parameters {
		r.Parameters[name] = fmt.Sprint(value)
	}
	if err != nil {
		return fmt.Errorf("its spec is malformed: %w", err)
	}
	if len(spec.PodSets) == 0 || len(spec.PodSets) > maxPodSets {
		return fmt.Errorf("spec.podSets has %d entries, and must have 1 to %d", len(spec.PodSets), maxPodSets)
	}
	var pods int64
	for i, set := range spec.PodSets {
		switch {
		case set.PodTemplateRef.Name == "":
			return fmt.Errorf("spec.podSets[%d].podTemplateRef.name is missing", i)
		case set.Count < 1:
			return fmt.Errorf("spec.podSets[%d].count is %d, and must be at least 1", i, set.Count)
		case set.Count > MaxRequestPods-pods:
			return fmt.Errorf("it asks for more than %d pods, which is the limit for one request", MaxRequestPods)
		}
		pods += set.Count
		r.PodSets = append(r.PodSets, RequestedPods{r.Object.GetNamespace() + "/" + set.PodTemplateRef.Name, int(set.Count)})
	}
	return nil
}

// PodTemplate is the pod that one describes.
type PodTemplate struct {
	// Name is namespace/name.
	Name string
	// Pod is nil if Invalid says why there is none.
	Pod     *simulator.Pod
	Invalid string
	// written is what Pod was made of.
	written *corev1.Pod
}

// NewPodTemplate reads a PodTemplate.
func NewPodTemplate(object *optional.Object, interner *simulator.Interner) *PodTemplate {
	t := &PodTemplate{Name: qualifiedName(object)}
	pod, err := podOfTemplate(object)
	if err != nil {
		t.Invalid = err.Error()
		return t
	}
	t.Pod, t.written = interner.Pod(pod), pod
	return t
}

func podOfTemplate(object *optional.Object) (*corev1.Pod, error) {
	var template corev1.PodTemplateSpec
	if err := optional.Decode(object.Object["template"], &template); err != nil {
		return nil, fmt.Errorf("it is malformed: %w", err)
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), Labels: template.Labels},
		Spec:       template.Spec,
	}
	fromTemplate := func(claim corev1.PodResourceClaim) bool { return claim.ResourceClaimTemplateName != nil }
	switch {
	case len(pod.Spec.Containers) == 0:
		return nil, errors.New("it has no containers")
	case pod.Spec.NodeName != "":
		return nil, errors.New("it has spec.nodeName, so its pods would not be scheduled")
	case slices.ContainsFunc(pod.Spec.ResourceClaims, fromTemplate):
		return nil, errors.New("it uses a ResourceClaimTemplate, which is not simulated for pods that do not exist yet")
	}
	// The claim of an ephemeral volume is made with its pod, and the request itself is the gang.
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
	pod.Spec.SchedulingGroup = nil
	simulator.ApplyPodDefaults(pod)
	return pod, nil
}

// Template returns the one of a name, or nil.
func (r Requests) Template(name string) *PodTemplate {
	i, found := slices.BinarySearchFunc(r.Templates, name, func(t *PodTemplate, name string) int { return cmp.Compare(t.Name, name) })
	if !found {
		return nil
	}
	return r.Templates[i]
}

func qualifiedName(object metav1.Object) string {
	return object.GetNamespace() + "/" + object.GetName()
}
