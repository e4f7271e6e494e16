package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
)

const (
	// outageTime is how long a provider may fail, as while its server restarts, before that counts.
	outageTime = 30 * time.Second
	// contactEvery is the time between checks of the provider, and contactTimeout bounds one.
	contactEvery, contactTimeout = 5 * time.Second, time.Minute
	// maxErrorText keeps a provider's error page from filling the shared state.
	maxErrorText = 1000
)

// contact is a provider that notes whether this replica reaches it.
type contact struct {
	provider.Provider

	mu sync.Mutex
	// reached is true once any read has succeeded.
	reached        bool
	reads, listing failures
	// listed is true once discovery has had an outcome.
	listed bool
	// cluster follows the fault that the shared state shows.
	cluster failures
}

// failures is an unbroken series of them, or the zero value.
type failures struct {
	since time.Time
	last  error
}

func (f *failures) note(err error) {
	switch {
	case err == nil:
		*f = failures{}
	case f.last == nil:
		*f = failures{time.Now(), err}
	default:
		f.last = err
	}
}

func (f *failures) lasted(now time.Time, limit time.Duration) bool {
	return f.last != nil && now.Sub(f.since) >= limit
}

func (c *contact) Read(ctx context.Context, group string) (provider.GroupState, error) {
	state, err := c.Provider.Read(ctx, group)
	c.noteRead(ctx, err)
	return state, err
}

func (c *contact) noteRead(ctx context.Context, err error) {
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reached = c.reached || err == nil
	c.reads.note(err)
}

// discover is Groups for the coordinator.
func (c *contact) discover(ctx context.Context) ([]provider.Group, error) {
	groups, err := c.Groups(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !errors.Is(ctx.Err(), context.Canceled) {
		c.listed = true
		c.listing.note(err)
	}
	return groups, err
}

// forgetDiscovery ends a term as coordinator.
func (c *contact) forgetDiscovery() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed = false
	c.listing = failures{}
}

// discoveryError is known once discovery has succeeded, or has failed for long enough.
func (c *contact) discoveryError(now time.Time) (text string, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listing.lasted(now, outageTime) {
		return fmt.Sprintf("%.*s", maxErrorText, c.listing.last), true
	}
	return "", c.listed && c.listing.last == nil
}

// ready says why this replica could not be trusted with groups, if it could not.
func (c *contact) ready(now time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.reads.lasted(now, outageTime), !c.reached && c.reads.last != nil:
		return c.unreadableError(now)
	case !c.reached:
		return errors.New("the provider has not answered yet")
	}
	return nil
}

// lost says why a restart is worth trying. It is not for a process that has never reached
// the provider, which may be the outcome of that very restart.
func (c *contact) lost(now time.Time, limit time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reached && c.reads.lasted(now, limit) {
		return c.unreadableError(now)
	}
	return nil
}

// unreadableError leaves the provider's error out: any pod may be able to ask a probe.
func (c *contact) unreadableError(now time.Time) error {
	return fmt.Errorf("the provider has not been readable for %s", now.Sub(c.reads.since).Round(time.Second))
}

// failingSince is when the provider began to fail the whole cluster, or zero.
func (c *contact) failingSince() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cluster.since
}

// needsCheck takes in the cluster's fault, and says whether the controllers' reads leave the question open.
func (c *contact) needsCheck(fault string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if fault == "" {
		c.cluster.note(nil)
	} else {
		c.cluster.note(errors.New(fault))
	}
	return !c.reached || c.reads.last != nil || fault != ""
}

// keepContact reads a healthy group, whoever holds it, while there is doubt. That tells a bad
// group from a provider that this replica cannot reach, and speaks for a replica without groups.
func (r *Replica) keepContact(ctx context.Context) {
	round := -1
	reconcile.Every(contactEvery, func(ctx context.Context) error {
		round++
		return r.checkContact(ctx, round)
	}, func(ctx context.Context, err error) {
		r.report.Error(ctx, "provider", fmt.Errorf("checking the provider: %w", err))
	}).Run(ctx)
}

func (r *Replica) checkContact(ctx context.Context, round int) error {
	v := r.views.Recent()
	if !r.contact.needsCheck(v.ProviderFault()) {
		return nil
	}
	ctx, cancel := context.WithTimeout(provider.AllowCached(ctx), max(contactTimeout, r.options.Provider.CallTimeout))
	defer cancel()
	if len(v.Groups) == 0 {
		_, err := r.contact.Groups(ctx)
		r.contact.noteRead(ctx, err)
		return err
	}
	groups := slices.DeleteFunc(slices.Clone(v.Groups), func(g *view.Group) bool { return g.Record.ProviderError() != "" })
	if len(groups) == 0 {
		groups = v.Groups
	}
	_, err := r.contact.Read(ctx, groups[round%len(groups)].ID)
	return err
}
