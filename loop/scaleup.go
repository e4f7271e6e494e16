package loop

import (
	"context"
	"errors"
	"time"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/expander"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// scaleUpPause is the least time between passes that new demand did not cause.
	scaleUpPause = 200 * time.Millisecond
	// While only nodes and bound pods change, the time between passes is churnPauseFactor times what one takes, up to longestChurnPause.
	churnPauseFactor, longestChurnPause = 500, time.Second
)

// scaleUp is the loop that orders nodes.
type scaleUp struct {
	views    *views
	settings *settings
	// demanded fires when a pod becomes pending.
	demanded *wake.Signal
	// These are the observer's.
	arrivals       func() observe.Arrivals
	forgetArrivals func(observe.Arrivals)

	limits view.Limits
	report *report.Reporter
	output output
	passes *passes
	// expander is nil unless the gRPC expander is in the chain.
	expander *expander.Asker

	memory plan.Memory
	// byPrice means that the last pass would buy the cheapest mix for some pods.
	byPrice bool
	// newDemand closes when a pod has become pending since the last pass began, and lastPass is how long that took.
	newDemand <-chan struct{}
	lastPass  time.Duration
	// lastPlanned is when the last pod that it saw had come.
	lastPlanned time.Time
	batch       batch
	// churn wakes the loop, unless the last pass ignoresChurn.
	churn        wake.Relay
	ignoresChurn bool
}

func (r *Replica) newScaleUp() *scaleUp {
	return &scaleUp{
		views: r.views, settings: r.settings, demanded: &r.observer.Demanded,
		arrivals: r.observer.Arrivals, forgetArrivals: r.observer.ForgetArrivals,
		limits: view.NewLimits(r.options.Limits), report: r.report, output: r.output, passes: r.newPasses(report.ScaleUp), expander: r.expander,
	}
}

func (s *scaleUp) run(ctx context.Context) {
	watches := []*wake.Signal{s.views.Changed(), &s.churn.Signal}
	if s.expander != nil {
		watches = append(watches, &s.expander.Answered)
		defer s.expander.Wait()
	}
	reconcile.Loop{Reconcile: s.reconcile, Watches: watches}.Run(ctx)
}

// reconcile fails only for a stop, since finish reports a pass's error.
func (s *scaleUp) reconcile(ctx context.Context) (requeueAfter time.Duration, err error) {
	s.awaitBatch(ctx)
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	s.newDemand = s.demanded.Next()
	s.batch.arrivals = s.arrivals()
	stateChanged, churned := s.passes.store.Changed.Next(), s.views.Churned().Next()
	var answered <-chan struct{}
	if s.expander != nil {
		answered = s.expander.Answered.Next()
	}
	v := s.views.Latest()
	next, err := recovery.Get(func() (time.Time, error) { return s.pass(ctx, v) })
	if s.batch.resumed = errors.Is(err, errBurstResumed); s.batch.resumed {
		return 0, nil
	}
	s.forgetArrivals(s.batch.arrivals)
	s.lastPlanned = s.batch.arrivals.Last
	if s.passes.finish(ctx, v, err) {
		s.newDemand = nil // These pods have waited for one batch already.
		return 0, nil
	}
	s.lastPass = time.Since(v.Now)
	s.byPrice = s.settings.planner().BuysByPrice(v)
	wake.Wait(ctx, s.newDemand, s.passes.pauseAfter(v, scaleUpPause))
	// In a large cluster some pod is always coming or going, and that seldom changes what to buy.
	churnPause := min(churnPauseFactor*s.lastPass, longestChurnPause)
	select {
	case <-ctx.Done():
	case <-s.newDemand:
	case <-stateChanged:
	case <-answered:
	case <-time.After(time.Until(plan.Earliest(next, v.Now.Add(churnPause)))):
	}
	if !s.ignoresChurn {
		s.churn.PassOn(ctx, churned)
	}
	return s.passes.sleepUntil(next), nil
}

// pass plans and commits once, and returns when to do so again even if nothing changes.
func (s *scaleUp) pass(ctx context.Context, v *view.View) (time.Time, error) {
	s.ignoresChurn = false
	if !s.passes.mayOrder(v) {
		return v.Now.Add(time.Second), s.output.order(ctx, v, nil, nil)
	}
	up := s.plan(ctx, v)
	if len(up.Purchases) > 0 && s.burstResumed() {
		return time.Time{}, errBurstResumed
	}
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
	if err := s.output.order(ctx, v, up.Basis, up.Purchases); err != nil {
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
	s.ignoresChurn = up.IgnoresChurn
	return up.Next, nil
}

// plan passes the planner's questions on to the gRPC expander. Each answer causes another pass.
func (s *scaleUp) plan(ctx context.Context, v *view.View) plan.ScaleUp {
	planner := s.settings.planner()
	if s.expander != nil {
		planner.Answers = s.expander.Answers()
	}
	up := planner.ScaleUp(v, s.memory, s.views.coordinating.Load())
	if len(up.Questions) > 0 {
		s.expander.Ask(ctx, up.Questions)
	}
	return up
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
