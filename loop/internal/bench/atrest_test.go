package bench

import (
	"fmt"
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/plan/atrest"
	"github.com/shardscaler/shardscaler/loop/internal/plan/bill"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/provider"
)

// BenchmarkUntilRest is the simulation behind plan --until-rest and cost, on a cluster that has more than twice the nodes that it needs.
func BenchmarkUntilRest(b *testing.B) {
	for _, consolidation := range []provider.Consolidation{provider.ConsolidationRemove, provider.ConsolidationReplace} {
		for _, nodes := range sizes[:2] {
			b.Run(fmt.Sprintf("%s/%d", consolidation, nodes), func(b *testing.B) {
				c := newCluster(b, standardGroups())
				c.options.Group.Consolidation.Value = consolidation
				c.run("app-", deployments(anywhere), c.addNodes(c.groups, nodes), podsOnNode*3/7)
				planner := plan.Planner{Options: c.options, Expanders: []scaleup.Expander{c.expander}}
				inputs := c.alone().inputs
				result := measure(b, func() atrest.Result {
					result, err := atrest.Run(b.Context(), planner, inputs, now, atrest.DefaultMaxSteps)
					if err != nil || !result.AtRest {
						b.Fatalf("not at rest after %d steps: %v", result.Steps, err)
					}
					return result
				})
				after := bill.Of(result.View)
				b.ReportMetric(float64(result.Steps), "steps")
				b.ReportMetric(float64(after.Nodes), "nodes")
				b.ReportMetric(100*(after.Price/after.LowerBound(result.View)-1), "%over-bound")
			})
		}
	}
}
