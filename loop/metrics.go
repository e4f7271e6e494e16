package loop

import (
	"context"
	"time"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report"
)

// metricsPlanPauseFactor keeps the plans that are made only for metrics to 2% of a core.
const metricsPlanPauseFactor = 50

// gauges returns what a scrape shows. It runs no planner and no linear programme.
func (r *Replica) gauges() report.Gauges {
	gauges := report.Gauges{
		Members: len(r.ring.Ownership().Members), Coordinator: r.views.coordinating.Load(), Standby: r.standby.Active(),
		ConfigValid: r.settings.current().liveErr == nil, Heartbeats: r.health.lastHeartbeats(),
		Limits: r.options.Limits, Delays: r.options.ScaleDown, PerGroup: r.options.PerGroupMetrics,
	}
	if gauges.Heartbeats == nil {
		return gauges
	}
	gauges.View = r.views.Recent()
	gauges.ProviderReadable = gauges.Standby || r.contact.ready(time.Now()) == nil
	if !gauges.Standby {
		gauges.ProviderFailingSince = r.contact.failingSince()
	}
	if down := r.clusterScaleDown.Load(); down != nil {
		gauges.Headroom = down.Headroom
		gauges.Kept = down.Kept
		gauges.Delayed = down.Delayed
	}
	if last := r.checker.last.Load(); last != nil {
		gauges.Problems = last.all
	}
	gauges.LowerBound = r.lowerBound.Load()
	return gauges
}

// planForMetrics has the coordinator plan scale-down as if it held every shard, and find the bill's lower bound,
// at most once in a scan interval. The holders could store why their nodes stay, but pods that come and go would then
// cause writes.
func (r *Replica) planForMetrics(ctx context.Context) {
	defer r.clusterScaleDown.Store(nil)
	defer r.lowerBound.Store(nil)
	reconcile.Loop{
		Reconcile: func(context.Context) (time.Duration, error) {
			began := time.Now()
			v := r.views.Recent().WithGroups(func(g *view.Group) { g.Held = true })
			r.clusterScaleDown.Store(new(r.settings.planner().ScaleDown(v)))
			r.lowerBound.Store(report.NewLowerBound(v))
			return max(r.options.ScanInterval, metricsPlanPauseFactor*time.Since(began)), nil
		},
		Retry: reconcile.Retry{Backoff: r.options.ScanInterval, Report: r.report.Errors("metrics")},
	}.Run(ctx)
}
