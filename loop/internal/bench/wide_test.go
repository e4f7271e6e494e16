package bench

import (
	"fmt"
	"testing"
)

// BenchmarkThousandGroups has 5,000 nodes in 250 pools of four zones, and a burst of
// 10,000 classes that each fit every group.
func BenchmarkThousandGroups(b *testing.B) {
	var groups []group
	for i := range 1000 {
		pool, zone := fmt.Sprintf("pool-%03d", i/zones), fmt.Sprint("zone-", i%zones)
		groups = append(groups, group{pool + "-" + zone, pool, zone, standardNode})
	}
	c := newCluster(b, groups)
	c.run("app-", workload{28, distinct}, c.addNodes(groups, 5000), podsOnNode)
	c.submit(workload{3, distinct}, 5000*burstPerNode)
	timeScaleUp(b, c)
}
