// Package quota writes the status of CapacityQuotas. No planner reads it: each replica validates and counts for itself.
package quota

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

type status struct {
	Used       *usage             `json:"used,omitempty"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

type usage struct {
	Resources corev1.ResourceList `json:"resources"`
}

// WriteStatuses updates those that have changed. It goes on past a failure, and returns the first.
func WriteStatuses(ctx context.Context, client *optional.Client, v *view.View) (first error) {
	for _, q := range v.Quotas {
		if err := optional.UpdateStatus(ctx, client, optional.CapacityQuotas, q.Object, func(s *status) { s.update(v, q) }); err != nil {
			first = cmp.Or(first, fmt.Errorf("CapacityQuota %s: %w", q.Name, err))
		}
	}
	return first
}

// update uses Cluster Autoscaler's conditions and reasons, so that one which takes over enforces the same quotas.
func (s *status) update(v *view.View, q *view.Quota) {
	set := func(kind string, status metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&s.Conditions, metav1.Condition{
			Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: q.Object.GetGeneration(),
		})
	}
	if q.Invalid != "" {
		s.Used = nil
		set("Valid", metav1.ConditionFalse, "ValidationFailed", q.Invalid)
		set("Reconciled", metav1.ConditionFalse, "ReconciliationFailed", "The quota is not enforced, because it is not valid")
		return
	}
	s.Used = &usage{v.Used(q)}
	set("Valid", metav1.ConditionTrue, "ValidationSucceeded", "The quota is enforced")
	set("Reconciled", metav1.ConditionTrue, "ReconciliationSucceeded", "The usage is that of the registered nodes")
}
