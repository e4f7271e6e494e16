// Package coordinator is what a replica runs to take part: it joins the ring,
// holds the shards that fall to it and, when elected, discovers the node groups
// and assigns their shards.
//
// It is exported only for the other parts of shardscaler. It is no API, and may change in any release.
package coordinator

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/shard/lease"
)

const healthInterval = 250 * time.Millisecond

// Replica is one process's part in dividing the work.
type Replica struct {
	// OwnershipChanged fires when what Ownership returns has changed.
	OwnershipChanged wake.Signal

	options     Options
	assignments AssignmentStore
	work        Work
	leases      leases

	mu        sync.Mutex
	held      map[string]bool
	ownership Ownership
}

// New prepares a replica. The client should serve nothing but Leases, so that
// other traffic cannot starve renewals. A lone replica does not use it.
func New(client kubernetes.Interface, assignments AssignmentStore, o Options, w Work) *Replica {
	r := &Replica{options: o, assignments: assignments, work: w, held: map[string]bool{}}
	if o.Elect {
		timings := lease.Timings{Duration: o.LeaseDuration, RenewDeadline: o.RenewDeadline, RetryPeriod: o.RetryPeriod}
		r.leases = lease.New(client.CoordinationV1().Leases(o.Namespace), o.Name, timings)
	} else {
		r.leases = singleReplica{name: o.Name, assignments: assignments}
	}
	return r
}

// Run takes part until ctx ends. It then leaves the ring, stops the work,
// releases its Leases and returns nil. It fails only for invalid options.
func (r *Replica) Run(ctx context.Context) error {
	if err := r.options.Validate(); err != nil {
		return err
	}
	r.leases.Changed().OnFire(ctx, r.refreshOwnership)
	var running sync.WaitGroup
	running.Go(func() { r.leases.Watch(ctx) })
	for r.awaitHealth(ctx, true) {
		r.serveWhileHealthy(ctx)
	}
	running.Wait()
	return nil
}

func (r *Replica) serveWhileHealthy(ctx context.Context) {
	healthy, resign := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { r.leases.Join(healthy, r.serve) })
	r.awaitHealth(ctx, false)
	resign()
	serving.Wait()
}

// awaitHealth waits until health is as wanted, or returns false if ctx ends first.
func (r *Replica) awaitHealth(ctx context.Context, wanted bool) bool {
	for ctx.Err() == nil {
		if err := r.work.Healthy(); (err == nil) == wanted {
			if err != nil {
				klog.FromContext(ctx).Error(err, "Leaving the ring until this replica recovers")
			}
			return true
		}
		wake.Sleep(ctx, wake.UntilTick(time.Now(), healthInterval))
	}
	return false
}

// serve is what a member does.
func (r *Replica) serve(ctx context.Context) {
	klog.FromContext(ctx).Info("Joined the ring", "replica", r.options.Name)
	// Nothing may be decided on the members as they were before joining.
	r.refreshOwnership()
	var running sync.WaitGroup
	running.Go(func() { r.leases.HoldCoordinator(ctx, r.coordinate) })
	r.holdShards(ctx)
	running.Wait()
}
