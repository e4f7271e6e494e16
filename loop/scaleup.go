package loop

import (
	"context"
	"time"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/history"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// These bound the pause that ends a burst, and how many such are waited for.
	shortestPause, longestPause = 30 * time.Millisecond, 200 * time.Millisecond
	pausesInWindow              = 15
	// scaleUpPause is the least time between passes that new demand did not cause.
	scaleUpPause = 200 * time.Millisecond
)

// scaleUp is the loop that orders nodes.
type scaleUp struct {
	views    *views
	settings *settings
	// demanded fires when a pod becomes pending.
	demanded *wake.Signal
	limits   view.Limits
	store    *ledger.Store
	history  *history.Writer
	report   *report.Reporter
	dryRun   *report.DryRun
	passes   *passes

	memory plan.Memory
}

func (r *Replica) newScaleUp() *scaleUp {
	return &scaleUp{
		views: r.views, settings: r.settings, demanded: &r.observer.Demanded, limits: view.NewLimits(r.options.Limits),
		store: r.store, history: r.history, report: r.report, dryRun: r.dryRun, passes: r.newPasses(report.ScaleUp),
	}
}

func (s *scaleUp) run(ctx context.Context) {
	for ctx.Err() == nil {
		demanded := s.demanded.Next()
		v, changed := s.views.Latest()
		next, err := recovery.Get(func() (time.Time, error) { return s.pass(ctx, v) })
		if s.passes.finish(ctx, v, err) {
			continue
		}
		took := time.Since(v.Now)
		wake.Wait(ctx, demanded, s.passes.pauseAfter(v, scaleUpPause))
		wake.Wait(ctx, changed, s.passes.sleepUntil(next))
		s.batch(ctx, demanded, took)
	}
}

// batch waits until no pod has become pending for a moment, or for 3 s at most: the first pod of a
// thousand is a poor guide to which nodes to buy. The moment is longer when passes are slow,
// since every batch costs a pass, and a provider call for each group.
func (s *scaleUp) batch(ctx context.Context, demanded <-chan struct{}, lastPass time.Duration) {
	pause := min(max(lastPass, shortestPause), longestPause)
	for range pausesInWindow {
		if !wake.Fired(demanded) {
			return
		}
		demanded = s.demanded.Next()
		wake.Sleep(ctx, pause)
	}
}

// pass plans and commits once, and returns when to do so again even if nothing changes.
func (s *scaleUp) pass(ctx context.Context, v *view.View) (time.Time, error) {
	if !s.passes.mayPlan(v) || v.Halted != "" || v.Shared.Orders == nil || v.Now.Before(v.Shared.Orders.QuietUntil) {
		return v.Now.Add(time.Second), s.order(ctx, v, nil, nil)
	}
	up := s.settings.planner().ScaleUp(v, s.memory, s.views.coordinating.Load())
	s.memory.UnusedNodes = up.Memory.UnusedNodes
	if s.saveShapeBackoffs(ctx, v, up.ShapeBackoffs) {
		return time.Time{}, nil // The write outdates the view, and so the plan.
	}
	s.memory.Fallback = up.Memory.Fallback
	if up.Panic != nil {
		s.report.Error(ctx, string(report.ScaleUp), up.Panic)
	}
	planned := up.Assignment.Components
	if len(planned) > 0 {
		s.report.Planned(report.ScaleUp, time.Since(v.Now))
	}
	if err := s.order(ctx, v, up.Basis, up.Purchases); err != nil {
		s.memory.Fallback = nil // What this replica planned in another's stead is still to be ordered.
		return v.Now.Add(time.Second), err
	}
	if len(up.Purchases) > 0 {
		now := s.settings.current()
		s.report.Unranked(now.prioritiesFrom, now.priorities, planned)
	}
	if up.Assignment.Lead {
		s.report.Unserved(ctx, up.Unserved)
		s.report.AtCeiling(v, planned, up.Unserved, s.limits)
	}
	s.report.Unserved(ctx, up.Unassigned)
	return up.Next, nil
}

// order commits purchases. A dry run reports them instead, and also that there are none.
func (s *scaleUp) order(ctx context.Context, v *view.View, components []scaleup.Component, purchases []scaleup.Purchase) error {
	if s.dryRun != nil {
		s.dryRun.WouldBuy(ctx, v.Now, purchases)
		return nil
	}
	if len(purchases) == 0 {
		return nil
	}
	err := s.store.UpdateOrders(ctx, func(latest *ledger.State, orders *ledger.Orders) error {
		return scaleup.Commit(v, components, purchases, s.limits, latest, orders)
	})
	if err == nil {
		s.history.Ordered(purchases)
		s.report.Ordered(ctx, purchases)
	}
	return err
}

// saveShapeBackoffs stores those of the held groups. It reports whether it changed a record, which this view then lacks.
func (s *scaleUp) saveShapeBackoffs(ctx context.Context, v *view.View, byGroup scaleup.ShapeBackoffs) (changed bool) {
	for _, g := range v.Groups {
		backoffs, revised := byGroup[g.ID]
		if !revised || !g.Held {
			continue
		}
		if s.passes.editRecord(ctx, g.Record, func(record *ledger.Record) { record.ShapeBackoffs = backoffs }) {
			changed = true
		}
	}
	return changed
}
