// Package shard divides node groups into shards, and shards among replicas.
// Everything in it is a pure function.
//
// It is exported only for the other parts of shardscaler. It is no API, and may change in any release.
package shard

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Assignment is what the coordinator publishes: the node groups that exist,
// the shard of each, and the replica that should hold each shard.
type Assignment struct {
	// Groups is sorted by ID.
	Groups []Group `json:"groups"`
	// Replicas maps each shard that has groups to a replica's name.
	Replicas map[string]string `json:"replicas"`
}

// Group is a node group and its place.
type Group struct {
	ID    string `json:"id"`
	Shard string `json:"shard"`
	Min   int    `json:"min"`
	Max   int    `json:"max"`
	// Pin is the shard that the group's label names, which the configuration may overrule.
	Pin string `json:"pin,omitempty"`
	// Mode is the group's own, from its label. Empty leaves it to the shard.
	Mode Mode `json:"mode,omitempty"`
}

// Equal says whether two assignments mean the same.
func (a Assignment) Equal(b Assignment) bool {
	return slices.Equal(a.Groups, b.Groups) && maps.Equal(a.Replicas, b.Replicas)
}

// Rebalance returns the assignment with its groups' shards spread evenly over
// the living replicas. Named shards are spread first, so that they share a
// replica only when they must, or prefer to.
//
// A shard stays where it is as long as balance allows, because every move
// interrupts its work; the ring places the others. Rebalancing the result
// changes nothing.
func (a Assignment) Rebalance(living []string, preferred map[string]int) Assignment {
	next := Assignment{Groups: a.Groups, Replicas: map[string]string{}}
	if len(living) == 0 {
		return next
	}
	living = slices.Compact(slices.Sorted(slices.Values(living)))
	var named, hashed []string
	for _, shard := range a.shards() {
		if isHashed(shard) {
			hashed = append(hashed, shard)
		} else if replica, ok := preferredReplica(shard, preferred, living); ok {
			next.Replicas[shard] = replica
		} else {
			named = append(named, shard)
		}
	}
	ring := newRing(living)
	for _, shards := range [][]string{named, hashed} {
		capacity := newCapacity(living, next.Replicas, len(shards))
		maps.Copy(next.Replicas, spread(shards, a.Replicas, capacity, ring))
	}
	return next
}

// ShardsOf returns the sorted shards that a replica should hold now: those
// assigned to it, and those of the dead that the next Rebalance will give it.
func (a Assignment) ShardsOf(replica string, living []string, preferred map[string]int) []string {
	var shards []string
	successors := sync.OnceValue(func() map[string]string { return a.Rebalance(living, preferred).Replicas })
	for shard, assignee := range a.Replicas {
		if !slices.Contains(living, assignee) {
			assignee = successors()[shard]
		}
		if assignee == replica {
			shards = append(shards, shard)
		}
	}
	slices.Sort(shards)
	return shards
}

func (a Assignment) shards() []string {
	shards := make([]string, len(a.Groups))
	for i, group := range a.Groups {
		shards[i] = group.Shard
	}
	slices.Sort(shards)
	return slices.Compact(shards)
}

func preferredReplica(shard string, preferred map[string]int, living []string) (string, bool) {
	if ordinal, ok := preferred[shard]; ok {
		for _, replica := range living {
			if strings.HasSuffix(replica, "-"+strconv.Itoa(ordinal)) {
				return replica, true
			}
		}
	}
	return "", false
}

// spread keeps each shard on its replica while that has capacity, and gives each of the others
// to the closest replica on the ring that has.
func spread(shards []string, before map[string]string, capacity *capacity, ring ring) map[string]string {
	after := make(map[string]string, len(shards))
	var moving []string
	for _, shard := range shards {
		if capacity.take(before[shard]) {
			after[shard] = before[shard]
		} else {
			moving = append(moving, shard)
		}
	}
	for _, shard := range moving {
		after[shard] = ring.first(shard, capacity.take)
	}
	return after
}

// capacity says how many shards each replica may still take. It is computed by water-filling:
// level is the highest load that every replica can be brought up to, and extra is how many
// replicas may have one shard more. The places add up to the number of shards to spread, so
// every shard finds one, and loads differ by at most one, preferred shards aside. It costs
// O(replicas × level). The ring's own bound would not do: it has no minimum, and leaves replicas idle.
type capacity struct {
	load         map[string]int
	level, extra int
}

func newCapacity(living []string, placed map[string]string, shards int) *capacity {
	r := &capacity{load: make(map[string]int, len(living)), extra: shards}
	for _, replica := range living {
		r.load[replica] = 0
	}
	for _, replica := range placed {
		r.load[replica]++
	}
	for {
		toNextLevel := 0
		for _, load := range r.load {
			if load <= r.level {
				toNextLevel++
			}
		}
		if toNextLevel > r.extra {
			return r
		}
		r.extra -= toNextLevel
		r.level++
	}
}

// take uses up one of a replica's places, if it has any left.
func (r *capacity) take(replica string) bool {
	load, lives := r.load[replica]
	if !lives || load > r.level || load == r.level && r.extra == 0 {
		return false
	}
	if load == r.level {
		r.extra--
	}
	r.load[replica]++
	return true
}
