package disrupt

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// maxPlacements bounds one search.
	maxPlacements = 400
	// A pod is tried on maxBranches of the first maxChoices nodes that it fits.
	maxBranches, maxChoices = 8, 1024
	maxDiscrepancies        = 3
)

// strandingSearch looks for choices by the scheduler that would leave one of a drain's pods without a node.
//
// It is a limited discrepancy search. By default each pod goes to the fullest node that it fits, which leaves the least
// for pods that must join it. A discrepancy is any other choice, and the search allows none, then one, and so on up to
// maxDiscrepancies. A branch ends as soon as all its pods are assured of a node, so most drains need no placement at
// all. What it finds can really happen. After maxPlacements it gives up and finds nothing; the drain then still checks
// each eviction.
type strandingSearch struct {
	evictionOrder
	// buysRoom means that room is bought for the pods that are left, so that only their affinity can strand them.
	buysRoom bool
	// returning are pods that tolerate the drain and come back. They stay until the Node is deleted.
	returning  []*simulator.Pod
	placements int
}

// findStranded returns a pod that might get no node if the pods leave in the eviction order, or nil.
func (s *strandingSearch) findStranded(pods []*simulator.Pod) *drainrule.Blocker {
	return s.deepen(func(discrepancies int) *drainrule.Blocker { return s.oneByOne(pods, discrepancies, true) })
}

// findStrandedTogether is findStranded for pods that all leave at once.
func (s *strandingSearch) findStrandedTogether(pods []*simulator.Pod) *drainrule.Blocker {
	return s.deepen(func(discrepancies int) *drainrule.Blocker { return s.allAtOnce(pods, discrepancies) })
}

// deepen runs a search with ever more discrepancies. A run that placed no pod had no choice to vary, and is the last.
func (s *strandingSearch) deepen(run func(discrepancies int) *drainrule.Blocker) *drainrule.Blocker {
	s.placements = 0
	for discrepancies := 0; discrepancies <= maxDiscrepancies; discrepancies++ {
		if found := run(discrepancies); found != nil || s.placements == 0 {
			return found
		}
	}
	return nil
}

// oneByOne searches the steps in which single pods leave while the node stays.
func (s *strandingSearch) oneByOne(pods []*simulator.Pod, discrepancies int, first bool) *drainrule.Blocker {
	if s.buysRoom && !first && !slices.ContainsFunc(pods, func(pod *simulator.Pod) bool { return pod.Shape.HasPodAffinity() }) {
		return nil
	}
	all := slices.Concat(pods, s.returning)
	assured := s.world.Assured(all)
	if every(assured) {
		return nil
	}
	if step := s.next(pods, assured); len(step) > 0 {
		return s.branch(step[0], pods, discrepancies, func(rest []*simulator.Pod, discrepancies int) *drainrule.Blocker {
			return s.oneByOne(rest, discrepancies, false)
		})
	}
	if found := s.allAtOnce(all, discrepancies); found != nil {
		return found
	}
	if pod := s.rules.OverPDB(all); pod != nil {
		return &drainrule.Blocker{Pod: pod, Reason: reason.MovesTogether}
	}
	return nil
}

// allAtOnce searches the last step, in which the pods leave together and the Node is deleted.
func (s *strandingSearch) allAtOnce(pods []*simulator.Pod, discrepancies int) *drainrule.Blocker {
	defer s.world.Rollback(s.world.Checkpoint())
	replacements := make([]*simulator.Pod, len(pods))
	for i, pod := range pods {
		s.unplace(pod)
		replacements[i] = replacementPodOf(pod)
	}
	s.world.DeleteNode(s.node)
	return s.inAnyOrder(replacements, discrepancies)
}

// inAnyOrder lets the smallest pod that fits go first, which is the order that wastes most room.
func (s *strandingSearch) inAnyOrder(pending []*simulator.Pod, discrepancies int) *drainrule.Blocker {
	if every(s.world.Assured(pending)) {
		return nil
	}
	for _, pod := range slices.Backward(slices.SortedStableFunc(slices.Values(pending), simulator.LargerFirst)) {
		if _, fits := s.world.FirstFit(pod); fits {
			return s.branch(pod, pending, discrepancies, s.inAnyOrder)
		}
	}
	return &drainrule.Blocker{Pod: pending[0], Reason: reason.MayStrand}
}

// branch places one of the pods in each way that is left to try, and goes on with the rest.
// Discrepancies come first, so that the placements are spent on early choices.
func (s *strandingSearch) branch(
	pod *simulator.Pod, pods []*simulator.Pod, discrepancies int,
	recurse func([]*simulator.Pod, int) *drainrule.Blocker,
) *drainrule.Blocker {
	nodes := s.pickBranches(pod, s.feasibleNodes(pod, maxChoices))
	if discrepancies == 0 {
		nodes = nodes[:min(1, len(nodes))]
	}
	i := slices.Index(pods, pod)
	rest := slices.Concat(pods[:i], pods[i+1:])
	for rank, node := range slices.Backward(nodes) {
		if s.placements >= maxPlacements {
			break
		}
		s.placements++
		start := s.world.Checkpoint()
		s.unplace(pod)
		s.world.Place(pod, node)
		found := recurse(rest, discrepancies-min(rank, 1))
		s.world.Rollback(start)
		if found != nil {
			return found
		}
	}
	return nil
}

// pickBranches picks the nodes to try: the fullest of each group and zone, then the second fullest, and so on.
func (s *strandingSearch) pickBranches(pod *simulator.Pod, nodes []int) []int {
	type groupZone struct {
		group *view.Group
		zone  string
	}
	slices.SortStableFunc(nodes, func(a, b int) int {
		return cmp.Compare(s.world.FreeFor(pod, a).WeightedSize(), s.world.FreeFor(pod, b).WeightedSize())
	})
	rank, seen := map[int]int{}, map[groupZone]int{}
	for _, node := range nodes {
		var key groupZone // Nodes that are not there yet share one.
		if node < len(s.view.Nodes) {
			key = groupZone{s.view.Nodes[node].Group, s.view.Nodes[node].Labels[corev1.LabelTopologyZone]}
		}
		rank[node] = seen[key]
		seen[key]++
	}
	slices.SortStableFunc(nodes, func(a, b int) int { return cmp.Compare(rank[a], rank[b]) })
	return nodes[:min(len(nodes), maxBranches)]
}
