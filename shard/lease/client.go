// Package lease keeps a replica's membership, and its hold on shards and on the
// coordinator's role, in Kubernetes Leases.
//
// It is exported only for the other parts of shardscaler. It is no API, and may change in any release.
package lease

import (
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/wake"
)

// Timings are those of leaderelection, and must meet its conditions:
// Duration > RenewDeadline > 1.2 × RetryPeriod > 0.
type Timings struct {
	// Duration is how long others wait after a renewal, rounded up to seconds.
	Duration time.Duration
	// RenewDeadline is how long work goes on after a renewal.
	RenewDeadline time.Duration
	// RetryPeriod is the time between renewals of a member Lease.
	RetryPeriod time.Duration
}

// Client is one process's access to the Leases. Its other methods make progress
// only while Watch runs.
type Client struct {
	api         coordinationclient.LeaseInterface
	identity    string
	memberLease string
	timings     Timings
	observer    *observer
}

// New returns a client with a new identity for the named replica.
func New(api coordinationclient.LeaseInterface, replica string, timings Timings) *Client {
	identity := newIdentity(replica)
	return &Client{
		api: api, identity: identity, memberLease: memberLease(replica), timings: timings,
		observer: &observer{identity: identity, duration: timings.Duration},
	}
}

// Watch observes all Leases until ctx ends. Renewals never cease, so a watch
// that falls silent is broken, and is started afresh.
func (c *Client) Watch(ctx context.Context) {
	for ctx.Err() == nil {
		reflector := cache.NewReflectorWithOptions(c.source(), &coordinationv1.Lease{}, c.observer, cache.ReflectorOptions{
			Name: "leases",
			// A growing back-off would keep us out of the ring long after an outage.
			Backoff: &wait.Backoff{Duration: c.timings.RetryPeriod / 2, Jitter: 1},
		})
		watching, stop := context.WithCancel(ctx)
		var running sync.WaitGroup
		running.Go(func() { reflector.RunWithContext(watching) })
		c.awaitOlder(ctx, c.timings.RenewDeadline, func(s snapshot) time.Time { return s.lastEventAt })
		stop()
		running.Wait()
	}
}

// source starts every watch from a new list of the latest Leases, which are few. A watch that
// was resumed across a restore of etcd would keep versions that no conditional update can ever match.
func (c *Client) source() cache.ListerWatcher {
	justListed := false
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			justListed = true
			return c.api.List(ctx, metav1.ListOptions{LabelSelector: label})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				options.ResourceVersion = ""
			} else if !justListed {
				return nil, apierrors.NewResourceExpired("a watch on the Leases is not resumed")
			}
			justListed = false
			options.LabelSelector = label
			return c.api.Watch(ctx, options)
		},
	}
}

// awaitOlder waits for at least age, and until a moment is that long ago.
func (c *Client) awaitOlder(ctx context.Context, age time.Duration, moment func(snapshot) time.Time) {
	for left := age; left > 0 && wake.Sleep(ctx, left); {
		left = time.Until(moment(c.observer.snapshot()).Add(age))
	}
}

// State returns who holds what.
func (c *Client) State() State {
	latest := c.observer.snapshot()
	return latest.leases.state(c.timings.expiryCutoff(latest.currentAt, time.Now()))
}

// Changed fires when the State may have changed, which includes every renewal.
func (c *Client) Changed() *wake.Signal { return &c.observer.changed }

// Sweep deletes, until ctx ends, the Leases of dead replicas and of shards that are
// not in use. It does so at once: a replica that started after a crash would
// otherwise count a whole Duration from its own first list.
func (c *Client) Sweep(ctx context.Context, inUse func(shard string) bool) {
	for {
		var garbage []*coordinationv1.Lease
		_, ok := c.observer.await(ctx, func(s snapshot) bool {
			garbage = s.leases.garbage(c.timings.expiryCutoff(s.currentAt, time.Now()), inUse)
			return len(garbage) > 0
		})
		if !ok {
			return
		}
		for _, lease := range garbage {
			c.delete(ctx, lease)
		}
		c.awaitChange(ctx, garbage[0].Name, garbage[0].ResourceVersion)
	}
}

func (c *Client) delete(ctx context.Context, lease *coordinationv1.Lease) {
	request, cancel := context.WithTimeout(ctx, c.timings.RenewDeadline)
	defer cancel()
	err := c.api.Delete(request, lease.Name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion))
	if err != nil && !lostRace(err) && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Cannot delete an unused Lease", "lease", lease.Name)
	}
}

// awaitChange paces attempts: it waits until a Lease has left the given
// version, or for RetryPeriod.
func (c *Client) awaitChange(ctx context.Context, name, version string) {
	ctx, cancel := context.WithTimeout(ctx, c.timings.RetryPeriod)
	defer cancel()
	c.observer.await(ctx, func(s snapshot) bool { return s.leases[name].version() != version })
}

// lostRace says whether a write failed only because another came first.
func lostRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}
