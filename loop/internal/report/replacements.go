package report

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// replacementMetrics count the replacements that are made for a lower bill. Each ends as completed or as abandoned.
type replacementMetrics struct {
	started, abandoned, savings *prometheus.CounterVec
	completed                   prometheus.Counter
}

func newReplacementMetrics(with factory) replacementMetrics {
	m := replacementMetrics{
		started:   with.counters("shardscaler_replacements_started_total", "Replacements that this replica started to lower the bill.", "reason"),
		completed: with.counter("shardscaler_replacements_completed_total", "Replacements that ran to their end."),
		abandoned: with.counters("shardscaler_replacements_abandoned_total", "Replacements that ended early.", "reason"),
		savings:   with.counters("shardscaler_hourly_savings_total", "What the replacements that have ended took off the hourly bill.", pricesLabel),
	}
	// A rate misses the first step of a series that does not begin at zero.
	for _, why := range ledger.RemovalReasons {
		if why.Consolidates() {
			m.started.WithLabelValues(string(why))
		}
	}
	for _, why := range []reason.Reason{reason.RoomFailed, reason.RoomTaken, reason.NodesStay, reason.Stalled, reason.OverBudget} {
		m.abandoned.WithLabelValues(why.Code)
	}
	m.savings.WithLabelValues(pricesValue(false))
	m.savings.WithLabelValues(pricesValue(true))
	return m
}

// Consolidations reports the replacements that a committed decision has started or ended. Evacuations and rolls are reported apart.
func (r *Reporter) Consolidations(ctx context.Context, v *view.View, decision disrupt.Decision) {
	if decision.Started != nil && decision.Started.Reason.Consolidates() {
		r.replacementStarted(ctx, overview.Started(*decision.Started))
	}
	for _, shard := range slices.Sorted(maps.Keys(decision.Replacements)) {
		for _, stored := range v.Drains().Replacements[shard] {
			goesOn := func(next ledger.Replacement) bool {
				return next.Reason.Consolidates() && overlap(next.Nodes, stored.Nodes)
			}
			if stored.Reason.Consolidates() && !slices.ContainsFunc(decision.Replacements[shard], goesOn) {
				r.replacementEnded(ctx, v, stored, decision.Abandoned)
			}
		}
	}
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

func (r *Reporter) replacementStarted(ctx context.Context, started overview.Replacement) {
	r.replacements.started.WithLabelValues(string(started.Reason)).Inc()
	klog.FromContext(ctx).Info("Replacing nodes", "nodes", started.Nodes, "with", started.RoomText(), "saving", started.SavingText())
	for _, node := range started.Nodes {
		r.nodeEvent(node, corev1.EventTypeNormal, "ReplacementStarted", "replacing "+started.Summary())
	}
}

func (r *Reporter) replacementEnded(ctx context.Context, v *view.View, stored ledger.Replacement, all []disrupt.Abandoned) {
	var abandoned disrupt.Abandoned
	if i := slices.IndexFunc(all, func(a disrupt.Abandoned) bool { return overlap(a.Nodes, stored.Nodes) }); i >= 0 {
		abandoned = all[i]
	}
	planned := overview.Started(stored)
	saved := planned.Saving
	for _, name := range abandoned.Nodes {
		saved -= v.NodePrice(v.Node(name)).Amount()
	}
	// Until the nodes were tainted, no pod moved for it.
	if stored.Tainted && saved > 0 {
		r.replacements.savings.WithLabelValues(pricesValue(stored.Relative)).Add(saved)
	}
	if abandoned.Why == reason.None {
		r.replacements.completed.Inc()
		klog.FromContext(ctx).Info("Completed a replacement", "with", planned.RoomText(), "saving", planned.SavingText())
		return
	}
	r.replacements.abandoned.WithLabelValues(abandoned.Why.Code).Inc()
	klog.FromContext(ctx).Info("Abandoned a replacement", "staying", abandoned.Nodes, "reason", abandoned.Why.Message)
	message := fmt.Sprintf("the node stays: its replacement with %s, to save %s, is abandoned because %s",
		planned.RoomText(), planned.SavingText(), abandoned.Why.Message)
	for _, node := range abandoned.Nodes {
		r.nodeEvent(node, corev1.EventTypeNormal, "ReplacementAbandoned", message)
	}
}
