package scaledown

import (
	"testing"

	"github.com/shardscaler/shardscaler/shard"
)

func TestAPlanOnAnOldViewDoesNotLiftAFence(t *testing.T) {
	c := newCluster(t)
	c.add("blue", 8)
	c.add("green", 0)
	old := c.view("me")
	c.group("blue").Mode = shard.Evacuate
	c.pass()

	_, current := c.commit(old)
	expect(t, "the old plan counts", current, false)
	expect(t, "fenced", c.shared.Drains.Evacuations[c.group("blue").Shard].Fenced, true)
}
