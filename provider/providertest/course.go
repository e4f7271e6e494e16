package providertest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/provider"
)

const (
	patience = 2 * time.Minute
	interval = 100 * time.Millisecond
)

// course is the state of a run.
type course struct {
	Cloud
	t               *testing.T
	holder, witness provider.Provider
	// machines are those that must stay, sorted.
	machines []string
}

// decision makes a change from a reading.
type decision func(provider.Reading) provider.Change

func growBy(count int) decision {
	return func(r provider.Reading) provider.Change {
		return provider.Change{From: r.Target, To: r.Target + count, Version: r.Version}
	}
}

func without(victims ...provider.Victim) decision {
	return func(r provider.Reading) provider.Change {
		return provider.Change{From: r.Target, To: r.Target - len(victims), Victims: victims, Version: r.Version}
	}
}

func (c *course) remove(instances ...string) decision {
	var victims []provider.Victim
	for _, id := range instances {
		victims = append(victims, provider.Victim{ID: id, Node: c.NodeOf(id)})
	}
	return without(victims...)
}

func (c *course) forget(instance string) {
	c.machines = slices.DeleteFunc(c.machines, func(id string) bool { return id == instance })
}

// apply decides again while the reading is stale, as the autoscaler does.
func (c *course) apply(decide decision) (provider.Change, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(interval) {
		change := decide(c.await("the group to be off hold", func(r provider.Reading) bool { return r.Hold == "" }))
		if err := c.holder.Apply(c.t.Context(), c.Group, change); !errors.Is(err, provider.ErrStale) || time.Now().After(deadline) {
			return change, err
		}
	}
}

func (c *course) read(through provider.Provider) provider.Reading {
	c.t.Helper()
	reading, err := through.Read(c.t.Context(), c.Group)
	c.must(err)
	return reading
}

// await returns the holder's first reading that is as wanted.
func (c *course) await(what string, wanted func(provider.Reading) bool) provider.Reading {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(interval) {
		reading := c.read(c.holder)
		if wanted(reading) {
			return reading
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("waited in vain for %s; last read: %+v", what, reading)
		}
	}
}

// settles waits until the group has that many machines, all running and with those that must
// stay among them. Another process must see the same ones after the quiet time.
func (c *course) settles(size int) {
	c.t.Helper()
	reading := c.await("the group to settle", func(r provider.Reading) bool {
		return r.Target == size && len(r.Instances) == size && len(running(r)) == size
	})
	for _, id := range c.machines {
		if !slices.Contains(running(reading), id) {
			c.t.Fatalf("machine %s was not to be removed; read: %+v", id, reading)
		}
	}
	c.machines = running(reading)
	time.Sleep(c.Quiet)
	if later := c.read(c.witness); later.Target != size || !slices.Equal(running(later), c.machines) {
		c.t.Fatalf("the group was %+v, and then %+v", reading, later)
	}
}

func running(r provider.Reading) (ids []string) {
	for _, instance := range r.Instances {
		if instance.State == provider.Running && instance.Failure == nil {
			ids = append(ids, instance.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func (c *course) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
