package aws

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

const (
	// lookupTimeout is for a whole lookup, which may take five calls.
	lookupTimeout = 8 * time.Second
	// lookupRetry is the pause after one has failed.
	lookupRetry = time.Minute
	// All groups ask at the same time, and must not use up the account's rate limit at EC2 or EKS.
	lookupsPerSecond, lookupBurst = 10, 40
)

// lookupCache is a read-through cache, so that groups share answers and AWS is seldom asked.
// It makes one lookup at a time for each key, and remembers a failure for lookupRetry.
type lookupCache[K comparable, V any] struct {
	fetch   func(context.Context, K) (V, error)
	ttl     time.Duration
	limiter *rate.Limiter
	results keyedStore[K, lookupResult[V]]
}

type lookupResult[V any] struct {
	value V
	known bool
	err   error
	// asked is from before the lookup that gave the value.
	asked, expires time.Time
}

func (c *lookupCache[K, V]) init(fetch func(context.Context, K) (V, error), ttl time.Duration) {
	c.fetch = fetch
	c.ttl = ttl
	c.limiter = rate.NewLimiter(lookupsPerSecond, lookupBurst)
}

// get prefers an outdated answer to an error, and to a wait for the rate limit.
func (c *lookupCache[K, V]) get(ctx context.Context, key K) (V, error) {
	return c.getSince(ctx, key, time.Time{})
}

// getSince is get for a caller that has no use for an answer from before the given time.
func (c *lookupCache[K, V]) getSince(ctx context.Context, key K, since time.Time) (value V, err error) {
	waitErr := c.results.with(ctx, key, func(a *lookupResult[V]) {
		usable := func() bool { return a.known && !a.asked.Before(since) }
		switch {
		case time.Now().Before(a.expires) && (usable() || a.err != nil): // The last result stands.
		case usable():
			if c.limiter.Allow() {
				c.refresh(ctx, key, a)
			}
		default:
			a.err = c.limiter.Wait(ctx)
			if a.err == nil {
				c.refresh(ctx, key, a)
			}
		}
		value = a.value
		if !usable() {
			err = a.err
		}
	})
	if waitErr != nil {
		return value, waitErr
	}
	return value, err
}

func (c *lookupCache[K, V]) refresh(ctx context.Context, key K, a *lookupResult[V]) {
	call, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	asked := time.Now()
	value, err := c.fetch(call, key)
	a.err = stableError(err)
	if err == nil {
		a.value, a.known, a.asked = value, true, asked
		a.expires = time.Now().Add(c.ttl)
	} else if ctx.Err() == nil {
		a.expires = time.Now().Add(lookupRetry)
	}
}
