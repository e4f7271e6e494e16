package disrupt

import (
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
)

func TestARollAtALimitBeginsByMovingPodsToDueNodes(t *testing.T) {
	for name, limit := range map[string]func(*cluster){
		"group":   func(c *cluster) { c.group("a").Max = 3 },
		"cluster": func(c *cluster) { c.options.Limits = view.Limits{{Measure: view.NodeCount, Max: 3}} },
	} {
		c := expiring(t, 4, 6, 10)
		limit(c)
		expect(t, name+": started", c.startRoll(), "a-0")
		expect(t, name+": ordered", c.orderRolls(), "")
		c.pass()
		admitted := c.pass().Admit
		expect(t, name+": drained", nodesOf(admitted), "a-0")
		expect(t, name+": destination", admitted[0].Moves[0].To, "a-1")
		c.finish()
		bought, drained := c.rollToEnd()
		expect(t, name+": bought and drained later", []int{bought, len(drained)}, []int{2, 2})
	}
}

func TestAGroupAtItsMaximumUsesTheRoomOfADueNodeThatStays(t *testing.T) {
	c := expiring(t, 10, 10)
	c.group("a").Max = 2
	c.add("room", 0)
	c.group("room").Min, c.group("room").Max = 1, 1
	expect(t, "started", c.startRoll(), "a-0")
	c.pass()
	expect(t, "drained", nodesOf(c.pass().Admit), "a-0")
}

func TestAStockOutMovesNoPodToADueNode(t *testing.T) {
	c := expiring(t, 4, 6)
	c.record("a").Backoff.Until = c.now.Add(stallTimeout)
	expect(t, "why", holdUp(c.pass(), "a-0"), reason.CannotBuyFirst.Code)
}
