package coordinator

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/wake"
)

// holdShards holds each shard that falls to this replica, until ctx ends and all are released.
func (r *Replica) holdShards(ctx context.Context) {
	reconcile.Controller[string, sets.Empty]{
		Watches: []*wake.Signal{r.assignments.Changed(), &r.OwnershipChanged, r.work.RulesChanged},
		List: func() map[string]sets.Empty {
			assignment := r.assignments.Assignment()
			return sets.New(assignment.ShardsOf(r.options.Name, r.Ownership().Members, r.work.Rules().Preferred)...)
		},
		New: func(shard string) reconcile.Reconciler {
			// One reconcile lasts for as long as the shard falls to this replica.
			return reconcile.Reconciler{Reconcile: func(ctx context.Context) (time.Duration, error) {
				r.leases.HoldShard(ctx, shard, func(ctx context.Context) {
					r.workOn(ctx, shard)
					<-ctx.Done()
				})
				return reconcile.Never, nil
			}}
		},
	}.Run(ctx)
}

func (r *Replica) workOn(ctx context.Context, shard string) {
	klog.FromContext(ctx).V(1).Info("Holding shard", "shard", shard)
	r.setHeld(shard, true)
	defer r.setHeld(shard, false)
	r.work.Shard(ctx, shard)
}
