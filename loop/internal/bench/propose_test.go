package bench

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/provider"
)

func (r replica) propose() disrupt.Proposals {
	scaleUp := scaleup.Options{Expanders: []scaleup.Expander{r.expander}, Balance: scaleup.Balance(r.options.ScaleUp.Balance)}
	return disrupt.Propose(r.view(), nil, disrupt.Options{ScaleDown: r.options.ScaleDown, Rules: r.rules(), ScaleUp: scaleUp})
}

// BenchmarkPropose is the search for cheaper nodes, by one replica, on 5,000 nodes in 200 groups, with its view. In "light" two fifths
// of the nodes are a quarter full. In "spot" all are full, and one pool is half price. In "pools" each pod needs its own pool, where
// one zone is half price. In "full" there is nothing to find. It leaves out headroom, and the commit.
func BenchmarkPropose(b *testing.B) {
	const nodes = 5000
	for _, test := range []struct {
		name, cheap string
		load        func(*cluster)
	}{
		{"light", "none", func(c *cluster) { c.loadLightly("app", c.addNodes(c.groups, nodes), anywhere) }},
		{"spot", "pool-00", func(c *cluster) {
			c.run("app-", deployments(spreadOverZones), c.addNodes(c.groups, nodes), podsOnNode)
		}},
		{"pools", "zone-0", func(c *cluster) {
			all := c.addNodes(c.groups, nodes)
			for n := range pools {
				own := slices.DeleteFunc(slices.Clone(all), func(node *corev1.Node) bool { return node.Labels[poolLabel] != poolName(n) })
				c.run(poolName(n)+"-", deployments(func(pod *corev1.Pod) {
					pod.Spec.NodeSelector = map[string]string{poolLabel: poolName(n)}
				}), own, podsOnNode)
			}
		}},
		{"full", "none", func(c *cluster) { c.run("app-", deployments(anywhere), c.addNodes(c.groups, nodes), podsOnNode) }},
	} {
		b.Run(test.name, func(b *testing.B) {
			c := newCluster(b, standardGroups())
			c.options.Group.Consolidation.Value = provider.ConsolidationReplace
			for id, record := range c.shared.Records {
				record.Description.HourlyPrice = 1.5
				if strings.Contains(id, test.cheap) {
					record.Description.HourlyPrice /= 2
				}
			}
			test.load(c)
			proposed := 0
			for _, proposals := range measure(b, c.alone().propose) {
				for _, p := range proposals {
					proposed += len(p.Nodes)
					if p.NewPrice >= p.OldPrice {
						b.Errorf("%+v saves nothing", p)
					}
				}
			}
			if (proposed == 0) != (test.name == "full") {
				b.Errorf("%d nodes are proposed", proposed)
			}
			b.ReportMetric(float64(proposed), "proposed")
		})
	}
}
