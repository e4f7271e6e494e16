package report

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

var rollReasons = slices.DeleteFunc(slices.Clone(ledger.RemovalReasons), func(why ledger.Reason) bool { return !why.Rolls() })

// rollMetrics count the replacements of due nodes. Those that succeed are among the removed nodes, with their reason.
type rollMetrics struct{ started, abandoned *prometheus.CounterVec }

func newRollMetrics(with factory) rollMetrics {
	m := rollMetrics{
		started:   with.counters("shardscaler_roll_replacements_started_total", "Replacements of due nodes that this replica started.", "reason"),
		abandoned: with.counters("shardscaler_roll_replacements_abandoned_total", "Replacements of due nodes that ended early.", "reason"),
	}
	for _, why := range rollReasons {
		m.started.WithLabelValues(string(why))
		m.abandoned.WithLabelValues(string(why))
	}
	return m
}

// Rolls reports what a committed decision has changed about the replacement of due nodes.
func (r *Reporter) Rolls(ctx context.Context, v *view.View, decision disrupt.Decision) {
	if started := decision.Started; started != nil && started.Reason.Rolls() {
		r.rolls.started.WithLabelValues(string(started.Reason)).Inc()
		klog.FromContext(ctx).Info("Replacing a due node", "node", started.Nodes[0], "reason", started.Reason, "with", overview.Started(*started).RoomText())
		r.nodeEvent(started.Nodes[0], corev1.EventTypeNormal, "ReplacementStarted", "replacing "+overview.RollSummary(*started))
	}
	for _, abandoned := range decision.Abandoned {
		if abandoned.Reason.Rolls() {
			r.rolls.abandoned.WithLabelValues(string(abandoned.Reason)).Inc()
			klog.FromContext(ctx).Info("Abandoned a replacement", "staying", abandoned.Nodes, "reason", abandoned.Why.Message)
			message := "the node stays: its replacement is abandoned because " + abandoned.Why.Message
			r.nodeEvent(abandoned.Nodes[0], corev1.EventTypeNormal, "ReplacementAbandoned", message)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(decision.Rolls)) {
		r.roll(ctx, v, v.Group(group), decision.Rolls[group])
	}
}

// roll warns of blocked nodes only while the roll stands still, since its own drains block the others for a moment.
func (r *Reporter) roll(ctx context.Context, v *view.View, g *view.Group, after ledger.Roll) {
	before := v.Drains().Rolls[g.ID]
	say := func(eventType, reason, message string) {
		klog.FromContext(ctx).Info(reason, "group", g.ID, "detail", message)
		r.events.Eventf(r.status.Load(), eventType, reason, "group %s: %s", g.ID, message)
	}
	switch {
	case after.Stopped() && !before.Stopped():
		say(corev1.EventTypeWarning, "RollStopped", "no more of its nodes are replaced: "+after.Stop.Message)
	case before.Stopped() && !after.Stopped():
		say(corev1.EventTypeNormal, "RollResumed", "its due nodes may be replaced again")
	case after.Blocker != "" && standsStill(v, g) && r.notReportedLately("RollBlocked"+g.ID):
		say(corev1.EventTypeWarning, "RollBlocked", overview.Count(after.Blocked, "due node")+" cannot be replaced, such as "+after.Blocker)
	}
}

func standsStill(v *view.View, g *view.Group) bool {
	rolling := slices.ContainsFunc(g.Nodes, func(i int) bool { return v.Nodes[i].ReplaceFor.Rolls() })
	return !rolling && v.Now.Sub(g.Record.Timers.LastDelete) > time.Minute
}

// collectRoll has no series for a group whose nodes are not due, and never expire.
func collectRoll(emit gauge, v *view.View, g *view.Group, labels []string) {
	roll, relevant := overview.RollOf(v, g)
	if !relevant {
		return
	}
	for _, why := range rollReasons {
		emit("shardscaler_group_due_nodes", "A group's nodes that are due to be replaced.", int64(roll.Due[why]),
			slices.Concat(labels, []string{"reason", string(why)})...)
	}
	emit("shardscaler_group_blocked_due_nodes", "A group's due nodes that cannot be replaced.", int64(roll.Blocked), labels...)
	emit("shardscaler_group_roll_stopped", "1 while a bad new node keeps a group's nodes from being replaced.", one(roll.Stopped != ""), labels...)
	if !roll.NextExpiry.IsZero() {
		emit("shardscaler_group_next_expiry_timestamp_seconds", "When a group's next node reaches its maximum age.", roll.NextExpiry.Unix(), labels...)
	}
}
