package headroom

import (
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

// removalsPerProof is how many removals one packing allows unchecked, if it finds room for twice as many.
const removalsPerProof = 16

// overlapCheck checks the shapes of headroom pod that compete for the same nodes. For a shape on its own,
// counting slots gives the answer that packing would. These have to be packed together, as scale-up
// packs them, with one extra pod for each slot that moving pods may take.
//
// A packing costs time in proportion to the nodes and headroom pods, so outcomes are cached both ways.
// Every []int here lines up with counts.
type overlapCheck struct {
	world  *simulator.World
	counts []*slotCount
	// unplacedBefore is how many pods find no room while the candidate stays, or nil if that has to be worked out again.
	unplacedBefore []int
	// provenEnough is a number of guaranteed slots at or above which everything is known to fit.
	provenEnough []int
	// scarce means that an attempt to lower provenEnough has failed, so that no more are made.
	scarce bool
	// refused holds the losses of the candidates that failed. A candidate that loses no less is not tried.
	refused [][]int
}

func (c *overlapCheck) allows(node int, after []slotTotals) bool {
	losses, guaranteed := make([]int, len(c.counts)), make([]int, len(c.counts))
	enough := true
	for i, s := range c.counts {
		if len(s.overlapping) == 0 {
			continue
		}
		lost := s.lostWithOverlap(after[i])
		losses[i] = s.byNode[node] + max(lost-s.lostWithOverlap(s.current()), 0)
		guaranteed[i] = after[i].total - lost
		enough = enough && s.enoughDespiteOverlap(after[i])
	}
	switch {
	case enough, slices.Max(losses) == 0, c.provenEnough != nil && allAtMost(c.provenEnough, guaranteed):
		return true
	case slices.ContainsFunc(c.refused, func(known []int) bool { return allAtMost(known, losses) }):
		return false
	case c.proveRoomForMany(losses) || c.fitsAsWellWithout(node, after):
		return true
	}
	c.refused = append(c.refused, losses)
	return false
}

// proveRoomForMany packs once for many removals with these losses, and lowers provenEnough if there is room for them.
func (c *overlapCheck) proveRoomForMany(losses []int) bool {
	if c.scarce {
		return false
	}
	extra := func(i int, s *slotCount) int { return s.lostWithOverlap(s.current()) + 2*removalsPerProof*losses[i] }
	if slices.Max(c.unplaced(extra)) > 0 {
		c.scarce = true
		return false
	}
	c.provenEnough = make([]int, len(c.counts))
	for i, s := range c.counts {
		if len(s.overlapping) > 0 {
			c.provenEnough[i] = s.total - s.lostWithOverlap(s.current()) - removalsPerProof*losses[i]
		}
	}
	return true
}

func (c *overlapCheck) fitsAsWellWithout(node int, after []slotTotals) bool {
	checkpoint := c.world.Checkpoint()
	c.world.CloseNode(node)
	unplaced := c.unplaced(func(i int, s *slotCount) int { return s.lostWithOverlap(after[i]) })
	c.world.Rollback(checkpoint)
	if slices.Max(unplaced) == 0 {
		return true
	}
	if c.unplacedBefore == nil {
		c.unplacedBefore = c.unplaced(func(_ int, s *slotCount) int { return s.lostWithOverlap(s.current()) })
	}
	return allAtMost(unplaced, c.unplacedBefore)
}

// unplaced packs the wanted and the extra pods together, and counts those without room. Extra pods packed afterwards
// would prove too little: a headroom pod that is displaced takes the room of the shapes that are packed after it.
func (c *overlapCheck) unplaced(extra func(int, *slotCount) int) []int {
	defer c.world.Rollback(c.world.Checkpoint())
	var targets []Target
	positions := map[*simulator.Pod]int{}
	unplaced := make([]int, len(c.counts))
	for i, s := range c.counts {
		if len(s.overlapping) == 0 {
			continue
		}
		pods := s.wanted + extra(i, s)
		positions[s.pod] = i
		unplaced[i] = max(pods-s.total, 0)
		targets = append(targets, Target{Pod: s.pod, Count: pods - unplaced[i]})
	}
	for _, pod := range c.world.PlaceAll(virtualPods(targets)) {
		unplaced[positions[pod]]++
	}
	return unplaced
}

func allAtMost(a, b []int) bool {
	for i := range a {
		if a[i] > b[i] {
			return false
		}
	}
	return true
}
