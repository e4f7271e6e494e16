package buffers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/simulator"
)

const activeCapacity = "buffer.x-k8s.io/active-capacity"

var errOtherStrategy = errors.New("is not supported: use " + activeCapacity)

// spec is the spec of a CapacityBuffer.
type spec struct {
	ProvisioningStrategy string
	PodTemplateRef       *struct{ Name string }
	ScalableRef          *struct{ APIGroup, Kind, Name string }
	Replicas, Percentage *int32
	Limits               map[corev1.ResourceName]json.RawMessage
}

// Buffer is what one poll made of a CapacityBuffer.
type Buffer struct {
	object *unstructured.Unstructured
	// err says why it has no rule. The other fields then mean nothing.
	err  error
	rule headroom.Rule
	// template is the PodTemplate that it refers to, if any.
	template *metav1.ObjectMeta
	// wanted is its count before the ResourceQuotas, and limitedBy names those that allow fewer.
	wanted       int
	limitedBy    []string
	quotasUnread bool
}

// resolve reads what the buffer refers to, and makes its rule.
func (w *watcher) resolve(ctx context.Context, b *Buffer) error {
	buffer := b.object
	var s spec
	if err := optional.Decode(buffer.Object["spec"], &s); err != nil {
		return fmt.Errorf("invalid spec: %w", err)
	}
	if s.ProvisioningStrategy != "" && s.ProvisioningStrategy != activeCapacity {
		return fmt.Errorf("provisioningStrategy %q %w", s.ProvisioningStrategy, errOtherStrategy)
	}
	from, err := w.api.source(ctx, buffer.GetNamespace(), &s)
	if err != nil {
		return err
	}
	from.pod.PreemptionPolicy, err = w.api.preemptionPolicy(ctx, &from.pod)
	if err != nil {
		return err
	}
	whole := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: buffer.GetNamespace(), Name: "buffer-" + buffer.GetName()},
		Spec:       headroomPodSpec(from.pod),
	}
	simulator.ApplyPodDefaults(whole)
	pod := w.interner.Pod(whole)
	if len(from.pod.ResourceClaims) > 0 {
		return errors.New("the pod uses spec.resourceClaims, which is not simulated for spare room")
	}
	if pod.Shape.Unknown != "" {
		return fmt.Errorf("the pod uses %s, which is not simulated", pod.Shape.Unknown)
	}
	if pod.Shape.Requests.Equal(simulator.Resources{Pods: 1}) {
		return errors.New("the pod requests no resources")
	}
	b.template = from.template
	b.wanted, err = s.count(from.replicas, pod.Shape.Requests)
	b.rule = headroom.Rule{Name: ruleName(buffer), Pod: pod, Whole: whole, Count: b.wanted}
	return err
}

// headroomPodSpec keeps what a pod asks of a node, and drops what ties it to other pods or to disks.
func headroomPodSpec(pod corev1.PodSpec) corev1.PodSpec {
	pod.NodeName, pod.Priority, pod.SchedulingGroup = "", nil, nil
	pod.Volumes, pod.TopologySpreadConstraints = nil, nil
	if pod.Affinity != nil {
		pod.Affinity = &corev1.Affinity{NodeAffinity: pod.Affinity.NodeAffinity}
	}
	return pod
}

// count is the larger of replicas and percentage, or else all that fit; and never more than fit the limits.
func (s *spec) count(workloadReplicas int64, each simulator.Resources) (int, error) {
	count, err := s.withinLimits(each)
	switch {
	case err != nil:
		return 0, err
	case s.Replicas != nil || s.Percentage != nil && s.ScalableRef != nil:
		share := (workloadReplicas*int64(ptr.Deref(s.Percentage, 0)) + 99) / 100
		count = min(count, max(int64(ptr.Deref(s.Replicas, 0)), share, 0))
	case count == math.MaxInt64:
		return 0, errors.New("give replicas, a percentage of a scalableRef, or limits on a resource that the pod requests")
	}
	return int(min(count, config.MaxSpare)), nil
}

func (s *spec) withinLimits(each simulator.Resources) (int64, error) {
	count := int64(math.MaxInt64)
	for _, name := range slices.Sorted(maps.Keys(s.Limits)) {
		var limit resource.Quantity
		text := s.Limits[name]
		if view.LongExponent.Match(text) || limit.UnmarshalJSON(text) != nil || limit.Sign() < 0 || limit.CmpInt64(1<<53) > 0 {
			return 0, fmt.Errorf("limits: %.40s is not a usable amount of %q", text, name)
		}
		if request := each.Get(name); request > 0 {
			count = min(count, simulator.NewResources(corev1.ResourceList{name: limit}).Get(name)/request)
		}
	}
	return count, nil
}
