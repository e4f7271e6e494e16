package disrupt

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// maxMoves stops admissions at about half of what the drains' ConfigMap holds.
const maxMoves = 3000

// slots shares the cluster-wide parallelism among shards. Every removal takes a removal slot; one with pods to evict
// takes a drain slot too.
//
// It is a fair queue, stored with the drains. A shard that is denied a slot joins the queue, and the others leave free
// what it waits for, so a shard with many nodes cannot starve it. Each check visits the queue once.
type slots struct {
	removals, drains slotPool
	queue            map[string]ledger.Waiter
	// storedSize is the size of the stored entries, counted in moves.
	storedSize int
}

// slotPool is one kind of slot.
type slotPool struct {
	size, free int
	held       map[string]int
}

func (p *slotPool) take(shard string) {
	p.free--
	p.held[shard]++
}

// need is how many slots so many nodes need at once. More nodes than there are slots need them all.
func (p *slotPool) need(nodes int) int { return min(nodes, max(1, p.size)) }

func newSlots(v *view.View, o config.ScaleDown) *slots {
	s := &slots{
		removals: slotPool{o.MaxRemovals, o.MaxRemovals, map[string]int{}},
		drains:   slotPool{o.MaxDrains, o.MaxDrains, map[string]int{}},
		queue:    map[string]ledger.Waiter{},
	}
	for _, drain := range v.Drains().Entries {
		s.storedSize += entrySize(len(drain.Moves))
		if drain.Phase == ledger.Deleted || stuck(v, drain) {
			continue
		}
		g := v.Group(drain.Group)
		s.removals.take(g.Shard)
		if drain.Busy && drain.Phase.Cancellable() {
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

// entrySize is the stored size of a drain, counted in moves. Its other fields take about as much as two.
func entrySize(moves int) int { return 2 + moves }

// needs returns the slots of each kind that must be free for a batch to start.
func (s *slots) needs(b batch) (removals, drains int) {
	for _, c := range b {
		if c.busy() {
			drains++
		}
	}
	return s.removals.need(len(b)), s.drains.need(drains)
}

// waiting returns the place in the queue of a shard whose batch was denied.
func (s *slots) waiting(b batch, since time.Time) ledger.Waiter {
	waiter := ledger.Waiter{Since: since, Busy: b.busy()}
	if len(b) > 1 {
		waiter.Removals, waiter.Drains = s.needs(b)
	}
	return waiter
}

// available says whether the shard, which is in the queue, may start a batch. The slots that
// another shard waits for are left to it if it has none and waited longer, or at all if this one has some.
func (s *slots) available(shard string, b batch) bool {
	var forRemovals, forDrains int
	for other, waiter := range s.queue {
		if other == shard {
			continue
		}
		earlier := s.compare(other, shard) < 0
		if waiter.Busy && s.drains.held[other] == 0 && (earlier || s.drains.held[shard] > 0) {
			forDrains += max(1, waiter.Drains)
			forRemovals += waiter.Removals - waiter.Drains
		}
		if !waiter.Busy && s.removals.held[other] == 0 && (earlier || s.removals.held[shard] > 0) {
			forRemovals += max(1, waiter.Removals)
		}
	}
	// A waiter for a drain slot has no use for a removal slot without one.
	forRemovals += max(0, min(forDrains, s.drains.free))
	removals, drains := s.needs(b)
	return s.storedSize+b.storedSize() <= maxMoves &&
		s.removals.free-forRemovals >= removals &&
		(drains == 0 || s.drains.free-forDrains >= drains)
}

func (s *slots) take(shard string, c *candidate) {
	s.storedSize += entrySize(len(c.Moved))
	s.removals.take(shard)
	if c.busy() {
		s.drains.take(shard)
	}
}

// takeAll says whether drains that were planned with fewer slots taken can all start still. It leaves it to a new plan to
// share the slots with other holders' shards that wait.
func (s *slots) takeAll(drains []ledger.Drain) bool {
	for _, drain := range drains {
		s.storedSize += entrySize(len(drain.Moves))
		s.removals.free--
		if drain.Busy {
			s.drains.free--
		}
	}
	return len(drains) == 0 || len(s.queue) == 0 && s.storedSize <= maxMoves && s.removals.free >= 0 && s.drains.free >= 0
}

// longestWaitingFirst returns the queue, longest waiter first.
func (s *slots) longestWaitingFirst() []string {
	return slices.SortedFunc(maps.Keys(s.queue), s.compare)
}

func (s *slots) compare(a, b string) int {
	return cmp.Or(s.queue[a].Since.Compare(s.queue[b].Since), cmp.Compare(a, b))
}
