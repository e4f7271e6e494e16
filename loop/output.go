package loop

import (
	"context"

	"github.com/shardscaler/shardscaler/loop/internal/cacompat/standby"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/history"
	"github.com/shardscaler/shardscaler/loop/internal/report/page"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// output is where a replica's decisions go: to a committer, or to a dryRun.
type output interface {
	// order takes the purchases of each scale-up pass, even if there are none.
	order(ctx context.Context, v *view.View, components []scaleup.Component, purchases []scaleup.Purchase) error
	// reserve takes the decision of each pass for gangs.
	reserve(ctx context.Context, v *view.View, decision reserve.Decision) error
	// drain takes the decision of each scale-down pass.
	drain(ctx context.Context, v *view.View, decision disrupt.Decision) error
	// act runs a controller that writes to the cluster even when nothing was decided.
	act(ctx context.Context, controller func(context.Context))
	// intents returns the decisions that were not committed, for the status page.
	intents() *page.DryRun
}

// committer stores decisions in the shared state.
type committer struct {
	store   *ledger.Store
	history *history.Writer
	report  *report.Reporter
	limits  view.Limits
	standby *standby.Detector
}

func (c committer) order(ctx context.Context, v *view.View, components []scaleup.Component, purchases []scaleup.Purchase) error {
	if len(purchases) == 0 {
		return nil
	}
	err := c.store.UpdateOrders(ctx, func(latest *ledger.State, orders *ledger.Orders) error {
		return scaleup.Commit(v, components, purchases, c.limits, latest, orders)
	})
	if err == nil {
		c.history.Ordered(v, purchases)
		c.report.Ordered(ctx, purchases)
	}
	return err
}

func (c committer) reserve(ctx context.Context, v *view.View, decision reserve.Decision) error {
	if !decision.Changes(v) {
		return nil
	}
	err := c.store.UpdateOrders(ctx, func(latest *ledger.State, orders *ledger.Orders) error {
		return decision.Commit(v, c.limits, latest, orders)
	})
	if err == nil {
		c.history.Ordered(v, decision.Purchases)
		c.report.Ordered(ctx, decision.Purchases)
	}
	return err
}

func (c committer) drain(ctx context.Context, v *view.View, decision disrupt.Decision) error {
	var cancelled []ledger.Drain
	current := false
	err := c.store.UpdateExistingDrains(ctx, func(drains *ledger.Drains) { cancelled, current = decision.Apply(v, drains) })
	if err != nil {
		return err
	}
	for _, drain := range cancelled {
		c.report.DrainCancelled(ctx, drain, "its group's mode changed, it is no longer due, its pods' room was taken, a pending pod needs it, or the rest of its group stays")
	}
	if !current {
		return ledger.ErrOutdated
	}
	c.report.Admitted(ctx, decision.Admit)
	c.report.Budgets(ctx, decision.Delayed)
	c.report.Consolidations(ctx, v, decision)
	c.report.Rolls(ctx, v, decision)
	for shard, evacuation := range decision.Evacuations {
		if evacuation != nil {
			c.report.Evacuation(ctx, shard, v.Drains().Evacuations[shard].Progress, evacuation.Progress)
		}
	}
	return nil
}

func (c committer) act(ctx context.Context, controller func(context.Context)) {
	c.standby.While(ctx, controller)
}

func (committer) intents() *page.DryRun { return nil }
