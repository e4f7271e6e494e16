package loop

import (
	"context"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/recovery"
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
	store      *ledger.Store
	report     *report.Reporter
	dryRun     *report.DryRun
	passes     *passes
	watermarks *watermarkWait
}

func (r *Replica) newScaleDown() *scaleDown {
	return &scaleDown{
		views: r.views, settings: r.settings, limits: view.NewLimits(r.options.Limits),
		store: r.store, report: r.report, dryRun: r.dryRun, passes: r.newPasses(report.ScaleDown),
		watermarks: &watermarkWait{client: r.client, store: r.store, report: r.report, settleTime: r.options.Provider.SettleTime},
	}
}

func (s *scaleDown) run(ctx context.Context) {
	for ctx.Err() == nil {
		v, changed := s.views.Latest()
		next, err := recovery.Get(func() (time.Time, error) { return s.pass(ctx, v) })
		if !s.passes.finish(ctx, v, err) {
			wake.Sleep(ctx, s.passes.pauseAfter(v, scaleDownPause))
			wake.Wait(ctx, changed, s.passes.sleepUntil(next))
		}
	}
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
	decision := s.settings.planner().ScaleDown(v).Decision
	s.report.Planned(report.ScaleDown, time.Since(v.Now))
	s.report.AtFloor(v, decision.Kept, s.limits)
	for node, why := range decision.Kept {
		s.report.Kept(ctx, node, why)
	}
	if err := s.saveTimers(ctx, v, decision); err != nil {
		return v.Now.Add(time.Second), err
	}
	if err := s.saveDrains(ctx, v, decision); err != nil {
		return v.Now.Add(time.Second), err
	}
	return decision.Next, nil
}

// saveTimers stores each change at once, so that not even a crash loses or revives a timer.
func (s *scaleDown) saveTimers(ctx context.Context, v *view.View, decision disrupt.Decision) error {
	var saving errgroup.Group
	saving.SetLimit(parallelRecords)
	for id, timers := range decision.Unneeded {
		if maps.EqualFunc(timers, v.Group(id).Record.Timers.Unneeded, time.Time.Equal) {
			continue
		}
		saving.Go(func() error {
			s.passes.editRecord(ctx, v.Group(id).Record, func(record *ledger.Record) { record.Timers.Unneeded = timers })
			return ctx.Err()
		})
	}
	return saving.Wait()
}

func (s *scaleDown) saveDrains(ctx context.Context, v *view.View, decision disrupt.Decision) error {
	if s.dryRun != nil {
		s.dryRun.WouldRemove(ctx, v.Now, decision.Admit)
		return nil
	}
	var cancelled []ledger.Drain
	current := false
	err := s.store.UpdateDrains(ctx, func(latest *ledger.State, drains *ledger.Drains) error {
		if latest.Drains == nil {
			return ledger.ErrOutdated
		}
		cancelled, current = decision.Apply(v, drains)
		return nil
	})
	if err != nil {
		return err
	}
	for _, drain := range cancelled {
		s.report.DrainCancelled(ctx, drain, "its group's mode changed, its pods' room was taken, a pending pod needs it, or the rest of its group stays")
	}
	if !current {
		return ledger.ErrOutdated
	}
	s.report.Admitted(ctx, decision.Admit)
	for shard, evacuation := range decision.Evacuations {
		if evacuation != nil {
			s.report.Evacuation(ctx, shard, v.Drains().Evacuations[shard].Progress, evacuation.Progress)
		}
	}
	return nil
}
