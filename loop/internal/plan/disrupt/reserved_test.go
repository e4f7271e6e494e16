package disrupt

import (
	"testing"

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
