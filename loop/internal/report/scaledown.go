package report

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Admitted reports drains that were committed.
func (r *Reporter) Admitted(ctx context.Context, drains []ledger.Drain) {
	for _, drain := range drains {
		klog.FromContext(ctx).Info("Removing a node", "node", drain.Node, "group", drain.Group, "reason", drain.Reason, "pods", len(drain.Moves))
		r.nodeEvent(drain.Node, corev1.EventTypeNormal, "ScaleDown", "marked for removal: "+string(drain.Reason))
	}
}

// DrainCancelled reports a drain that ends because its plan no longer holds.
func (r *Reporter) DrainCancelled(ctx context.Context, drain ledger.Drain, why string) {
	klog.FromContext(ctx).Info("Keeping a node after all", "name", drain.Node, "reason", why)
	r.nodeEvent(drain.Node, corev1.EventTypeNormal, "ScaleDownCancelled", "the node stays: "+why)
}

// RemovalFailed reports a drain or deletion that went wrong.
func (r *Reporter) RemovalFailed(ctx context.Context, node, why string) {
	r.scaling.failedRemovals.Inc()
	klog.FromContext(ctx).Info("Could not remove a node", "name", node, "reason", why)
	r.nodeEvent(node, corev1.EventTypeWarning, "ScaleDownFailed", "failed to remove the node: "+why)
}

// Evicted reports an eviction that the API server accepted.
func (r *Reporter) Evicted(pod *simulator.Pod) {
	r.countEviction(pod, "succeeded")
	if pod.Traits.Surged {
		r.scaling.surges.WithLabelValues(surgeFinished).Inc()
	}
	r.podEvent(pod, corev1.EventTypeNormal, "ScaleDown", "evicted to remove node "+pod.Node)
}

// Removed reports nodes whose machines are deleted.
func (r *Reporter) Removed(ctx context.Context, v *view.View, drains []ledger.Drain) {
	for _, drain := range drains {
		r.countRemoval(v, drain)
		klog.FromContext(ctx).Info("Removed a node", "node", drain.Node, "reason", drain.Reason)
		reason := "ScaleDown"
		if !drain.Busy {
			reason = "ScaleDownEmpty"
		}
		r.events.Eventf(r.status.Load(), corev1.EventTypeNormal, reason, "Scale-down: node %s removed", drain.Node)
	}
}

// LogsKept says whether the log is detailed enough for Kept.
func LogsKept(ctx context.Context) bool { return klog.FromContext(ctx).V(2).Enabled() }

// Kept logs, for those who ask for detail, why a node stays.
func (r *Reporter) Kept(ctx context.Context, node string, why fmt.Stringer) {
	if LogsKept(ctx) && r.notReportedLately(node+why.String()) {
		klog.FromContext(ctx).V(2).Info("Keeping a node", "node", node, "reason", why.String())
	}
}

// Evacuation reports how a shard's evacuation has changed.
func (r *Reporter) Evacuation(ctx context.Context, shard string, before, after ledger.Progress) {
	say := func(eventType, reason, message string) {
		klog.FromContext(ctx).Info(reason, "shard", shard, "detail", message)
		r.events.Eventf(r.status.Load(), eventType, reason, "shard %s: %s", shard, message)
	}
	switch {
	case after.Left == before.Left:
	case after.Left == 0:
		say(corev1.EventTypeNormal, "EvacuationDone", fmt.Sprintf("all %d nodes are gone", after.Done))
	case after.Forecast.IsZero():
		say(corev1.EventTypeNormal, "EvacuationProgress", fmt.Sprintf("%d nodes gone, %d left", after.Done, after.Left))
	default:
		say(corev1.EventTypeNormal, "EvacuationProgress", fmt.Sprintf("%d nodes gone, %d left, until about %s", after.Done, after.Left, after.Forecast.UTC().Format(time.RFC3339)))
	}
	if after.Blocked > 0 && !slices.Equal(before.Blockers, after.Blockers) {
		say(corev1.EventTypeWarning, "EvacuationBlocked", fmt.Sprintf("%d nodes cannot go: %s", after.Blocked, strings.Join(after.Blockers, "; ")))
	}
}
