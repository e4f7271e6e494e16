package coordinator

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/provider"
)

const (
	// discoveryTimeout keeps one call that hangs from ending discovery for good.
	discoveryTimeout = time.Minute
	// firstDiscoveryRetry is short because a provider that starts beside us may
	// need a moment. It doubles up to the discovery interval.
	firstDiscoveryRetry = 250 * time.Millisecond
)

// listing is the outcome of one discovery.
type listing struct {
	groups []provider.Group
	err    error
}

func (r *Replica) discover(ctx context.Context, listings chan<- listing) {
	retry := firstDiscoveryRetry
	for ctx.Err() == nil {
		call, cancel := context.WithTimeout(ctx, discoveryTimeout)
		groups, err := r.work.Discover(call)
		cancel()
		if ctx.Err() != nil {
			return
		}
		select {
		case listings <- listing{groups, err}:
		case <-ctx.Done():
		}
		pause := r.options.DiscoveryInterval
		if err == nil {
			retry = firstDiscoveryRetry
		} else {
			pause = min(pause, retry)
			retry = 2 * pause
		}
		sleep(ctx, pause)
	}
}

// problems are the faults last reported, by group.
type problems map[string]error

// report passes on those that are new or different since before.
func (p problems) report(before problems, to func(group string, err error)) {
	for _, group := range slices.Sorted(maps.Keys(p)) {
		if old := before[group]; old == nil || old.Error() != p[group].Error() {
			to(group, p[group])
		}
	}
}
