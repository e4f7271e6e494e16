package headroom

import (
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

// contest judges the stocks that share nodes. For a stock without rivals, counting
// places gives the placer's own answer; these need the placer itself.
type contest struct {
	world  *simulator.World
	stocks []*stock
	// before is each stock's shortfall without the candidate, or nil if that has to be worked out again.
	before []int
	// refused holds the losses, by stock, of candidates that failed. One that loses no less is not tried.
	refused [][]int
}

func (c *contest) allows(node int, after []outlook) bool {
	losses := make([]int, len(c.stocks))
	tight := false
	for i, s := range c.stocks {
		if len(s.rivals) > 0 {
			losses[i] = s.places[node] + max(s.spoiled(after[i])-s.spoiled(s.now()), 0)
			tight = tight || !s.ample(after[i])
		}
	}
	if !tight || slices.Max(losses) == 0 {
		return true
	}
	if slices.ContainsFunc(c.refused, func(known []int) bool { return atMost(known, losses) }) {
		return false
	}
	if c.before == nil {
		c.before = c.shortfalls(func(i int) outlook { return c.stocks[i].now() })
	}
	defer c.world.Rollback(c.world.Mark())
	c.world.Close(node)
	if atMost(c.shortfalls(func(i int) outlook { return after[i] }), c.before) {
		return true
	}
	c.refused = append(c.refused, losses)
	return false
}

// shortfalls places the wanted pods as scale-up would, and then one more for each spoiled place.
func (c *contest) shortfalls(outlookOf func(stock int) outlook) []int {
	defer c.world.Rollback(c.world.Mark())
	var wanted, spoiled []Target
	positions := map[*simulator.Pod]int{}
	short := make([]int, len(c.stocks))
	for i, s := range c.stocks {
		if len(s.rivals) > 0 {
			o := outlookOf(i)
			tried := min(s.wanted, o.total)
			positions[s.pod], short[i] = i, s.wanted-tried
			wanted = append(wanted, Target{Pod: s.pod, Count: tried})
			spoiled = append(spoiled, Target{Pod: s.pod, Count: s.spoiled(o)})
		}
	}
	for _, targets := range [][]Target{wanted, spoiled} {
		for _, pod := range c.world.PlaceAll(Pods(targets)) {
			short[positions[pod]]++
		}
	}
	return short
}

func atMost(a, b []int) bool {
	for i := range a {
		if a[i] > b[i] {
			return false
		}
	}
	return true
}
