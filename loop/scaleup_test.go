package loop_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

var (
	errLostReply = errors.New("connection reset")
	// Pods fit either group, so that a purchase given up too early is made again in the other.
	twoEmptyGroups = []sim.GroupConfig{group("a", 0), group("b", 0)}
)

func (c *cluster) wantBought(want int) {
	c.t.Helper()
	expect.Equal(c.t, "machines bought", c.stats("a").Bought+c.stats("b").Bought, want)
}

func TestNothingIsBoughtTwice(t *testing.T) {
	for name, hook := range map[string]func(r *replica, apply func() error) error{
		"the reply is lost": func(_ *replica, apply func() error) error { return errors.Join(apply(), errLostReply) },
		"the call is lost":  func(*replica, func() error) error { return errLostReply },
		"the call lands late": func(_ *replica, apply func() error) error {
			time.AfterFunc(55*time.Second, func() { _ = apply() })
			return errLostReply
		},
		"a crash before the call": func(r *replica, _ func() error) error { r.crash(); return errCutOff },
		"a crash after the call":  func(r *replica, apply func() error) error { r.crash(); return apply() },
		"a crash, and the call lands late": func(r *replica, apply func() error) error {
			r.crash()
			time.Sleep(55 * time.Second)
			return apply()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withEachProvider(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
				c.start(2)
				c.nextApply(hook)
				c.demand(3)
				pass(100 * time.Second)
				c.wantBought(3)
				expect.Equal(t, "nodes", len(c.nodes()), 3)
			})
		})
	}
}

func TestASuccessorRepeatsACallThatHasAPrecondition(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.start(2)
		c.nextApply(func(r *replica, _ func() error) error { r.crash(); return errCutOff })
		c.demand(3, "a")
		pass(c.options.Election.LeaseDuration + 5*time.Second)
		c.wantBought(3)
		expect.Equal(t, "the group rests", c.state().Records["a"].Backoff.Active(time.Now()), false)
	})
}

func TestAnOrderForADeadHoldersGroup(t *testing.T) {
	for name, leaseDuration := range map[string]time.Duration{"is started by the successor": 15 * time.Second, "is cancelled while there is none": 90 * time.Second} {
		t.Run(name, func(t *testing.T) {
			groups := slices.Clone(twoEmptyGroups)
			groups[0].Max, groups[1].Max = 2, 2
			inCluster(t, groups, func(t *testing.T, c *cluster) {
				c.options.Election.LeaseDuration = leaseDuration
				c.start(2)
				dead, alive := "a", "b"
				if ownership, _ := c.holder(dead).Status(); ownership.Coordinator == c.holder(dead).name {
					dead, alive = alive, dead
				}
				c.holder(dead).crash()
				c.demand(4)
				pass(5 * time.Second)
				expect.Equal(t, "bought meanwhile", []int{c.stats(dead).Bought, c.stats(alive).Bought}, []int{0, 2})
				expect.Equal(t, "unstarted", c.state().Unstarted(dead), 2)
				pass(leaseDuration + 5*time.Second)
				c.wantBought(4)
				record := c.state().Records[dead]
				expect.Equal(t, "an order was cancelled", record.Applied > 2, leaseDuration > time.Minute)
				expect.Equal(t, "the group rests", record.Backoff.Active(time.Now()), false)
			})
		})
	}
}

func TestLostStateBuysNothingTwice(t *testing.T) {
	for _, prefix := range []string{"shardscaler-orders", "shardscaler-drains", "shardscaler-group-", "shardscaler-assignment"} {
		t.Run(prefix, func(t *testing.T) {
			withEachProvider(t, twoEmptyGroups, func(_ *testing.T, c *cluster) {
				c.start(2)
				c.nextApply(func(_ *replica, apply func() error) error {
					time.Sleep(25 * time.Second)
					return apply()
				})
				c.demand(3)
				pass(2 * time.Second)
				c.lose(prefix)
				pass(50 * time.Second)
				c.wantBought(3)
				c.demand(1)
				pass(30 * time.Second)
				c.wantBought(4)
			})
		})
	}
}

func TestAPoliteStopFinishesItsCall(t *testing.T) {
	for name, refusal := range map[string]error{"accepted": nil, "refused": provider.ErrOutOfStock} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
				c.unfenced = true
				c.start(2)
				c.nextApply(func(_ *replica, apply func() error) error {
					if time.Sleep(10 * time.Second); refusal != nil {
						return refusal
					}
					return apply()
				})
				c.demand(3, "a")
				pass(time.Second)
				leaver, began := c.holder("a"), time.Now()
				leaver.stop()
				pass(2 * time.Second)
				expect.Equal(t, "handed over", c.holder("a") != leaver, true)

				<-leaver.done
				expect.Equal(t, "the stop waited for the call", time.Since(began).Round(time.Second), 9*time.Second)
				record := c.state().Records["a"]
				expect.Equal(t, "operation", record.Operation, nil)
				expect.Equal(t, "the group rests", record.Backoff.Active(time.Now()), refusal != nil)
				pass(time.Minute)
				expect.Equal(t, "bought", c.stats("a").Bought == 3, refusal == nil)
			})
		})
	}
}
