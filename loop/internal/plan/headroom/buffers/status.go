package buffers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
)

// bufferAPI is not in optional.All, since buffers are polled together with what they refer to.
var bufferAPI = &optional.API{Group: bufferResource.Group, Kind: bufferKind, Resource: bufferResource.Resource}

// The types of Cluster Autoscaler's conditions.
const ready, provisioning, limitedByQuotas = "ReadyForProvisioning", "Provisioning", "LimitedByQuotas"

type status struct {
	PodTemplateRef        *corev1.LocalObjectReference `json:"podTemplateRef,omitempty"`
	PodTemplateGeneration *int64                       `json:"podTemplateGeneration,omitempty"`
	Replicas              *int                         `json:"replicas,omitempty"`
	ProvisioningStrategy  string                       `json:"provisioningStrategy,omitempty"`
	Conditions            []metav1.Condition           `json:"conditions,omitempty"`
}

// WriteStatuses updates those that have changed. keepsRoom says whether the buffers count as headroom.
// It goes on past a failure, and returns the first.
func WriteStatuses(ctx context.Context, client *optional.Client, buffers []Buffer, keepsRoom bool) (first error) {
	for _, b := range buffers {
		// Another strategy has another controller, and an outage says nothing about a buffer.
		if errors.Is(b.err, errOtherStrategy) || isOutage(b.err) {
			continue
		}
		if err := optional.UpdateStatus(ctx, client, bufferAPI, b.object, func(s *status) { s.update(b, keepsRoom) }); err != nil {
			first = cmp.Or(first, fmt.Errorf("CapacityBuffer %s: %w", ruleName(b.object), err))
		}
	}
	return first
}

func (s *status) update(b Buffer, keepsRoom bool) {
	set := func(kind string, status metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&s.Conditions, metav1.Condition{
			Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: b.object.GetGeneration(),
		})
	}
	*s = status{ProvisioningStrategy: activeCapacity, Conditions: s.Conditions}
	if b.err != nil {
		set(ready, metav1.ConditionFalse, "error", fmt.Sprintf("The buffer cannot be used: %.1000s", b.err))
		set(provisioning, metav1.ConditionFalse, "NotReadyForProvisioning", "No room is kept")
		meta.RemoveStatusCondition(&s.Conditions, limitedByQuotas)
		return
	}
	s.Replicas = &b.rule.Count
	if t := b.template; t != nil {
		s.PodTemplateRef, s.PodTemplateGeneration = &corev1.LocalObjectReference{Name: t.Name}, &t.Generation
	}
	set(ready, metav1.ConditionTrue, "AttributesSetSuccessfully", "The buffer is valid")

	switch {
	case !keepsRoom:
		meta.RemoveStatusCondition(&s.Conditions, provisioning)
	case b.rule.Count == 0:
		set(provisioning, metav1.ConditionFalse, "BufferIsEmpty", "The buffer has no replicas")
	default:
		set(provisioning, metav1.ConditionTrue, "FakePodsInjected", "The buffer's pods count as headroom")
	}

	const quotaReason = "ResourceQuotasAllocated"
	switch {
	case b.quotasUnread:
		set(limitedByQuotas, metav1.ConditionUnknown, quotaReason, errQuotasForbidden.Error())
	case len(b.limitedBy) > 0:
		set(limitedByQuotas, metav1.ConditionTrue, quotaReason,
			fmt.Sprintf("%d of %d replicas fit the ResourceQuotas %s", b.rule.Count, b.wanted, strings.Join(b.limitedBy, ", ")))
	default:
		set(limitedByQuotas, metav1.ConditionFalse, quotaReason, "")
	}
}
