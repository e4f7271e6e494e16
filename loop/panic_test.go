package loop_test

import (
	"context"
	"regexp"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

// brittle panics in one kind of call for group a.
type brittle struct {
	provider.Provider
	call string
}

func (b brittle) trip(call, group string) {
	if call == b.call && group == "a" {
		panic("a bug in " + call)
	}
}

func (b brittle) Describe(ctx context.Context, group string) (provider.Description, error) {
	b.trip("Describe", group)
	return b.Provider.Describe(ctx, group)
}

func (b brittle) Read(ctx context.Context, group string) (provider.GroupState, error) {
	b.trip("Read", group)
	return b.Provider.Read(ctx, group)
}

func TestAPanicInOneGroupsReadingStopsNoOther(t *testing.T) {
	for _, call := range []string{"Describe", "Read"} {
		t.Run(call, func(t *testing.T) {
			inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
				c.wrap = func(cloud provider.Provider) provider.Provider { return brittle{cloud, call} }
				c.start(1)
				c.demand(2)
				pass(15 * time.Second)
				expect.Equal(t, "bought of a and b", []int{c.stats("a").Bought, c.stats("b").Bought}, []int{0, 2})
				_, metrics := c.replicas[0].get("/metrics")
				expect.Equal(t, "it is counted", regexp.MustCompile(`errors_total{type="cloudProviderError"} [1-9]`).MatchString(metrics), true)
			})
		})
	}
}

func TestAChangeThatPanicsMayHaveLandedAndIsNotMadeTwice(t *testing.T) {
	withEachProvider(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.start(1)
		c.nextApply(func(_ *replica, apply func() error) error {
			time.AfterFunc(5*time.Second, func() { _ = apply() }) // A fenced cloud refuses the later of two.
			panic("a bug in Apply")
		})
		c.demand(2, "a")
		pass(time.Second)
		c.demand(1, "b")
		pass(15 * time.Second)
		expect.Equal(t, "bought of a and b", []int{c.stats("a").Bought, c.stats("b").Bought}, []int{2, 1})
	})
}
