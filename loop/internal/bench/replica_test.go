package bench

import (
	"fmt"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/component"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

// replica makes the calls of package loop's two passes, up to the commit.
type replica struct {
	inputs   view.Inputs
	options  config.Options
	expander scaleup.Expander
	// last is the view from before any pod was pending, or before the last churn.
	last *view.View
	// fallbackAt is when it is to plan the components that others lead.
	fallbackAt time.Time
}

func replicaNames(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("shardscaler-", i))
	}
	return names
}

// replicas shares the cluster as it is now, in the way that a coordinator would.
func (c *cluster) replicas(count int) (replicas []replica) {
	names := replicaNames(count)
	holders := c.shared.Assignment.Rebalance(names, nil).Replicas
	for _, name := range names {
		in := view.Inputs{Shared: c.shared, Cluster: c.Snapshot(), Workloads: c.workloads, Live: &config.Live{}, Holders: holders, Held: map[string]bool{}}
		for shard, holder := range holders {
			in.Held[shard] = holder == name
		}
		r := replica{inputs: in, options: c.options, expander: c.expander, fallbackAt: now.Add(component.FallbackDelay)}
		r.inputs.Cluster = new(*in.Cluster)
		r.inputs.Cluster.Pending = nil
		r.last = r.view()
		r.inputs = in
		replicas = append(replicas, r)
	}
	return replicas
}

func (c *cluster) alone() replica { return c.replicas(1)[0] }

func (r replica) view() *view.View {
	return view.Update(r.last, r.inputs, view.Options{Group: r.options.Group, Health: r.options.Health}, now)
}

func (r replica) rules() drainrule.Options {
	return drainrule.Options{Rules: r.options.Rules, ExpendableBelow: r.options.ExpendableBelow, Cordon: r.options.Marks.Cordon}
}

func (r replica) scaleUp() scaleup.Decision {
	v := r.view()
	options := scaleup.Options{Expanders: []scaleup.Expander{r.expander}, Balance: scaleup.Balance(r.options.ScaleUp.Balance)}
	pending, _ := demand.Pending(v, r.options.Demand)
	all := slices.Concat(demand.List{pending}, disrupt.Demand(v, r.rules(), nil), headroom.Demand(headroom.Targets(v, nil, pending.Pods)))
	components, homeless := scaleup.Split(v, scaleup.NewDemand(all), options)
	duty, _ := scaleup.FallbackState{}.Assign(v, components, false)
	d := scaleup.Plan(v, duty.Components, options)
	d.Unserved = append(d.Unserved, homeless...)
	return d
}

func (r replica) scaleDown() disrupt.Decision {
	v := r.view()
	options := disrupt.Options{ScaleDown: r.options.ScaleDown, Rules: r.rules(), OnlyUnderused: true, FallbackAt: r.fallbackAt}
	options.ScaleUp.Balance = scaleup.Balance(r.options.ScaleUp.Balance)
	pending, _ := demand.Pending(v, r.options.Demand)
	return disrupt.Plan(v, headroom.Targets(v, nil, pending.Pods), options)
}
