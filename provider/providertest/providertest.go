// Package providertest checks that a provider keeps the contract that the autoscaler relies on.
package providertest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/provider"
)

// Cloud is the world behind a provider, and the ways in which a test can disturb it.
type Cloud struct {
	// Open returns the provider as a process that has just started has it.
	Open func() provider.Provider
	// Group has a template and no machines, and may have from 0 to 8 or more.
	Group string
	// NodeOf returns the name of a running machine's Node.
	NodeOf func(instance string) string
	// Resize grows the group as a person would, behind the provider's back.
	Resize func(size int)
	// LoseNextReply lets the provider's next write take effect, and keeps the answer from it.
	LoseNextReply func()
	// RunOutOfStock makes every machine that is asked for from now on fail for lack of capacity.
	RunOutOfStock func()
	// Quiet is how long the cloud is watched for an effect that it should not have.
	Quiet time.Duration
	// Deltas says that growth is sent as a difference, so that sending it twice buys twice.
	Deltas bool
}

// Run takes the group through its life, one subtest a step, and stops at the first that fails.
func Run(t *testing.T, cloud Cloud) {
	t.Helper()
	// The holder never lists groups, and the witness never changes one.
	c := &course{Cloud: cloud, holder: cloud.Open(), witness: cloud.Open()}
	for _, step := range []struct {
		name string
		take func()
	}{
		{"discover", c.discover},
		{"grow", c.grow},
		{"delete this one", c.deleteOne},
		{"repeat a call", c.repeat},
		{"lose a reply", c.loseReplies},
		{"a person resizes", c.resize},
		{"a stock-out", c.stockOut},
		{"back to zero", c.empty},
	} {
		if !t.Run(step.name, func(t *testing.T) { c.t = t; step.take() }) {
			return
		}
	}
}

func (c *course) discover() {
	groups, err := c.witness.Groups(c.t.Context())
	c.must(err)
	i := slices.IndexFunc(groups, func(g provider.Group) bool { return g.ID == c.Group })
	if i < 0 || groups[i].Err != nil || groups[i].Min != 0 || groups[i].Max < 8 {
		c.t.Fatalf("got groups %+v, want %s among them, from 0 to 8 or more", groups, c.Group)
	}
	description, err := c.holder.Describe(c.t.Context(), c.Group)
	c.must(err)
	if node := description.Template; node == nil || node.Status.Capacity.Cpu().IsZero() || node.Status.Capacity.Memory().IsZero() {
		c.t.Fatalf("got template %v, want one with CPU and memory", node)
	}
	c.settles(0)
}

func (c *course) grow() {
	_, err := c.apply(growBy(3))
	c.must(err)
	c.settles(3)
}

// deleteOne picks a machine that no order by name or age would be likely to.
func (c *course) deleteOne() {
	_, err := c.apply(c.remove(c.machines[1]))
	c.must(err)
	c.forget(c.machines[1])
	c.settles(2)
}

func (c *course) repeat() {
	growth, err := c.apply(growBy(2))
	c.must(err)
	if !c.Deltas {
		c.sendAgain(growth)
	} else if growth.Version != "" {
		c.t.Fatal("a reading with a version invites repeats, and these would buy twice")
	}
	c.settles(4)

	victim := c.machines[2]
	removal, err := c.apply(c.remove(victim))
	c.must(err)
	c.forget(victim)
	c.sendAgain(removal)
	c.settles(3)
	c.sendAgain(removal)
	c.settles(3)
}

// sendAgain is what a former holder's late call looks like.
func (c *course) sendAgain(change provider.Change) {
	if err := c.holder.Apply(c.t.Context(), c.Group, change); err != nil && !errors.Is(err, provider.ErrRefused) {
		c.t.Fatalf("got %v, want success or a refusal", err)
	}
}

func (c *course) loseReplies() {
	c.LoseNextReply()
	if _, err := c.apply(growBy(1)); errors.Is(err, provider.ErrRefused) || err == nil {
		c.t.Fatalf("got %v, want an error that leaves the outcome open", err)
	}
	c.settles(4)

	// A removal may take several writes, so either outcome is right, if the error allows for it.
	victim := c.machines[0]
	c.LoseNextReply()
	_, err := c.apply(c.remove(victim))
	time.Sleep(c.Quiet)
	if c.read(c.witness).Target == 4 {
		c.settles(4)
		_, err = c.apply(c.remove(victim))
		c.must(err)
	} else if errors.Is(err, provider.ErrRefused) {
		c.t.Fatalf("the group shrank after %v", err)
	}
	c.forget(victim)
	c.settles(3)
}

func (c *course) resize() {
	before := c.read(c.holder)
	c.Resize(5)
	c.settles(5)
	if before.Version == "" {
		return
	}
	for _, outdated := range []provider.Change{growBy(1)(before), c.remove(c.machines[0])(before)} {
		if err := c.holder.Apply(c.t.Context(), c.Group, outdated); !errors.Is(err, provider.ErrStale) {
			c.t.Fatalf("got %v for a change decided before the resize, want %v", err, provider.ErrStale)
		}
	}
	c.settles(5)
}

func (c *course) stockOut() {
	c.RunOutOfStock()
	if _, err := c.apply(growBy(1)); !errors.Is(err, provider.ErrOutOfStock) {
		c.must(err)
		outOfStock := func(i provider.Instance) bool { return i.Failure != nil && i.Failure.OutOfStock }
		reading := c.await("a machine that is out of stock", func(r provider.Reading) bool { return slices.ContainsFunc(r.Instances, outOfStock) })
		failed := provider.Victim{ID: reading.Instances[slices.IndexFunc(reading.Instances, outOfStock)].ID, Failed: true}
		_, err = c.apply(without(failed))
		c.must(err)
	}
	c.settles(5)
}

func (c *course) empty() {
	_, err := c.apply(c.remove(c.machines...))
	c.must(err)
	c.machines = nil
	c.settles(0)
}
