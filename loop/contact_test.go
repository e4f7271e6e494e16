package loop_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// listing stands for the call Groups among the names of groups.
const listing = "the listing"

// revocable fails the calls for the groups that it is told to.
type revocable struct {
	provider.Provider
	revoked *atomic.Pointer[[]string]
}

// makeRevocable applies to the replicas that are started from now on.
func (c *cluster) makeRevocable() (revoke func(groups ...string)) {
	revoked := new(atomic.Pointer[[]string])
	revoked.Store(new([]string))
	c.wrap = func(cloud provider.Provider) provider.Provider { return revocable{cloud, revoked} }
	return func(groups ...string) { revoked.Store(&groups) }
}

var errRevoked = errors.New("the role is revoked")

func (r revocable) Groups(ctx context.Context) ([]provider.Group, error) {
	if slices.Contains(*r.revoked.Load(), listing) {
		return nil, errRevoked
	}
	return r.Provider.Groups(ctx)
}

func (r revocable) Read(ctx context.Context, group string) (provider.GroupState, error) {
	if slices.Contains(*r.revoked.Load(), group) {
		return provider.GroupState{}, errRevoked
	}
	return r.Provider.Read(ctx, group)
}

func wantProbes(t *testing.T, replicas []*replica, alive, ready bool) {
	t.Helper()
	for _, r := range replicas {
		liveness, _ := r.get("/health-check")
		readiness, _ := r.get("/readyz")
		expect.Equal(t, r.name+" is alive and ready", []bool{liveness == http.StatusOK, readiness == http.StatusOK}, []bool{alive, ready})
	}
}

func (c *cluster) sinceMainSucceeded() time.Duration {
	for _, r := range c.replicas {
		for _, at := range r.series("mainSuccessful") {
			return time.Since(time.Unix(int64(at), 0))
		}
	}
	c.t.Fatal("no replica coordinates")
	return 0
}

func TestADeadProviderShowsEverywhereUntilItIsBack(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Liveness.MaxFailing = 3 * time.Minute
		revoke := c.makeRevocable()
		c.start(3) // One of them holds no shard.
		wantProbes(t, c.replicas, true, true)

		revoke("a", "b") // A listing from a cache goes on working.
		pass(20 * time.Second)
		wantProbes(t, c.replicas, true, true)
		pass(100 * time.Second)
		wantProbes(t, c.replicas, true, false)
		expect.Equal(t, "mainSuccessful stands still", c.sinceMainSucceeded() > 90*time.Second, true)
		c.wantSums("shardscaler_", "provider_failing 1", "provider_readable 0")
		c.wantSums("cluster_autoscaler_", "cluster_safe_to_autoscale 0")
		c.wantStatus("status: Unhealthy")
		c.wantStatus(errRevoked.Error())
		c.wantEvent("ProviderFailing", "")
		c.replicas[0].wantOnPage(t, "/", "no node group can be read")
		pass(2 * time.Minute)
		wantProbes(t, c.replicas, false, false)

		c.start(1)
		pass(4 * time.Minute)
		wantProbes(t, c.replicas[3:], true, false) // A restart is not followed by another.

		revoke()
		pass(30 * time.Second)
		wantProbes(t, c.replicas, true, true)
		expect.Equal(t, "mainSuccessful goes on", c.sinceMainSucceeded() < 15*time.Second, true)
		c.wantSums("shardscaler_", "provider_failing 0", "provider_readable 4")
	})
}

func TestAfterAnOutagePodsDoNotGoToWhicheverGroupIsReadFirst(t *testing.T) {
	for name, tc := range map[string]struct {
		stillRevoked []string
		bought       []int
	}{
		"the better group follows":    {nil, []int{2, 0}},
		"the better group stays away": {[]string{"a"}, []int{0, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			groups := slices.Clone(twoEmptyGroups)
			groups[1].CPU, groups[1].Memory = "5", "64Gi"
			inCluster(t, groups, func(t *testing.T, c *cluster) {
				revoke := c.makeRevocable()
				c.start(2)
				revoke("a", "b")
				pass(time.Minute)
				c.demand(2)
				revoke("a")
				for c.state().Records["b"].ReadError != "" {
					pass(time.Second)
				}
				revoke(tc.stillRevoked...)
				pass(25 * time.Second)
				expect.Equal(t, "bought", []int{c.stats("a").Bought, c.stats("b").Bought}, tc.bought)
			})
		})
	}
}

func TestAReplicaThatCouldNotStartAgainIsNotRestartedForAnOutage(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Liveness.MaxFailing, c.options.Liveness.StartNeedsProvider = time.Minute, true
		revoke := c.makeRevocable()
		c.start(1)
		revoke("a", "b", listing)
		pass(2 * time.Minute)
		wantProbes(t, c.replicas, true, false)
	})
}

func TestOneUnreadableGroupFailsNoProbeNotEvenItsHolders(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Liveness.MaxFailing = time.Minute
		revoke := c.makeRevocable()
		c.start(2)
		revoke("a")
		c.demand(1, "b")
		for range 20 {
			pass(7 * time.Second)
			wantProbes(t, c.replicas, true, true)
		}
		c.wantBought(1)
		expect.Equal(t, "mainSuccessful goes on", c.sinceMainSucceeded() < 15*time.Second, true)
		c.wantSums("shardscaler_", "provider_failing 0", `group_unreadable{node_group="a",shard="a"} 1`, `group_unreadable{node_group="b",shard="b"} 0`)
		c.wantStatus("status: Unhealthy")
	})
}

func TestANewReplicaWithBadCredentialsNeverBecomesReady(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.start(2)
		c.makeRevocable()("a", "b", listing)
		c.start(1)
		wantProbes(t, c.replicas[2:], true, false)
		pass(time.Minute)
		wantProbes(t, c.replicas[2:], true, false)
		wantProbes(t, c.replicas[:2], true, true)
	})
}

func TestAListingThatKeepsFailingIsTold(t *testing.T) {
	for _, fromTheStart := range []bool{true, false} {
		t.Run(fmt.Sprint("from the start: ", fromTheStart), func(t *testing.T) {
			inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
				revoke := c.makeRevocable()
				if fromTheStart {
					revoke(listing)
				}
				c.start(2)
				revoke(listing)
				pass(time.Minute)
				wantProbes(t, c.replicas, true, !fromTheStart)
				c.wantStatus("cannot list")
				c.wantSums("shardscaler_", "provider_failing 1")
				expect.Equal(t, "what the commands read", c.state().Setup.DiscoveryError, errRevoked.Error())

				revoke()
				pass(20 * time.Second)
				expect.Equal(t, "and later", c.state().Setup.DiscoveryError, "")
			})
		})
	}
}

func TestThePriceExpanderWithoutPricesIsTold(t *testing.T) {
	for name, test := range map[string]struct {
		a, b float64
		want string
	}{
		"no prices":   {0, 0, "all figures are relative"},
		"one missing": {1, 0, "has no price for group b"},
		"all priced":  {1, 2, ""},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := group("a", 0), group("b", 0)
			a.HourlyPrice, b.HourlyPrice = test.a, test.b
			inCluster(t, []sim.GroupConfig{a, b}, func(t *testing.T, c *cluster) {
				c.options.ScaleUp.Expanders = "price"
				c.start(1)
				c.demand(1)
				pass(5 * time.Second)
				c.wantBought(1)
				_, page := c.replicas[0].get("/")
				expect.Equal(t, "the page has a problem", strings.Contains(page, "--expander=price"), test.want != "")
				if test.want != "" {
					pass(checked)
					c.wantEvent("PricesMissing", test.want)
				}
			})
		})
	}
}
