package aws

import (
	"context"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/provider"
)

const (
	// This is the rate limit of each kind of call that asks about one group, and so cannot be batched.
	groupCallsPerSecond, groupCallBurst = 2, 20
	// groupCallTimeout bounds such a call, which a read can do without.
	groupCallTimeout = 4 * time.Second
)

// history is what earlier reads of a group have shown.
type history struct {
	// lastUsed is the last state that a change was checked against.
	latest, lastUsed *group
	shortfall        shortfall
	rollout          rollout
	// outdated says why, by provider ID. It is nil until Describe has found that out.
	outdated map[string]string
}

// Read returns a group's desired capacity and instances. It has no Version,
// because AWS takes no precondition.
func (c *cloud) Read(ctx context.Context, name string) (provider.GroupState, error) {
	g, err := c.batcher.read(ctx, name)
	if err != nil {
		return provider.GroupState{}, err
	}
	state := provider.GroupState{Target: g.desired, KeepsZonesEven: len(g.zones) > 1 && !g.suspended[rebalanceProcess], SharedRateLimit: true}
	err = c.histories.with(ctx, name, func(h *history) {
		h.update(g)
		c.explainShortfall(ctx, g, &h.shortfall)
		if h.rollout.needsCheck(g) && c.rolloutLimiter.Allow() {
			c.checkRollout(ctx, g, &h.rollout)
		}
		state.Instances = slices.Concat(g.instances, h.shortfall.placeholders(g))
		for i, instance := range state.Instances {
			state.Instances[i].Outdated = h.outdated[instance.ID]
		}
		state.OutdatedUnknown = h.outdated == nil
		state.Rollout = h.rollout.reason
		state.ScaleDownBlocked = h.rollout.reason
	})
	if g.suspended[terminateProcess] {
		state.ScaleDownBlocked = terminateSuspended
	}
	return state, err
}

// update takes in a state, unless a later one has overtaken it.
func (h *history) update(g *group) {
	if h.latest == nil || !g.seen.Before(h.latest.seen) {
		h.shortfall.update(h.latest, g)
		h.latest = g
	}
}

// recent returns the group's last state, or a new one if that is older than age.
func (c *cloud) recent(ctx context.Context, name string, age time.Duration) (g *group, err error) {
	if err := c.histories.with(ctx, name, func(h *history) { g = h.latest }); err != nil {
		return nil, err
	}
	if g != nil && time.Since(g.seen) < age {
		return g, nil
	}
	if g, err = c.batcher.read(ctx, name); err != nil {
		return nil, err
	}
	return g, c.histories.with(ctx, name, func(h *history) { h.update(g) })
}
