package loop

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/controller/requeststatus"
	"github.com/shardscaler/shardscaler/loop/internal/plan/provreq"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// These are the least time between passes, with and without gangs.
	reservePause, idleReservePause = 200 * time.Millisecond, 500 * time.Millisecond
	// gangsPerPass keeps a pass short, so that a long queue does not delay the reservations that are under way.
	gangsPerPass = 32
)

// reserver is the coordinator's loop that finds room for gangs. It runs apart from scale-up, which a long queue would hold up.
type reserver struct {
	views    *views
	settings *settings
	output   output
	report   *report.Reporter
	passes   *passes

	refusals reserve.Refusals
	// pause comes before the next pass.
	pause    time.Duration
	statuses *requeststatus.Writer
	// churn wakes the loop only while there are gangs or reservations.
	churn     wake.Relay
	hasDemand bool
}

func (r *Replica) runReserver(ctx context.Context) {
	s := &reserver{
		views: r.views, settings: r.settings, output: r.output, report: r.report, passes: r.newPasses(report.ScaleUp),
		statuses: &requeststatus.Writer{Client: r.optional, Report: r.report},
	}
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() { r.output.act(ctx, s.statuses.Run) })
	reconcile.Loop{
		Reconcile: s.reconcile, Watches: []*wake.Signal{r.views.Changed(), &s.churn.Signal},
		Retry: reconcile.Retry{Report: r.report.Errors("reserve")},
	}.Run(ctx)
}

func (s *reserver) reconcile(ctx context.Context) (requeueAfter time.Duration, err error) {
	if !wake.Sleep(ctx, s.pause) {
		return 0, ctx.Err()
	}
	s.pause = idleReservePause
	churned := s.views.Churned().Next()
	next, err := s.pass(ctx, s.views.Latest())
	if s.hasDemand {
		s.churn.PassOn(ctx, churned)
	}
	if errors.Is(err, ledger.ErrOutdated) {
		return 0, nil
	}
	return s.passes.sleepUntil(next), err
}

// pass plans and commits once, and returns when to do so again even if nothing changes.
func (s *reserver) pass(ctx context.Context, v *view.View) (time.Time, error) {
	if !s.passes.mayOrder(v) {
		// This stores nothing. It makes a dry run withdraw the purchases that it has shown.
		return v.Now.Add(time.Second), s.output.reserve(ctx, v, reserve.Decision{Reservations: v.Reservations()})
	}
	began, planner := time.Now(), s.settings.planner()
	decision := planner.Reserve(v, s.refusals, gangsPerPass)
	s.hasDemand = len(decision.Outcomes)+len(decision.Reservations) > 0
	if len(decision.Outcomes) > 0 {
		s.pause = max(reservePause, 3*time.Since(began)) // Like the other planners, it keeps to a quarter of a core.
	}
	if err := s.output.reserve(ctx, v, decision); err != nil {
		return time.Time{}, err
	}
	s.refusals = decision.Refusals
	s.report.Unserved(ctx, decision.Unserved)
	s.statuses.Want(provreq.Updates(v, planner.Options.Demand.Requests, decision.Outcomes))
	return decision.Next, nil
}
