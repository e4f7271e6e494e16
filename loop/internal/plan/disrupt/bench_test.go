package disrupt

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
)

// large has 5,000 nodes in 500 groups, with 30 pods each of 500 workloads, each under a PDB. The first
// groups' nodes are 30% full and the others 60%. Pinned pods can only run in their own group.
func large(b *testing.B, lightGroups int, pinned bool) *cluster {
	c := newCluster(b)
	c.flags.ScaleDownUnneededTime.Value = 0
	for i := range 500 {
		id, size := fmt.Sprintf("g%03d", i), "200m"
		if i < lightGroups {
			size = "100m"
		}
		c.workloads.PDBs["default"] = append(c.workloads.PDBs["default"], &view.PDB{Selector: labels.SelectorFromSet(labels.Set{"app": id}), Allowed: 100})
		model := c.pod("", 0, func(p *corev1.Pod) {
			p.Labels["app"], p.OwnerReferences[0].UID = id, types.UID(id)
			if p.Spec.Containers[0].Resources.Requests["cpu"] = resource.MustParse(size); pinned {
				pinnedTo(id)(p)
			}
		})
		c.delete(model)
		for range 10 {
			node := c.add(id, 0)
			for range 30 {
				pod := *model
				pod.Name, pod.Node, pod.Unschedulable = c.name("web"), node, false
				pod.UID = types.UID(pod.Name)
				c.objects.SetPod(&pod)
			}
		}
	}
	return c
}

// BenchmarkPlan times a view and a plan by one holder. It leaves out topology constraints, and all I/O.
func BenchmarkPlan(b *testing.B) {
	for _, test := range []struct {
		name               string
		lightGroups        int
		pinned             bool
		change             func(*cluster)
		unneeded, admitted int
	}{
		{"idle", 0, false, func(*cluster) {}, 0, 0},
		{"2,000 candidates", 200, false, func(*cluster) {}, 2000, 10},
		// Ten nodes that are 30% full fit on three.
		{"in pools", 200, true, func(*cluster) {}, 1400, 10},
		// The cluster has 26,000 cores free, and each removal costs 10, so 1,900 leave the 7,000.
		{"with headroom", 200, false, func(c *cluster) { c.configure("headroom: [{name: h, pod: {cpu: 100m}, count: 70000}]") }, 1900, 10},
		{"half held, balancing", 200, true, func(c *cluster) {
			c.options.ScaleUp.Balance.Enabled = true
			for pair := range slices.Chunk(c.shared.Assignment.Groups, 2) {
				c.holders[pair[0].Shard] = "other"
			}
		}, 700, 10},
		{"all expired", 0, true, func(c *cluster) { c.flags.MaxNodeAge.Value = time.Minute }, 0, 0},
		{"all expired and blocked", 0, true, func(c *cluster) {
			c.flags.MaxNodeAge.Value = time.Minute
			for i := range c.shared.Assignment.Groups {
				c.shared.Assignment.Groups[i].Max = 10
			}
		}, 0, 0},
		{"evacuating 2,000", 200, false, func(c *cluster) {
			for i := range 200 {
				c.shared.Assignment.Groups[i].Shard, c.shared.Assignment.Groups[i].Mode = "blue", shard.Evacuate
				c.workloads.PDBs["default"][i].Allowed = 300
			}
		}, 0, 10},
	} {
		b.Run(test.name, func(b *testing.B) {
			c := large(b, test.lightGroups, test.pinned)
			test.change(c)
			c.objects.Snapshot()
			var d Decision
			for b.Loop() {
				v := c.view("me")
				d = Plan(v, targetsOf(v), c.options)
			}
			unneeded := 0
			for _, timers := range d.Unneeded {
				unneeded += len(timers)
			}
			expect(b, "unneeded and admitted", [2]int{unneeded, len(d.Admit)}, [2]int{test.unneeded, test.admitted})
		})
	}
}
