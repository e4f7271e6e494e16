package scaleup

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxFollowUps is how many of the most wasteful nodes a purchase may make room for.
const maxFollowUps = 6

// ReplaceableNode is a node that a consolidation would remove if its pods had room elsewhere.
type ReplaceableNode struct {
	// Index is its position in the view.
	Index int
	Pods  []*simulator.Pod
	// Credit is the most that it is worth paying for that room.
	Credit float64
}

// WellUsed says whether a node that wastes such a share of its price is left alone. Its pods could not save minSaving on any new nodes,
// so removing it would only fill others' gaps, at many evictions for the money.
func WellUsed(g *view.Group, waste float64) bool {
	const rounding = 1e-6
	return waste < g.Options.MinSaving.Value-rounding
}

// wastefulNodes returns the replaceable nodes whose pods are worth least for their price, beside the pending ones.
//
// Pending pods can be put anywhere at no cost, and bound ones only by the node. So a purchase is the cheapest moment to mix them.
// For example, nodes bought for memory-heavy pods alone have idle cores. With a little more memory, they can also
// take the pods of a node that is short of it, and the search for cheaper nodes then finds that node unneeded.
func (r *firstRound) wastefulNodes() []ReplaceableNode {
	if r.options.Replaceable == nil {
		return nil
	}
	unfit := func(pod *simulator.Pod) bool { return len(r.templates.fits(pod)) == 0 }
	nodes := slices.DeleteFunc(r.options.Replaceable(r.likeFirstTier()), func(n ReplaceableNode) bool { return slices.ContainsFunc(n.Pods, unfit) })
	values := Quoter{r.planner}.Values(slices.Concat(r.queue, podsOn(nodes)))
	used := map[int]float64{}
	for _, node := range nodes {
		used[node.Index] = values.OfPods(node.Pods) / r.view.NodePrice(r.view.Nodes[node.Index]).Amount()
	}
	nodes = slices.DeleteFunc(nodes, func(n ReplaceableNode) bool { return WellUsed(r.view.Nodes[n.Index].Group, 1-used[n.Index]) })
	slices.SortStableFunc(nodes, func(a, b ReplaceableNode) int { return cmp.Compare(used[a.Index], used[b.Index]) })
	return nodes[:min(len(nodes), maxFollowUps)]
}

// likeFirstTier returns the first tier's groups, and then the view's others that have the same priority and kind of price.
func (r *firstRound) likeFirstTier() (groups []*view.Group) {
	for _, g := range r.tiers[0] {
		groups = append(groups, g.Group)
	}
	first := r.tiers[0][0]
	for _, g := range r.allGroups {
		samePriority := !r.options.leadsWithPriority() || r.options.Priorities.score(g.ID) == first.priority
		if r.byGroup[g] == nil && !g.Unresponsive && samePriority && g.Price.Relative() == first.Price.Relative() {
			groups = append(groups, g)
		}
	}
	return groups
}

func podsOn(nodes []ReplaceableNode) (pods []*simulator.Pod) {
	for _, node := range nodes {
		pods = append(pods, node.Pods...)
	}
	return pods
}

// mixesWithFollowUps returns mixes for some pending pods together with the pods of the 1, 2, 3… most wasteful nodes.
func (r *firstRound) mixesWithFollowUps(pods []*simulator.Pod) (mixes []mix) {
	defer r.restore(r.save())
	for i := range r.wasteful {
		pods = slices.Concat(pods, r.vacate(r.wasteful[i:i+1]))
		mixes = append(mixes, r.mixesFor(pods)...)
	}
	return mixes
}

// vacate deletes some nodes, and returns their pods.
func (r *firstRound) vacate(nodes []ReplaceableNode) []*simulator.Pod {
	for _, node := range nodes {
		r.world.DeleteNode(node.Index)
		for _, pod := range node.Pods {
			r.world.Unplace(pod, node.Index)
		}
	}
	return podsOn(nodes)
}

// move places the pods of vacated nodes, and returns those that are left. The scheduler prefers the future nodes, which are the emptiest.
func (r *firstRound) move(pods []*simulator.Pod) (left []*simulator.Pod) {
	return r.world.PlaceAll(r.schedule(pods))
}
