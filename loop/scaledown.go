package loop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shardscaler/shardscaler/loop/internal/contain"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/scaledown"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/loop/internal/wake"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// scaleDownRest is the least time between passes.
	scaleDownRest = 500 * time.Millisecond
	// catchUpTime allows for the API server's bookmarks, which come once a minute.
	catchUpTime = 2 * time.Minute
	// parallelRecords bounds the records that are written at once.
	parallelRecords = 8
)

// scaleDown is the loop that picks nodes to remove. All it does is write them down.
type scaleDown struct {
	*Replica
	planning     scaledown.Options
	introduction introduction
	behindSince  time.Time
}

func newScaleDown(r *Replica) *scaleDown {
	return &scaleDown{Replica: r, planning: scaledown.NewOptions(r.options)}
}

func (s *scaleDown) run(ctx context.Context) {
	for ctx.Err() == nil {
		v, changed := s.views.Latest()
		next, err := contain.Get(func() (time.Time, error) { return s.pass(ctx, v) })
		if !s.finish(ctx, report.ScaleDown, v, err) {
			wake.Sleep(ctx, s.restAfter(v, scaleDownRest))
			wake.Wait(ctx, changed, s.sleepUntil(next))
		}
	}
}

// pass plans and commits once, and returns when to do so again even if nothing changes.
func (s *scaleDown) pass(ctx context.Context, v *view.View) (time.Time, error) {
	// Behind the watermarks, room that a retired drain's pods have taken would look free.
	if reached, marks := v.Position.Reached, v.Drains().Watermarks; !reached.Reach(marks) {
		if s.behindSince = cmp.Or(s.behindSince, v.Now); v.Now.Sub(s.behindSince) > catchUpTime {
			return time.Time{}, fmt.Errorf("the watches are at %v, behind the stored %v: if the state came from another cluster, delete ConfigMap shardscaler-drains", reached, marks)
		}
		return v.Now.Add(time.Second), nil
	}
	if s.behindSince = (time.Time{}); !s.mayPlan(v, &s.introduction) || v.Shared.Drains == nil {
		return v.Now.Add(time.Second), nil
	}
	d := s.demand(v)
	decision := scaledown.Plan(v, d.targets, s.planning)
	s.report.Planned(report.ScaleDown, time.Since(v.Now))
	s.report.AtFloor(v, decision.Kept, s.planning.Limits)
	for node, why := range decision.Kept {
		s.report.Kept(ctx, node, why)
	}
	if err := s.saveTimers(ctx, v, decision); err != nil {
		return v.Now.Add(time.Second), err
	}
	if err := s.saveDrains(ctx, v, decision); err != nil {
		return v.Now.Add(time.Second), err
	}
	return earliest(d.next, decision.Next), nil
}

// saveTimers stores each change at once, so that not even a crash loses or revives a timer.
func (s *scaleDown) saveTimers(ctx context.Context, v *view.View, decision scaledown.Decision) error {
	var saving errgroup.Group
	saving.SetLimit(parallelRecords)
	for id, timers := range decision.Unneeded {
		if maps.EqualFunc(timers, v.Group(id).Record.Timers.Unneeded, time.Time.Equal) {
			continue
		}
		saving.Go(func() error {
			s.editRecord(ctx, report.ScaleDown, v.Group(id).Record, func(record *ledger.Record) { record.Timers.Unneeded = timers })
			return ctx.Err()
		})
	}
	return saving.Wait()
}

func (s *scaleDown) saveDrains(ctx context.Context, v *view.View, decision scaledown.Decision) error {
	if s.dryRun != nil {
		s.dryRun.WouldRemove(ctx, v.Now, decision.Admit)
		return nil
	}
	current := false
	err := s.store.UpdateDrains(ctx, func(latest *ledger.State, drains *ledger.Drains) error {
		if latest.Drains == nil {
			return ledger.ErrOutdated
		}
		current = decision.Apply(v, drains)
		return nil
	})
	if err != nil {
		return err
	}
	for _, drain := range decision.Abort {
		s.report.DrainCalledOff(ctx, drain, "its group's mode changed, or its pods' room was taken")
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
