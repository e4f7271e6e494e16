package buffers

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/simulator"
)

var errQuotasForbidden = errors.New("no ResourceQuota bounds the CapacityBuffers: allow the replicas to list resourcequotas")

// resourceQuotas are those of one namespace. What buffers take is added to their usage.
type resourceQuotas struct {
	Items []corev1.ResourceQuota
	err   error
}

func (a api) resourceQuotas(ctx context.Context, namespace string) *resourceQuotas {
	quotas := &resourceQuotas{}
	list, err := a.objects.Resource(corev1.SchemeGroupVersion.WithResource("resourcequotas")).Namespace(namespace).
		List(ctx, metav1.ListOptions{ResourceVersion: fromCache})
	if err == nil {
		err = optional.Decode(list.UnstructuredContent(), quotas)
	}
	quotas.err = markOutage(err)
	return quotas
}

// bound cuts a buffer down to the pods that its namespace could still create, going by their requests.
// Quotas that may not be read are no reason to give up the room.
func (quotas *resourceQuotas) bound(b *Buffer) {
	if isOutage(quotas.err) {
		b.err = fmt.Errorf("listing its namespace's ResourceQuotas: %w", quotas.err)
		return
	}
	b.quotasUnread = quotas.err != nil
	requests := b.rule.Pod.Shape.Requests
	var matching []*corev1.ResourceQuota
	for i := range quotas.Items {
		quota := &quotas.Items[i]
		if !inScope(quota.Spec, &b.rule.Whole.Spec, requests) {
			continue
		}
		matching = append(matching, quota)
		if room := roomIn(quota.Status, requests); room < int64(b.wanted) {
			b.rule.Count = min(b.rule.Count, int(room))
			b.limitedBy = append(b.limitedBy, quota.Name)
		}
	}
	for _, quota := range matching {
		take(&quota.Status, requests, int64(b.rule.Count))
	}
}

// roomIn returns how many more pods with these requests a quota allows.
func roomIn(quota corev1.ResourceQuotaStatus, requests simulator.Resources) int64 {
	room := int64(math.MaxInt64)
	for key, hard := range quota.Hard {
		name, each := requested(key, requests)
		if each > 0 {
			room = min(room, max(0, amount(name, hard)-amount(name, quota.Used[key]))/each)
		}
	}
	return room
}

// take adds the requests of some pods to a quota's usage.
func take(quota *corev1.ResourceQuotaStatus, requests simulator.Resources, pods int64) {
	used := corev1.ResourceList{}
	for key := range quota.Hard {
		name, each := requested(key, requests)
		scale := resource.Scale(0)
		if name == corev1.ResourceCPU {
			scale = resource.Milli
		}
		used[key] = *resource.NewScaledQuantity(amount(name, quota.Used[key])+each*pods, scale)
	}
	quota.Used = used
}

// requested returns the resource that a quota's key bounds, and a pod's request of it. As in Cluster Autoscaler, the count of pods is left out.
func requested(key corev1.ResourceName, requests simulator.Resources) (corev1.ResourceName, int64) {
	name := corev1.ResourceName(strings.TrimPrefix(string(key), corev1.DefaultResourceRequestsPrefix))
	if name == corev1.ResourcePods {
		return name, 0
	}
	return name, requests.Get(name)
}

// amount is in the units of simulator.Resources.
func amount(name corev1.ResourceName, quantity resource.Quantity) int64 {
	return simulator.NewResources(corev1.ResourceList{name: quantity}).Get(name)
}

func inScope(quota corev1.ResourceQuotaSpec, pod *corev1.PodSpec, requests simulator.Resources) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, name := range quota.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: name, Operator: corev1.ScopeSelectorOpExists})
	}
	if quota.ScopeSelector != nil {
		scopes = append(scopes, quota.ScopeSelector.MatchExpressions...)
	}
	bestEffort := requests.MilliCPU == 0 && requests.Memory == 0
	for _, scope := range scopes {
		// A headroom pod has no deadline and no pod affinity, so no other scope has it.
		matches := scope.ScopeName == corev1.ResourceQuotaScopeNotTerminating ||
			scope.ScopeName == corev1.ResourceQuotaScopeBestEffort && bestEffort ||
			scope.ScopeName == corev1.ResourceQuotaScopeNotBestEffort && !bestEffort ||
			scope.ScopeName == corev1.ResourceQuotaScopePriorityClass && matchesClass(scope, pod.PriorityClassName)
		if !matches {
			return false
		}
	}
	return true
}

func matchesClass(scope corev1.ScopedResourceSelectorRequirement, class string) bool {
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpExists:
		return class != ""
	default:
		return class == ""
	}
}
