package coordinator

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/shard"
)

const (
	publishTimeout = 10 * time.Second
	publishRetry   = 500 * time.Millisecond
)

// coordinate is what the elected coordinator does.
func (r *Replica) coordinate(ctx context.Context) {
	klog.FromContext(ctx).Info("Elected coordinator", "replica", r.options.Name)
	discovered := &discovery{list: r.work.Discover}
	// Not waited for: a provider that hangs must not delay a handover.
	go discovered.run(ctx, r.options.DiscoveryInterval)
	var running sync.WaitGroup
	running.Go(func() { r.work.Coordinate(ctx) })
	running.Go(func() { r.leases.Sweep(ctx, r.hasGroups) })
	r.assign(ctx, discovered)
	running.Wait()
}

func (r *Replica) hasGroups(shard string) bool {
	return r.assignments.Assignment().Replicas[shard] != ""
}

// assignmentInputs are what an assignment is made from.
type assignmentInputs struct {
	members []string
	rules   shard.Rules
	listing
}

// next returns the assignment that should follow the current one.
func (in *assignmentInputs) next(current shard.Assignment) shard.Assignment {
	if in.listed {
		current.Groups, _ = in.rules.AssignShards(in.groups, current.Groups)
	} else {
		current.Groups = in.rules.Repin(current.Groups)
	}
	return current.Rebalance(in.members, in.rules.Preferred)
}

func (in *assignmentInputs) problems() problems {
	_, found := in.rules.AssignShards(in.groups, nil)
	if in.err != nil {
		found[""] = in.err
	}
	return found
}

// assign keeps the published assignment in line with its inputs until ctx ends.
func (r *Replica) assign(ctx context.Context, discovered *discovery) {
	var reported problems
	defer func() { problems{}.report(reported, r.work.Problem) }()
	reconcile.Loop{
		Watches: []*wake.Signal{&discovered.changed, r.assignments.Changed(), &r.OwnershipChanged, r.work.RulesChanged},
		Reconcile: func(ctx context.Context) (time.Duration, error) {
			inputs := &assignmentInputs{members: r.Ownership().Members, rules: r.work.Rules(), listing: discovered.listing()}
			found := inputs.problems()
			found.report(reported, r.work.Problem)
			reported = found
			return reconcile.Never, r.publish(ctx, inputs)
		},
		Retry: reconcile.Retry{Backoff: publishRetry, Report: func(ctx context.Context, err error) {
			klog.FromContext(ctx).Error(err, "Cannot publish the assignment")
		}},
	}.Run(ctx)
}

func (r *Replica) publish(ctx context.Context, inputs *assignmentInputs) error {
	// A coordinator that is not a member itself is about to resign.
	if !slices.Contains(inputs.members, r.options.Name) || !inputs.listed && len(r.assignments.Assignment().Groups) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	return r.assignments.Publish(ctx, inputs.next)
}
