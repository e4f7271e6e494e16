package disrupt

import (
	"testing"

	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestAPlanOnAnOldViewDoesNotLiftTheEvacuationTaint(t *testing.T) {
	c := newCluster(t)
	c.add("blue", 8)
	c.add("green", 0)
	old := c.view("me")
	c.group("blue").Mode = shard.Evacuate
	c.pass()

	_, current := c.commit(old)
	expect(t, "the old plan counts", current, false)
	expect(t, "tainted", c.shared.Drains.Evacuations[c.group("blue").Shard].Tainted, true)
}

func TestADrainThatHasMovedOnIsNotReportedAsCancelled(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0, 0)
	c.passAfterTimers()
	c.group("a").Mode = shard.Paused
	v := c.view("me")
	c.shared.Drains.Entries[0].Phase = ledger.Deleting

	cancelled, _ := Plan(v, nil, c.options).Apply(v, c.shared.Drains)
	expect(t, "cancelled, and going on", []string{nodesOf(cancelled), nodesOf(c.shared.Drains.Entries)}, []string{"a-0", "a-1"})
}
