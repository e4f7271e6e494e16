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
	value := Quoter{r.planner}.Values(slices.Concat(r.queue, podsOn(nodes)))
	used := map[int]float64{}
	for _, node := range nodes {
		for _, pod := range node.Pods {
			used[node.Index] += value(pod) / r.view.NodePrice(r.view.Nodes[node.Index]).Amount()
		}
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
	for _, node := range r.wasteful {
		r.vacate(node)
		pods = slices.Concat(pods, node.Pods)
		mixes = append(mixes, r.mixesFor(pods)...)
	}
	return mixes
}

func (r *firstRound) vacate(node ReplaceableNode) {
	r.world.DeleteNode(node.Index)
	for _, pod := range node.Pods {
		r.world.Unplace(pod, node.Index)
	}
}

// followUpCredit returns the credit of the wasteful nodes whose pods would all fit on the future nodes, and changes nothing.
// It also tries the greatest credits first, since a small node can take the room of a large one.
func (r *firstRound) followUpCredit() (best float64) {
	byCredit := slices.SortedStableFunc(slices.Values(r.wasteful), func(a, b ReplaceableNode) int { return cmp.Compare(b.Credit, a.Credit) })
	for _, nodes := range [][]ReplaceableNode{r.wasteful, byCredit} {
		start, credit := r.world.Checkpoint(), 0.0
		for _, node := range nodes {
			before := r.world.Checkpoint()
			r.vacate(node)
			if left := r.world.Schedule(node.Pods, r.firstFuture, nil); len(left) > 0 {
				r.world.Rollback(before)
			} else {
				credit += node.Credit
			}
		}
		r.world.Rollback(start)
		best = max(best, credit)
	}
	return best
}
