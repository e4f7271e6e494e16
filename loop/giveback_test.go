package loop_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// otherDemands each add something that counts on the upcoming nodes of group a, if anything.
var otherDemands = map[string]struct {
	add  func(c requests)
	kept bool
}{
	"nothing":                {func(requests) {}, false},
	"a pod of another group": {func(c requests) { c.addPending("other", 1, "b", nil) }, false},
	"pods":                   {func(c requests) { c.addPending("other", 3, "a", nil) }, true},
	"a request":              {func(c requests) { c.atomic("other", "3 a") }, true},
}

func TestStartingNodesAreGivenBackUnlessSomethingCountsOnThem(t *testing.T) {
	for name, other := range otherDemands {
		t.Run(name, func(t *testing.T) {
			groups := groupsOf(3, 9)
			groups[0].Faults = sim.Faults{
				StartupTaint: "startup-taint.cluster-autoscaler.kubernetes.io/driver", StartupTime: metav1.Duration{Duration: 5 * time.Minute},
			}
			withRequests(t, groups, func(t *testing.T, c requests) {
				c.start(2)
				c.atomic("job", "3 a")
				pass(5 * time.Second)
				expect.NoError(t, c.objects.Delete(t.Context(), "job", metav1.DeleteOptions{}))
				pass(5 * time.Second)
				other.add(c)
				pass(90 * time.Second)
				want := sim.Stats{Bought: 3, Removed: 3}
				if other.kept {
					want = sim.Stats{Bought: 3, Size: 3}
				}
				expect.Equal(t, "a, before any of its nodes is Ready", c.stats("a"), want)
			})
		})
	}
}

func TestUnstartedOrdersAreCancelledUnlessSomethingCountsOnThem(t *testing.T) {
	for name, other := range otherDemands {
		t.Run(name, func(t *testing.T) {
			withRequests(t, groupsOf(4, 9), func(t *testing.T, c requests) {
				c.start(2)
				c.nextApply(func(_ *replica, apply func() error) error {
					time.Sleep(8 * time.Second)
					return apply()
				})
				c.atomic("first", "1 a")
				pass(2 * time.Second)
				c.atomic("second", "3 a")
				pass(2 * time.Second)
				expect.Equal(t, "orders behind the slow call", c.state().Unstarted("a"), 3)
				for _, request := range []string{"first", "second"} {
					expect.NoError(t, c.objects.Delete(t.Context(), request, metav1.DeleteOptions{}))
				}
				other.add(c)
				pass(15 * time.Second)
				want := 1
				if other.kept {
					want = 4
				}
				expect.Equal(t, "bought", c.stats("a").Bought, want)
			})
		})
	}
}
