package coordinator

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

// nextDiscovery is long enough for one discovery and the moves that follow.
const nextDiscovery = 10*time.Second + promptly

func TestRebalancingNeedsNoDiscovery(t *testing.T) {
	faults := map[string]func(*cluster){
		"hung":    func(c *cluster) { c.provider.shut.set(true) },
		"failing": func(c *cluster) { c.listing.set(listing{err: errors.New("throttled")}) },
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, c *cluster) {
				all := c.startSettled(2)
				fault(c)
				time.Sleep(3 * discoveryTimeout)
				if diff := cmp.Diff([]string{""}, c.problems.now()); diff != "" {
					t.Error(diff)
				}
				newcomer := c.start(defaults("newcomer"))
				c.settles(promptly, all[0], all[1], newcomer)
				all[0].stop()
				c.settles(promptly, all[1], newcomer)
				if got := len(c.assignments.assignment.now().Groups); got != 100 {
					t.Errorf("%d groups remain of 100", got)
				}
			})
		})
	}
}

func TestAProviderThatStartsLate(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		c.listing.set(listing{err: errors.New("connection refused")})
		p := c.start(defaults("scaler-0"))
		time.Sleep(time.Second)
		c.listing.set(listing{groups: groups(3)})
		c.settles(time.Second, p)
	})
}

func TestBadGroupsAreReportedOncePerChange(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		good := []provider.Group{{ID: "a", Pin: "blue", Max: 5}, {ID: "b", Pin: "green", Max: 5}}
		bad := []provider.Group{{ID: "a", Err: errors.New("unreadable")}, {ID: "b", Pin: "green", Max: 7}, {ID: "c", Min: 2, Max: 1}}
		c.listing.set(listing{groups: good})
		c.startSettled(1)
		for _, found := range [][]provider.Group{bad, bad, good, bad} {
			c.listing.set(listing{groups: found})
			time.Sleep(nextDiscovery)
		}
		if diff := cmp.Diff([]string{"a", "c", "a is mended", "c is mended", "a", "c"}, c.problems.now()); diff != "" {
			t.Error(diff)
		}
		want := []shard.Group{{ID: "a", Shard: "blue", Pin: "blue", Max: 5}, {ID: "b", Shard: "green", Pin: "green", Max: 7}}
		if diff := cmp.Diff(want, c.assignments.assignment.now().Groups); diff != "" {
			t.Error(diff)
		}
	})
}

func TestRulesApplyAtOnce(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		all := c.startSettled(2)
		for ordinal, p := range all {
			c.rules.set(shard.Rules{Shards: 16, Pin: func(string) string { return "blue" }, Preferred: map[string]int{"blue": ordinal}})
			c.settles(promptly, all...)
			if ownership := p.Ownership(); !ownership.Held["blue"] {
				t.Errorf("%s does not hold blue: %v", p.name, ownership.Holders)
			}
		}
		want := []string{"shardscaler-coordinator", "shardscaler-member-scaler-0", "shardscaler-member-scaler-1", "shardscaler-shard-blue"}
		if diff := cmp.Diff(want, c.leaseNames()); diff != "" {
			t.Errorf("shards without groups keep their Leases: %s", diff)
		}
	})
}

func TestALostAssignmentIsPublishedAgain(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		all := c.startSettled(2)
		c.assignments.assignment.set(shard.Assignment{})
		c.settles(promptly, all...)
	})
}

func TestAFailedPublicationIsRetried(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		c.assignments.jam.shut.set(true)
		options := defaults("scaler-0")
		options.DiscoveryInterval = time.Hour
		p := c.start(options)
		time.Sleep(publishTimeout + time.Millisecond)
		c.assignments.jam.shut.set(false)
		c.settles(publishRetry, p)
	})
}
