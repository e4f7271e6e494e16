package scaleup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxDomains bounds the topology domains that are tried for one gang. Each costs a plan.
const maxDomains = 32

// GangPlan is room for a gang, or else a Refusal and nothing more.
type GangPlan struct {
	// Purchases is sorted by group ID.
	Purchases  []Purchase
	Placements []view.Placement
	// Domain is the value of the gang's topology key that all the nodes have.
	Domain string
	// Minimal means that the optional pods are left out.
	Minimal bool
	// Refusal says why there is no room, in one line.
	Refusal string
}

// PlanGang finds room for all of a gang's pods, or failing that for all but the optional ones. It may use any groups together.
func PlanGang(v *view.View, g *demand.Gang, o Options) GangPlan {
	plan := planInBestDomain(v, g, g.Expand(false), o)
	if plan.Refusal != "" && g.Optional > 0 {
		plan = planInBestDomain(v, g, g.Expand(true), o)
		plan.Minimal = true
	}
	return plan
}

// planInBestDomain prefers the domain whose purchase weighs least, and stops at one that needs none.
func planInBestDomain(v *view.View, g *demand.Gang, pods []*simulator.Pod, o Options) GangPlan {
	if g.TopologyKey == "" {
		return planAllOrNothing(v, pods, domain{}, g.ExistingOnly, o)
	}
	values := []string{g.Domain}
	if g.Domain == "" {
		values = domainsByRoom(v, g.TopologyKey)
	}
	best := GangPlan{Refusal: "no node or node group has the label " + g.TopologyKey}
	for i, value := range values {
		plan := planAllOrNothing(v, pods, domain{g.TopologyKey, value}, g.ExistingOnly, o)
		switch {
		case plan.Refusal == "" && len(plan.Purchases) == 0:
			return plan
		case plan.Refusal == "" && (best.Refusal != "" || weightOf(plan.Purchases) < weightOf(best.Purchases)):
			best = plan
		case i == 0:
			best.Refusal = fmt.Sprintf("no one %s has room for all. In %s, %s", g.TopologyKey, value, plan.Refusal)
		}
	}
	return best
}

func weightOf(purchases []Purchase) (weight float64) {
	for _, p := range purchases {
		weight += float64(p.Count) * p.Group.Price.In(view.Weight)
	}
	return weight
}

// domainsByRoom returns the values of a node label that have the most CPU free, upcoming or for sale.
func domainsByRoom(v *view.View, key string) []string {
	room := map[string]int64{}
	for i := range v.Nodes {
		if node := v.Nodes[i]; node.TakesPods() {
			room[node.Labels[key]] += node.Allocatable.MilliCPU - node.Used.MilliCPU
		}
	}
	for _, g := range v.Groups {
		if g.Template != nil {
			room[g.Template.Node.Labels[key]] += int64(g.Upcoming+g.RoomToGrow(0)) * g.Template.Node.Allocatable.MilliCPU
		}
	}
	delete(room, "")
	values := slices.SortedFunc(maps.Keys(room), func(a, b string) int { return cmp.Or(cmp.Compare(room[b], room[a]), cmp.Compare(a, b)) })
	return values[:min(len(values), maxDomains)]
}

// domain is the nodes that have one value of a label. The zero domain has every node.
type domain struct{ key, value string }

func (d domain) has(node *simulator.Node) bool { return d.key == "" || node.Labels[d.key] == d.value }

// fallbackChains choose a gang's groups when a limit is scarce. The first needs few nodes, and the second few cores and little memory.
var fallbackChains = [][]Expander{{MostPods, LeastNodes, LeastWaste}, {Price}}

// planAllOrNothing tries the fallbackChains if the groups that the expanders prefer use up a limit before
// every pod has room. Four small nodes may be the cheapest, but a quota of two nodes allows only two large ones.
func planAllOrNothing(v *view.View, pods []*simulator.Pod, in domain, existingOnly bool, o Options) GangPlan {
	plan, usedUpLimit := planOnce(v, pods, in, existingOnly, o)
	if !usedUpLimit {
		return plan
	}
	for _, chain := range fallbackChains {
		o.Expanders = chain
		o.ignorePrices = !o.leadsWithPrice()
		if other, _ := planOnce(v, pods, in, existingOnly, o); other.Refusal == "" {
			return other
		}
	}
	return plan
}

// planOnce is Plan for one list of pods, and drops the result unless every pod has room. With a refusal, it
// says whether its purchases have used up a limit that several groups share.
func planOnce(v *view.View, pods []*simulator.Pod, in domain, existingOnly bool, o Options) (plan GangPlan, usedUpLimit bool) {
	groups := slices.DeleteFunc(slices.Clone(v.Groups), func(g *view.Group) bool { return g.Template != nil && !in.has(g.Template.Node) })
	all := Component{Groups: groups, Demand: Demand{Pods: slices.Clone(pods)}}
	if existingOnly {
		all.Groups = nil
	}
	p := newPlanner(v, []Component{all}, o)
	p.allGroups = groups
	for i := range v.Nodes {
		if !in.has(v.Nodes[i].Node) {
			p.world.CloseNode(i)
		}
	}
	p.baseline = p.world.Checkpoint()

	sim := p.converge()
	decision := p.decide(sim)
	if len(sim.unplacedPods) == 0 {
		return GangPlan{Purchases: decision.Purchases, Placements: p.placements(), Domain: in.value}, false
	}
	why := decision.Unserved[0].Reason
	if existingOnly {
		why = "the nodes that exist or are upcoming do not take them"
	}
	atLimit := func(g *plannedGroup) bool {
		return slices.Contains([]reason.Reason{reason.QuotaLimit, reason.ClusterLimit, reason.ScaleUpLimit}, p.limits.obstacle(g).Reason)
	}
	usedUpLimit = len(decision.Purchases) > 0 && len(p.groups) > 1 && slices.ContainsFunc(p.groups, atLimit)
	return GangPlan{Refusal: fmt.Sprintf("%d of %d pods would have no room: %s", count(sim.unplacedPods), len(pods), why)}, usedUpLimit
}
