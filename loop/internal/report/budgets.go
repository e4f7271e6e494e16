package report

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// Budgets reports the disruption budgets that nodes wait for.
// A freeze can keep thousands of nodes for days, so each budget gets one event in repeatAfter, and so do a few of its nodes.
func (r *Reporter) Budgets(ctx context.Context, delayed map[string]*budget.Refusal) {
	const reason = "DisruptionDelayed"
	for name, nodes := range nodesByBudget(delayed) {
		if !r.notReportedLately(reason + name) {
			continue
		}
		why := describeRefusal(delayed[nodes[0]])
		klog.FromContext(ctx).Info("Nodes wait for a disruption budget", "count", len(nodes), "first", nodes[0], "reason", why)
		r.events.Eventf(r.status.Load(), corev1.EventTypeNormal, reason, "%s cannot go yet, such as %s: %s", overview.Count(len(nodes), "node"), nodes[0], why)
		for _, node := range nodes[:min(len(nodes), maxNamed)] {
			r.nodeEvent(node, corev1.EventTypeNormal, reason, "the node cannot go yet: "+describeRefusal(delayed[node]))
		}
	}
}

func describeRefusal(refusal *budget.Refusal) string {
	if refusal.Until.IsZero() {
		return refusal.Reason().Message
	}
	return fmt.Sprintf("%s, and applies until %s", refusal.Reason().Message, refusal.Until.UTC().Format(time.RFC3339))
}

func nodesByBudget(delayed map[string]*budget.Refusal) map[string][]string {
	nodes := map[string][]string{}
	for _, node := range slices.Sorted(maps.Keys(delayed)) {
		name := delayed[node].Budget
		nodes[name] = append(nodes[name], node)
	}
	return nodes
}

func (s Gauges) collectBudgets(emit gauge) {
	delayed := nodesByBudget(s.Delayed)
	for _, b := range overview.Budgets(s.View) {
		emit("shardscaler_budget_active", "1 while a disruption budget applies.", one(b.Active), "budget", b.Name)
		for state, count := range map[string]int{"allowed": b.Allowed, "in_use": b.InUse, "delayed": len(delayed[b.Name])} {
			emit("shardscaler_budget_nodes", "The nodes that a disruption budget allows, that use it, and that wait for it.", int64(count),
				"budget", b.Name, "state", state)
		}
		if !b.NextChange.IsZero() {
			emit("shardscaler_budget_next_change_timestamp_seconds", "When a disruption budget next starts or stops applying.", b.NextChange.Unix(),
				"budget", b.Name)
		}
	}
}
