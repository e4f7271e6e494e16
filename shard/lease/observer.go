package lease

import (
	"context"
	"maps"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/shardscaler/shardscaler/internal/wake"
)

// observer is the cache of all our Leases. It is a reflector's store, not an
// informer's handler, so that a new listing takes effect all at once.
type observer struct {
	identity string
	duration time.Duration
	// changed fires at each event and expiry.
	changed wake.Signal

	mu     sync.Mutex
	latest snapshot
	// nextExpiry is nil until a Lease has been seen.
	nextExpiry *time.Timer
}

// snapshot is immutable.
type snapshot struct {
	// leases is nil until the first listing.
	leases observedLeases
	// currentAt is when this process sent the latest of its own writes that has
	// come back. Events keep their order, so nothing from before is missing.
	currentAt time.Time
	// lastEventAt is when the API server last told us anything.
	lastEventAt time.Time
}

func (o *observer) snapshot() snapshot {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.latest
}

// await returns the first snapshot that is ready, or false if ctx ends first.
func (o *observer) await(ctx context.Context, ready func(snapshot) bool) (latest snapshot, ok bool) {
	ok = o.changed.Until(ctx, func() bool {
		latest = o.snapshot()
		return latest.leases != nil && ready(latest)
	})
	return latest, ok
}

func (o *observer) Add(object any) error { return o.Update(object) }

func (o *observer) Update(object any) error {
	o.edit(func(leases observedLeases) { o.observe(leases, object.(*coordinationv1.Lease)) })
	return nil
}

func (o *observer) Delete(object any) error {
	o.edit(func(leases observedLeases) { delete(leases, object.(*coordinationv1.Lease).Name) })
	return nil
}

func (o *observer) Replace(objects []any, _ string) error {
	o.edit(func(leases observedLeases) {
		gone := maps.Clone(leases)
		for _, object := range objects {
			lease := object.(*coordinationv1.Lease)
			o.observe(leases, lease)
			delete(gone, lease.Name)
		}
		for name := range gone {
			delete(leases, name)
		}
	})
	return nil
}

func (o *observer) Resync() error { return nil }

func (o *observer) edit(change func(observedLeases)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	leases := make(observedLeases, len(o.latest.leases))
	maps.Copy(leases, o.latest.leases)
	change(leases)
	leases.followMembers()
	o.latest.leases = leases
	o.latest.lastEventAt = time.Now()
	o.fireNowAndAtExpiry()
}

// fireNowAndAtExpiry needs the lock.
func (o *observer) fireNowAndAtExpiry() {
	if o.nextExpiry != nil {
		o.nextExpiry.Stop()
	}
	if next, found := o.latest.leases.nextExpiry(time.Now()); found {
		o.nextExpiry = time.AfterFunc(time.Until(next), func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.fireNowAndAtExpiry()
		})
	}
	o.changed.Fire()
}

func (o *observer) observe(leases observedLeases, lease *coordinationv1.Lease) {
	now := time.Now()
	seen := leases[lease.Name].updated(lease, now, o.duration)
	leases[lease.Name] = seen
	if seen.holder() == o.identity && lease.Spec.RenewTime != nil {
		// Going by its age puts our own timestamp back on the monotonic clock.
		age := max(now.Sub(lease.Spec.RenewTime.Time), 0)
		if sentAt := now.Add(-age); sentAt.After(o.latest.currentAt) {
			o.latest.currentAt = sentAt
		}
	}
}
