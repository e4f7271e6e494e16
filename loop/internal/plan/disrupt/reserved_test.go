package disrupt

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

func TestADrainIsCancelledIfItsPodsCouldTakeRoomThatIsReservedLater(t *testing.T) {
	for name, test := range map[string]struct {
		reservedCores int
		want          string
	}{
		"the pod fits beside the gang": {7, ""},
		"it does not":                  {8, "a-1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("a", 6, 3)
			expect(t, "admitted", nodesOf(c.passAfterTimers().Admit), "a-1")
			member := c.pod("", test.reservedCores)
			c.delete(member)
			empty := c.add("b", 0)
			v := c.view("me")
			node, _ := v.Cluster.Index(empty)
			d, _ := c.commit(v.WithReserved([]view.Placement{{Pod: member, Node: node}}))
			expect(t, "cancelled", nodesOf(d.Cancel), test.want)
		})
	}
}

func TestAnEvacuationsDrainIsCancelledForReservedRoomToo(t *testing.T) {
	c := blueAndGreen(t)
	c.add("green", 0)
	c.pass()
	c.pass()
	expect(t, "draining", nodesOf(c.shared.Drains.Entries), "blue-0")
	member := c.pod("", 8)
	c.delete(member)
	empty := c.add("green", 0)
	v := c.view("me")
	node, _ := v.Cluster.Index(empty)
	d, _ := c.commit(v.WithReserved([]view.Placement{{Pod: member, Node: node}}))
	expect(t, "cancelled", nodesOf(d.Cancel), "blue-0")

	c.wait(time.Minute)
	for len(c.shared.Drains.Entries) > 0 {
		c.endDrain(0, true)
	}
	expect(t, "the evacuation goes on once the room is free", nodesOf(c.pass().Admit), "blue-1 blue-2")
}
