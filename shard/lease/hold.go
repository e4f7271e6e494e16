package lease

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/klog/v2"
)

// Join runs work whenever this process is a member, until ctx ends. Only one
// process at a time is the member of a given name; another waits its turn.
//
// Membership ends as soon as work is told to stop, not once it has, so that
// others are ready for each shard the moment it is released.
func (c *Client) Join(ctx context.Context, work func(context.Context)) {
	name := c.memberLease
	first, listed := c.observer.await(ctx, func(snapshot) bool { return true })
	if listed && !first.leases[name].acquirableBy(c.identity, time.Now()) {
		klog.FromContext(ctx).Info("Another process has this replica's name; waiting until it stops or its Lease expires",
			"lease", name, "holder", first.leases[name].holder())
	}
	for ctx.Err() == nil {
		var working sync.WaitGroup
		c.holdOnce(ctx, name, func(ctx context.Context) {
			if c.awaitOwnRenewal(ctx, name) {
				working.Go(func() { work(ctx) })
				c.awaitOlder(ctx, c.timings.Duration, func(s snapshot) time.Time { return s.currentAt })
			}
			if ctx.Err() == nil {
				klog.FromContext(ctx).Error(nil,
					"Leaving the ring: own renewals not seen for a Lease duration, so the watch is dead or the process was frozen")
			}
		})
		working.Wait()
	}
}

// awaitOwnRenewal waits for the cache to catch up with a Lease just acquired.
func (c *Client) awaitOwnRenewal(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, c.timings.Duration)
	defer cancel()
	_, ok := c.observer.await(ctx, func(s snapshot) bool {
		return s.leases[name].holder() == c.identity && time.Since(s.currentAt) < c.timings.RenewDeadline
	})
	return ok
}

// HoldShard runs work whenever this process holds the shard, until ctx ends.
// The caller must end ctx when the membership ends.
// Work must run until its context ends. The Lease is released when it returns.
func (c *Client) HoldShard(ctx context.Context, shard string, work func(context.Context)) {
	for ctx.Err() == nil {
		c.holdOnce(ctx, shardPrefix+shard, work)
	}
}

// HoldCoordinator is like HoldShard, for the coordinator's role.
func (c *Client) HoldCoordinator(ctx context.Context, work func(context.Context)) {
	for ctx.Err() == nil {
		c.holdOnce(ctx, coordinatorLease, work)
	}
}

// holdOnce waits until a Lease can be acquired, makes one attempt at it, and runs work for
// as long as it is held. Each attempt has a new elector, because an elector
// tries at once only when it starts.
//
// Renewals end when work is told to stop, so work that is wedged loses the
// Lease by expiry.
func (c *Client) holdOnce(ctx context.Context, name string, work func(context.Context)) {
	latest, ok := c.observer.await(ctx, func(s snapshot) bool {
		// With a dead watch we could win a Lease, but not know what to do with it.
		return time.Since(s.lastEventAt) < c.timings.Duration && s.leases[name].acquirableBy(c.identity, c.expiredAsOf(name, s))
	})
	if !ok {
		return
	}
	logger := klog.FromContext(ctx).WithValues("lease", name)
	holding, end := context.WithCancelCause(ctx)
	defer end(nil) // If work panics, the renewals must not go on without it.
	lock := &lock{client: c, name: name, lease: latest.leases[name].lease, logger: logger, end: end}
	acquired := make(chan struct{})
	var electing sync.WaitGroup
	electing.Go(func() {
		c.elect(holding, lock, acquired)
		end(errNotRenewed)
	})
	select {
	case <-acquired:
		logger.V(1).Info("Acquired Lease")
		work(holding)
		if ctx.Err() == nil && holding.Err() != nil {
			logger.Error(context.Cause(holding), "Lost Lease")
		}
	case <-holding.Done():
	}
	end(nil)
	electing.Wait()
	lock.release(ctx)
	c.awaitChange(ctx, name, latest.leases[name].version())
}

// expiredAsOf is the moment at which to judge whether a Lease has expired. A write to a member Lease conflicts
// with any renewal that the cache lacks. A write to another Lease does not, so there the cache must be known to be current.
func (c *Client) expiredAsOf(name string, s snapshot) time.Time {
	if isMemberLease(name) {
		return time.Now()
	}
	return c.timings.expiryCutoff(s.currentAt, time.Now())
}

func (c *Client) elect(ctx context.Context, lock *lock, acquired chan<- struct{}) {
	// The elector would log each lost race as an error. The lock logs real ones.
	leaderelection.RunOrDie(klog.NewContext(ctx, klog.Logger{}), leaderelection.LeaderElectionConfig{
		Name:          lock.name,
		Lock:          lock,
		LeaseDuration: (c.timings.Duration + lock.renewalPause() + time.Second - 1).Truncate(time.Second),
		RenewDeadline: c.timings.RenewDeadline,
		RetryPeriod:   c.timings.RetryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(acquired) },
			OnStoppedLeading: func() {},
		},
	})
}
