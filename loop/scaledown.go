package loop

import (
	"context"
	"maps"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// scaleDownPause is the least time between passes.
	scaleDownPause = 500 * time.Millisecond
	// parallelRecords bounds the records that are written at once.
	parallelRecords = 8
)

// scaleDown is the loop that picks nodes to remove. All it does is write them down.
type scaleDown struct {
	views      *views
	settings   *settings
	limits     view.Limits
	report     *report.Reporter
	output     output
	passes     *passes
	watermarks *watermarkWait
	fallback   timerFallback
	// churn spares the loop a wake-up for each pod during its pause.
	churn wake.Relay
}

func (r *Replica) newScaleDown() *scaleDown {
	return &scaleDown{
		views: r.views, settings: r.settings, limits: view.NewLimits(r.options.Limits),
		report: r.report, output: r.output, passes: r.newPasses(report.ScaleDown),
		watermarks: &watermarkWait{client: r.client, store: r.store, report: r.report, settleTime: r.options.Provider.SettleTime},
	}
}

func (s *scaleDown) run(ctx context.Context) {
	reconcile.Loop{Reconcile: s.reconcile, Watches: []*wake.Signal{s.views.Changed(), &s.churn.Signal}}.Run(ctx)
}

// reconcile never fails, since finish reports a pass's error.
func (s *scaleDown) reconcile(ctx context.Context) (requeueAfter time.Duration, _ error) {
	churned := s.views.Churned().Next()
	v := s.views.Latest()
	next, err := recovery.Get(func() (time.Time, error) { return s.pass(ctx, v) })
	if s.passes.finish(ctx, v, err) {
		return 0, nil
	}
	wake.Sleep(ctx, s.passes.pauseAfter(v, scaleDownPause))
	s.churn.PassOn(ctx, churned)
	return s.passes.sleepUntil(next), nil
}

// pass plans and commits once, and returns when to do so again even if nothing changes.
func (s *scaleDown) pass(ctx context.Context, v *view.View) (time.Time, error) {
	// Behind the watermarks, room that a retired drain's pods have taken would look free.
	if reached, marks := v.Position.Reached, v.Drains().Watermarks; !reached.AtLeast(marks) {
		return v.Now.Add(time.Second), s.watermarks.behind(ctx, v)
	}
	s.watermarks.reached()
	if !s.passes.mayPlan(v) || v.Shared.Drains == nil {
		return v.Now.Add(time.Second), nil
	}
	planner := s.settings.planner()
	planner.OnlyUnderused = !report.LogsKept(ctx)
	planner.FallbackAt = s.fallback.at
	decision := planner.ScaleDown(v).Decision
	s.report.Planned(report.ScaleDown, time.Since(v.Now))
	s.report.AtFloor(v, decision.Kept, s.limits)
	for node, why := range decision.Kept {
		s.report.Kept(ctx, node, why)
	}
	if err := s.saveTimers(ctx, v, s.fallback.timersToSave(decision, v)); err != nil {
		return v.Now.Add(time.Second), err
	}
	if err := s.output.drain(ctx, v, decision); err != nil {
		return v.Now.Add(time.Second), err
	}
	return decision.Next, nil
}

// saveTimers stores each change at once, so that not even a crash loses or revives a timer.
func (s *scaleDown) saveTimers(ctx context.Context, v *view.View, byGroup map[string]map[string]time.Time) error {
	var saving errgroup.Group
	var failed atomic.Bool
	saving.SetLimit(parallelRecords)
	for id, timers := range byGroup {
		if maps.EqualFunc(timers, v.Group(id).Record.Timers.Unneeded, time.Time.Equal) {
			continue
		}
		saving.Go(func() error {
			if !s.passes.editRecord(ctx, v.Group(id).Record, func(record *ledger.Record) { record.Timers.Unneeded = timers }) {
				failed.Store(true)
			}
			return ctx.Err()
		})
	}
	err := saving.Wait()
	if failed.Load() {
		s.fallback.forget()
	}
	return err
}
