package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/coordinator"
	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/controller"
	"github.com/shardscaler/shardscaler/loop/internal/controller/prepull"
	"github.com/shardscaler/shardscaler/loop/internal/controller/quota"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom/buffers"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	sweepEvery   = time.Second
	prePullEvery = time.Minute
)

// work is what the ring has this replica do.
func (r *Replica) work() coordinator.Work {
	return coordinator.Work{
		Shard: func(ctx context.Context, name string) {
			defer r.report.Hold(name)()
			r.standby.Alternate(ctx,
				func(ctx context.Context) { r.controllers.RunShard(ctx, name) },
				func(ctx context.Context) { r.controllers.ReadShard(ctx, name) })
		},
		Coordinate:   r.coordinate,
		Discover:     r.contact.discover,
		Rules:        func() shard.Rules { return r.settings.current().live.Rules(r.options.Shards) },
		RulesChanged: &r.settings.changed,
		Healthy:      func() error { return r.health.fit(time.Now()) },
		Problem: func(group string, err error) {
			if group != "" {
				r.checker.setDiscoveryFault(group, err)
			} else if err != nil {
				r.report.Warn(context.Background(), "DiscoveryFailed", err)
			}
		},
	}
}

// coordinate does the tasks that concern the whole cluster.
func (r *Replica) coordinate(ctx context.Context) {
	r.views.coordinating.Store(true)
	defer r.views.coordinating.Store(false)
	defer r.contact.forgetDiscovery()
	r.observer.Changed.Fire()
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { r.keepStatus(ctx) })
	tasks.Go(func() { r.planForMetrics(ctx) })
	tasks.Go(func() { r.keepPrices(ctx) })
	tasks.Go(func() { r.checkSettings(ctx) })
	tasks.Go(func() { r.output.act(ctx, r.keepImages) })
	tasks.Go(func() { r.standby.While(ctx, r.runReserver) })
	tasks.Go(func() { r.output.act(ctx, r.keepQuotaStatuses) })
	tasks.Go(func() { r.output.act(ctx, r.keepBufferStatuses) })
	tasks.Go(func() { r.output.act(ctx, r.controllers.RunLeftoverTaints) })
	tasks.Go(func() { r.output.act(ctx, r.controllers.RunLeftoverSurges) })

	janitor := r.controllers.Janitor()
	reconcile.Every(sweepEvery, func(ctx context.Context) error {
		defer r.warnOfCluster(ctx)
		return errors.Join(r.shareVerdict(ctx), r.settings.storeLastValid(ctx, r.store), r.publishSetup(ctx), janitor.Reconcile(ctx))
	}, r.report.Warnings("StateNotWritten"), &r.settings.changed).Run(ctx)
}

// publishSetup stores the options, so that the commands plan as the replicas do, why discovery fails, which APIs cannot be used,
// and the findings about settings. The previous coordinator's error and findings are kept until this one has its own.
func (r *Replica) publishSetup(ctx context.Context) error {
	options := r.options
	options.Election.Name = "" // Or each new coordinator would write.
	return r.store.UpdateSetup(ctx, func(_ *ledger.State, setup *ledger.Setup) (err error) {
		if text, known := r.contact.discoveryError(time.Now()); known {
			setup.DiscoveryError = text
		}
		setup.APIProblems = r.optional.Problems()
		if last := r.checker.last.Load(); last != nil {
			setup.Findings = last.findings
		}
		setup.Options, err = json.Marshal(options)
		return err
	})
}

func (r *Replica) warnOfCluster(ctx context.Context) {
	v := r.views.Recent()
	for _, err := range v.Shared.Unreadable {
		r.report.Warn(ctx, "StateUnreadable", err)
	}
	if refusal, found := v.Shared.Refusal(v.Now); found {
		r.report.Warn(ctx, "StateNotWritten", errors.New(refusal.String()))
	}
	if v.Halted != "" {
		r.report.Warn(ctx, "ClusterUnhealthy", errors.New("scaling is halted: "+v.Halted))
	}
	if v.ProviderFault() != "" {
		r.report.Warn(ctx, "ProviderFailing",
			errors.New("the provider cannot list the node groups, or can read none: shardscaler status says why"))
	}
}

func (r *Replica) keepImages(ctx context.Context) {
	image := cmp.Or(r.options.PrePullImage, prepull.DefaultHelperImage)
	reconcile.Every(prePullEvery, func(ctx context.Context) error {
		return prepull.Sync(ctx, r.client, r.options.Election.Namespace, image, r.settings.current().live)
	}, r.report.Warnings("PrePullFailed"), &r.settings.changed).Run(ctx)
}

func (r *Replica) keepQuotaStatuses(ctx context.Context) {
	if r.options.Limits.CapacityQuotas {
		reconcile.Every(statusPause, func(ctx context.Context) error {
			return quota.WriteStatuses(ctx, r.optional, r.views.Recent())
		}, r.report.Warnings("StatusNotWritten")).Run(ctx)
	}
}

// keepBufferStatuses writes after each poll, which also brings the resourceVersions that a write needs.
func (r *Replica) keepBufferStatuses(ctx context.Context) {
	if o := r.options.Buffers; o.WriteStatus {
		reconcile.Every(2*r.options.ScanInterval, func(ctx context.Context) error {
			return buffers.WriteStatuses(ctx, r.optional, r.settings.current().polledBuffers, o.KeepRoom)
		}, r.report.Warnings("StatusNotWritten"), &r.settings.buffersPolled).Run(ctx)
	}
}

// assignmentStore publishes the assignment in the shared state.
type assignmentStore struct {
	store       *ledger.Store
	controllers *controller.Manager
}

func (a assignmentStore) Assignment() shard.Assignment {
	return *cmp.Or(a.store.State().Assignment, &shard.Assignment{})
}

func (a assignmentStore) Changed() *wake.Signal { return &a.store.Reassigned }

// Publish creates the other objects first, so that their absence beside an assignment always means a loss.
func (a assignmentStore) Publish(ctx context.Context, change func(shard.Assignment) shard.Assignment) error {
	if a.store.State().Assignment == nil {
		if err := a.controllers.Janitor().EnsureObjects(ctx); err != nil {
			return err
		}
	}
	return a.store.UpdateAssignment(ctx, func(_ *ledger.State, assignment *shard.Assignment) error {
		*assignment = change(*assignment)
		return nil
	})
}
