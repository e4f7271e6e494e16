package scaleup

import (
	"math"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// priorityFactor is how many times its price a node counts for, for each level that its group's priority is lower.
const priorityFactor = 4

// Quoter says what scale-up would buy by price for some pods, in a world that is its caller's.
type Quoter struct{ planner *planner }

// NewQuoter takes groups that are responsive and have templates, sorted by ID. Their prices must be all real or all relative.
func NewQuoter(v *view.View, w *simulator.World, groups []*view.Group, o Options) Quoter {
	o.Expanders = o.priceChain()
	p := newPlannerOf(v, groups, o)
	p.world = w
	return Quoter{p}
}

// Quote returns the cheapest new nodes for pods that fit no open node, or else a pod for which none can be bought.
// It changes nothing.
func (q Quoter) Quote(pods []*simulator.Pod) (purchases []Purchase, unserved *simulator.Pod) {
	if len(pods) == 0 {
		return nil, nil
	}
	best := q.planner.purchaseFor(pods)
	if len(best.unplaced) > 0 {
		return nil, best.unplaced[0].Pods[0]
	}
	return q.purchases(best.mix), nil
}

func (q Quoter) purchases(m mix) (purchases []Purchase) {
	for i, count := range m {
		if count > 0 {
			purchases = append(purchases, Purchase{Group: q.planner.groups[i].Group, Count: count})
		}
	}
	return purchases
}

// CannotBuyFor says whether a pod fits no group that has room.
func (q Quoter) CannotBuyFor(pod *simulator.Pod) bool {
	p := q.planner
	return !slices.ContainsFunc(p.templates.fits(pod), func(i int) bool { return p.limits.room(p.groups[i]) > 0 })
}

// Resolve returns stored purchases with their groups, or nil unless they are all the Quoter's and have room.
func (q Quoter) Resolve(stored []ledger.Purchase) []Purchase {
	p := q.planner
	purchases := Resolve(p.view, stored, p.options.Limits)
	for _, purchase := range purchases {
		if g := p.byGroup[purchase.Group]; g == nil || p.limits.room(g) < purchase.Count {
			return nil
		}
	}
	return purchases
}

// Count counts purchases against the limits of later quotes. A factor of -1 takes them back.
func (q Quoter) Count(purchases []Purchase, factor int) {
	for _, purchase := range purchases {
		q.planner.limits.add(q.planner.byGroup[purchase.Group], factor*purchase.Count)
	}
}

// Stage is a purchase, and the positions of the old nodes that are drained once it is there.
type Stage struct {
	Purchases []Purchase
	Old       []int
}

// Plans completes a staging with its types and classes, and returns its plans. The open nodes are those that pods may use,
// starting with the staging's old ones, whose pods are given. It goes by resources and node rules alone,
// and keeps a pod with topology constraints in its domains.
func (q Quoter) Plans(staging cost.Staging, pods [][]*simulator.Pod, headroom []*simulator.Pod, open []int) (plans [][]Stage) {
	p := q.planner
	staging.Types = q.types(p.limits.room)
	var nodes []*simulator.Node
	for _, g := range p.groups {
		nodes = append(nodes, g.Template.Node)
	}
	for _, node := range open {
		staging.Types = append(staging.Types, cost.NodeType{Free: p.world.Free(node), Limit: 1})
		nodes = append(nodes, p.world.Node(node))
	}
	for _, node := range nodes {
		staging.Sizes = append(staging.Sizes, node.Allocatable)
	}
	type classKey struct {
		class   int
		domains string
	}
	positions, positionOf := map[classKey]int{}, map[*simulator.Pod]int{}
	for i, class := range p.world.Classify(slices.Concat(pods...)) {
		keys := class.Pods[0].Shape.TopologyKeys()
		for _, pod := range class.Pods {
			key := classKey{i, nodeDomains(p.view.Node(pod.Node).Node, keys)}
			if _, known := positions[key]; !known {
				positions[key] = len(staging.Classes)
				fits := slices.DeleteFunc(q.fits(pod, open), func(t int) bool { return nodeDomains(nodes[t], keys) != key.domains })
				staging.Classes = append(staging.Classes, cost.PodClass{Requests: pod.Shape.Requests, Fits: fits, OnePerNode: class.OnePerNode})
			}
			positionOf[pod] = positions[key]
			staging.Classes[positions[key]].Count++
		}
	}
	for i := range staging.Old {
		old := &staging.Old[i]
		old.Type = len(p.groups) + i
		for _, pod := range slices.SortedStableFunc(slices.Values(pods[i]), simulator.LargerFirst) {
			old.Pods = append(old.Pods, positionOf[pod])
		}
	}
	for _, class := range p.world.Classify(headroom) {
		pod, count := class.Pods[0], len(class.Pods)
		staging.Headroom = append(staging.Headroom, slices.Repeat([]int{len(staging.Classes)}, count)...)
		staging.Classes = append(staging.Classes, cost.PodClass{
			Requests: pod.Shape.Requests, Count: count, Fits: q.fits(pod, open), OnePerNode: class.OnePerNode,
		})
	}
	for _, found := range staging.Plans() {
		var stages []Stage
		for _, stage := range found {
			m := make(mix, len(p.groups))
			for _, t := range stage.Types {
				m[t]++
			}
			stages = append(stages, Stage{Purchases: q.purchases(m), Old: stage.Old})
		}
		plans = append(plans, stages)
	}
	return plans
}

// fits returns the positions of the groups that a pod fits, and after those of the open nodes.
func (q Quoter) fits(pod *simulator.Pod, open []int) []int {
	p := q.planner
	fits := slices.Clone(p.templates.fits(pod))
	for i, node := range open {
		if refusal := p.world.FailedFilter(pod, node); refusal == "" || refusal == simulator.RefusedSpread {
			fits = append(fits, len(p.groups)+i) // A spread may allow the node once the pod has left its own.
		}
	}
	return fits
}

func (q Quoter) types(limit func(*plannedGroup) int) (types []cost.NodeType) {
	for _, g := range q.planner.groups {
		free := q.planner.templates.world.Free(g.position)
		types = append(types, cost.NodeType{Free: free, Price: g.price() * q.PriorityFactor(g.Group), Limit: limit(g)})
	}
	return types
}

// PriorityFactor is 1 for the groups of the highest priority, and for all of them unless the priority expander leads.
// Prices are multiplied by it, so that a move to a higher priority counts as a saving.
func (q Quoter) PriorityFactor(g *view.Group) float64 {
	return math.Pow(priorityFactor, float64(q.planner.byGroup[g].tier))
}
