package scaledown

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// maxMoves stops admissions at about half of what the drains' ConfigMap holds.
const maxMoves = 3000

// slots shares the cluster-wide parallelism among shards. Every removal takes
// a removal slot; one with pods to evict takes a drain slot too.
type slots struct {
	removals, drains pool
	queue            map[string]ledger.Waiter
	// weight is the size of the entries, counted in moves.
	weight int
}

// pool is one kind of slot.
type pool struct {
	free int
	held map[string]int
}

func (p *pool) take(shard string) {
	p.free--
	p.held[shard]++
}

func newSlots(v *view.View, o config.ScaleDown) *slots {
	s := &slots{
		removals: pool{o.MaxRemovals, map[string]int{}},
		drains:   pool{o.MaxDrains, map[string]int{}},
		queue:    map[string]ledger.Waiter{},
	}
	for _, drain := range v.Drains().Entries {
		s.weight += weigh(len(drain.Moves))
		if drain.Phase == ledger.Deleted || stuck(v, drain) {
			continue
		}
		g := v.Group(drain.Group)
		s.removals.take(g.Shard)
		if drain.Busy && drain.Phase.Abortable() {
			s.drains.take(g.Shard)
		}
	}
	for _, g := range v.Groups {
		if waiter, waits := v.Drains().Waiting[g.Shard]; waits && g.Holder != "" && !g.Held {
			s.queue[g.Shard] = waiter
		}
	}
	return s
}

func weigh(moves int) int { return 2 + moves }

// available says whether the shard, which is in the queue, may start a removal.
// One slot is left for each other shard that has none and waited longer, or at all if this one has some.
func (s *slots) available(shard string, busy bool) bool {
	var forRemovals, forDrains int
	for other, waiter := range s.queue {
		if other == shard {
			continue
		}
		earlier := s.compare(other, shard) < 0
		if waiter.Busy && s.drains.held[other] == 0 && (earlier || s.drains.held[shard] > 0) {
			forDrains++
		}
		if !waiter.Busy && s.removals.held[other] == 0 && (earlier || s.removals.held[shard] > 0) {
			forRemovals++
		}
	}
	// A waiter for a drain slot has no use for a removal slot without one.
	forRemovals += max(0, min(forDrains, s.drains.free))
	return s.weight < maxMoves && s.removals.free > forRemovals && (!busy || s.drains.free > forDrains)
}

func (s *slots) take(shard string, c *candidate) {
	s.weight += weigh(len(c.Moved))
	s.removals.take(shard)
	if c.busy() {
		s.drains.take(shard)
	}
}

// inLine returns the queue, longest waiter first.
func (s *slots) inLine() []string { return slices.SortedFunc(maps.Keys(s.queue), s.compare) }

func (s *slots) compare(a, b string) int {
	return cmp.Or(s.queue[a].Since.Compare(s.queue[b].Since), cmp.Compare(a, b))
}
