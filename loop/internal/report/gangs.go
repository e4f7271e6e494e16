package report

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/internal/plan/provreq"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// RequestAnswered reports the condition that was written for a ProvisioningRequest.
func (r *Reporter) RequestAnswered(ctx context.Context, u provreq.Update) {
	c, eventType := u.Condition, corev1.EventTypeNormal
	if c.Type == provreq.Failed || c.Reason == provreq.CapacityIsNotFound {
		eventType = corev1.EventTypeWarning
	}
	klog.FromContext(ctx).Info("Answered a ProvisioningRequest", "request", u.Request.Name, "reason", c.Reason, "detail", c.Message)
	r.events.Event(u.Request.Object, eventType, c.Reason, c.Message)
}

func (s Gauges) collectGangs(emit gauge) {
	counts := map[[2]string]int64{}
	for _, g := range overview.Gangs(s.View) {
		counts[[2]string{string(g.Source), string(g.State)}]++
	}
	for labels, count := range counts {
		emit("shardscaler_gangs", "All-or-nothing demand, by where it stands.", count, "source", labels[0], "state", labels[1])
	}
}
