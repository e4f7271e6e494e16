package loop

import (
	"context"
	"errors"
	"time"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// A search that takes longer than quickSearch lengthens the pause after it, so that it never takes over a quarter of a core.
const quickSearch, searchPauseFactor = 500 * time.Millisecond, 3

// proposer is the loop that searches for cheaper nodes. It runs apart from scale-down, which a search would
// hold up, and only stores proposals. Scale-down checks each again before it starts it.
type proposer struct {
	views        *views
	settings     *settings
	store        *ledger.Store
	scanInterval time.Duration
}

func (r *Replica) runProposer(ctx context.Context) {
	p := proposer{views: r.views, settings: r.settings, store: r.store, scanInterval: r.options.ScanInterval}
	reconcile.Loop{Reconcile: p.reconcile, Retry: reconcile.Retry{Backoff: p.scanInterval, Report: r.report.Errors("propose")}}.Run(ctx)
}

func (p proposer) reconcile(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	v := p.views.Recent()
	if v.Shared.Drains == nil {
		return p.scanInterval, nil
	}
	found, err := plan.SkipPanickingShards(v, p.settings.planner().Propose)
	pause := p.scanInterval + searchPauseFactor*max(0, time.Since(began)-quickSearch)
	if !found.Changes(v.Drains()) {
		return pause, err
	}
	return pause, errors.Join(err, p.store.UpdateExistingDrains(ctx, found.Store))
}
