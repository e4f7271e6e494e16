package coordinator

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/provider"
)

const (
	// discoveryTimeout keeps one call that hangs from ending discovery for good.
	discoveryTimeout = time.Minute
	// firstDiscoveryRetry is short because a provider that starts beside us may
	// need a moment. It doubles up to the discovery interval.
	firstDiscoveryRetry = 250 * time.Millisecond
)

// listing is what discovery has found.
type listing struct {
	// groups are from the last good listing, if listed.
	groups []provider.Group
	listed bool
	// err is set while listing fails.
	err error
}

// discovery lists the groups during one term as coordinator.
type discovery struct {
	list    func(context.Context) ([]provider.Group, error)
	changed wake.Signal

	mu   sync.Mutex
	last listing
}

func (d *discovery) run(ctx context.Context, interval time.Duration) {
	reconcile.Loop{
		Reconcile: func(ctx context.Context) (time.Duration, error) { return interval, d.discover(ctx) },
		Retry:     reconcile.Retry{Backoff: firstDiscoveryRetry, MaxBackoff: interval}, // assign reports the failure.
	}.Run(ctx)
}

func (d *discovery) discover(ctx context.Context) error {
	call, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	groups, err := d.list(call)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.last.err = err
	if err == nil {
		d.last = listing{groups: groups, listed: true}
	}
	d.changed.Fire()
	return err
}

func (d *discovery) listing() listing {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.last
}

// problems are the faults last reported, by group.
type problems map[string]error

// report passes on those that are new, different or gone since before.
func (p problems) report(before problems, to func(group string, err error)) {
	for _, group := range slices.Sorted(maps.Keys(p)) {
		if old := before[group]; old == nil || old.Error() != p[group].Error() {
			to(group, p[group])
		}
	}
	for _, group := range slices.Sorted(maps.Keys(before)) {
		if p[group] == nil {
			to(group, nil)
		}
	}
}
