package bench

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/simulator"
)

// lightLoad is a quarter of a node, so that three of four such nodes can go.
const lightLoad = podsOnNode / 4

// loadLightly leaves two fifths of the nodes lightly loaded, and returns how many. It fills
// the others with smaller pods, which keeps the average at 30 pods to a node.
func (c *cluster) loadLightly(prefix string, nodes []*corev1.Node, constrain rule) (candidates int) {
	candidates, small := len(nodes)*2/5, amount{standardPod.cpu * 2 / 3, standardPod.memory * 2 / 3}
	c.run(prefix+"-light-", deployments(constrain), nodes[:candidates], lightLoad)
	c.run(prefix+"-dense-", sized(small, constrain), nodes[candidates:], podsOnNode*3/2)
	return candidates
}

// BenchmarkScaleDown is one replica's pass with 2,000 candidates in 5,000 nodes, all
// of whose pods have a disruption budget. "first" finds the unneeded nodes; in "due"
// their timers have run out, and drains are admitted. It leaves out headroom, drains
// under way and the commit.
func BenchmarkScaleDown(b *testing.B) {
	atEachSize(b, func(b *testing.B, nodes int) {
		c := newCluster(b, standardGroups())
		candidates := c.loadLightly("app", c.addNodes(c.groups, nodes), anywhere)
		c.options.ScaleDown.MaxDrains = c.options.ScaleDown.MaxRemovals
		b.Run("first", func(b *testing.B) { checkUnneeded(b, candidates, measure(b, c.alone().scaleDown)) })

		c.startTimers(time.Hour)
		b.Run("due", func(b *testing.B) {
			d := measure(b, c.alone().scaleDown)
			checkUnneeded(b, candidates, d)
			if len(d.Admit) != c.options.ScaleDown.MaxDrains {
				b.Errorf("admitted %d drains, want %d", len(d.Admit), c.options.ScaleDown.MaxDrains)
			}
			for _, drain := range d.Admit {
				if len(drain.Moves) != lightLoad {
					b.Errorf("%s moves %d of its %d pods", drain.Node, len(drain.Moves), lightLoad)
				}
			}
		})
	})
}

// startTimers stores the nodes that a lone replica finds unneeded, as if it had done so some time ago.
func (c *cluster) startTimers(ago time.Duration) {
	for id, timers := range c.alone().scaleDown().Unneeded {
		for node := range timers {
			timers[node] = now.Add(-ago)
		}
		c.shared.Records[id].Timers.Unneeded = timers
	}
}

func countUnneeded(d disrupt.Decision) (nodes int) {
	for _, timers := range d.Unneeded {
		nodes += len(timers)
	}
	return nodes
}

func checkUnneeded(b *testing.B, candidates int, d disrupt.Decision) {
	got, want := countUnneeded(d), candidates*3/4
	if got != want {
		b.Errorf("%d nodes are unneeded, want %d", got, want)
	}
	b.ReportMetric(float64(got), "unneeded")
}

// BenchmarkViewAfterANodeCame has a first node that shifts all the others.
func BenchmarkViewAfterANodeCame(b *testing.B) {
	atEachSize(b, func(b *testing.B, nodes int) {
		c := fullCluster(b, nodes, deployments(spreadOverZones))
		r := c.alone()
		c.SetNode(simulator.NewNode(apiNode("a-new-node", poolName(0), "zone-0", standardNode)))
		r.inputs.Cluster = c.Snapshot()
		if v := measure(b, r.view); v.Total[view.NodeCount] != int64(nodes+1) {
			b.Errorf("the view has %v", v.Total)
		}
	})
}

// BenchmarkViewFromNothing is what a view costs when the configuration or the assignment has changed.
func BenchmarkViewFromNothing(b *testing.B) {
	atEachSize(b, func(b *testing.B, nodes int) {
		r := fullCluster(b, nodes, deployments(spreadOverZones)).alone()
		r.last = nil
		if v := measure(b, r.view); v.Total[view.NodeCount] != int64(nodes) || len(v.Underused)+len(v.Marked) > 0 {
			b.Errorf("the view has %v, of which %d are underused and %d marked", v.Total, len(v.Underused), len(v.Marked))
		}
	})
}
