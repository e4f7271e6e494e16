package scaleup

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/simulator"
)

// newBaseline returns the world that a plan starts from, and the pods that still need a node in it.
func newBaseline(v *view.View, pods, noGroupFits []*simulator.Pod) (*simulator.World, []*simulator.Pod) {
	// Taints that their holder is about to lift, or would lift for a pending pod, are no reason to buy.
	w := simulator.NewWorld(v.WithoutOurTaints(func(node *view.Node) bool {
		return v.YieldsToPendingPods(node) || node.TakesPods() && !v.EvacuationTainted(node.Group)
	}))
	for i := range v.Nodes {
		switch node := v.Nodes[i]; {
		case node.State == view.Starting:
			w.HideNode(i) // One of its group's upcoming nodes stands in for it.
		case v.NodeDeletionExpected(node) || node.Interrupted():
			w.DeleteNode(i)
		case !node.TakesPods() && !v.YieldsToPendingPods(node):
			w.CloseNode(i)
		}
	}
	v.FinishEvictions(w)
	v.PlaceReserved(w)
	unplaceBound(w, v, slices.Concat(pods, noGroupFits))
	nominatedNode := func(pod *simulator.Pod) (node int, ok bool) {
		if pod.NominatedNode == "" {
			return 0, false
		}
		node, ok = v.Cluster.Index(pod.NominatedNode)
		return node, ok && v.Nodes[node].TakesPods()
	}
	for _, pod := range v.Cluster.Pending {
		if node, ok := nominatedNode(pod); ok {
			w.Nominate(pod, node)
		}
	}
	nominated := func(pod *simulator.Pod) bool {
		_, ok := nominatedNode(pod)
		return ok
	}
	w.PlaceAll(slices.DeleteFunc(slices.Clone(noGroupFits), nominated))
	return w, slices.DeleteFunc(pods, nominated)
}

// unplaceBound takes the bound ones among some pods off their nodes. Pods with affinity to each
// other stay, unless they can all leave at once: moving one by one, they need room near where they are.
func unplaceBound(w *simulator.World, v *view.View, pods []*simulator.Pod) {
	selfAffine := map[int][]*simulator.Pod{}
	for _, pod := range pods {
		if pod.Node == "" {
			continue
		}
		node, exists := v.Cluster.Index(pod.Node)
		switch {
		case !exists || !slices.ContainsFunc(v.Nodes[node].Pods, pod.Equal):
		case w.MatchesOwnAffinity(pod):
			selfAffine[node] = append(selfAffine[node], pod)
		default:
			w.Unplace(pod, node)
		}
	}
	rules := drainrule.Rules{Workloads: v.Workloads}
	for _, node := range slices.Sorted(maps.Keys(selfAffine)) {
		together := selfAffine[node]
		checkpoint := w.Checkpoint()
		for _, pod := range together {
			w.Unplace(pod, node)
		}
		if slices.ContainsFunc(together, w.HasAffinityMatch) || rules.OverPDB(together) != nil {
			w.Rollback(checkpoint)
		}
	}
}

// futureNode is a node that is upcoming, or that the plan buys.
type futureNode struct {
	group *view.Group
	// ordinal counts the group's earlier future nodes. The upcoming ones come first.
	ordinal int
	// pods and headroom are what the plan puts on it. The copies of a headroom pod are listed once.
	pods, headroom []*simulator.Pod
}

func (n *futureNode) bought() bool { return n.ordinal >= n.group.Upcoming }

// futureNodes orders all nodes to come, in the same way whether they are upcoming or
// bought. Small ones come first, to keep large ones for pods that need them. Groups
// take turns, so that zones fill evenly.
func futureNodes(groups []*view.Group, planned []*plannedGroup) []futureNode {
	bought := map[string]int{}
	for _, g := range planned {
		bought[g.ID] = g.bought
	}
	var nodes []futureNode
	for _, g := range groups {
		if g.Template != nil {
			for ordinal := range g.Upcoming + bought[g.ID] {
				nodes = append(nodes, futureNode{group: g, ordinal: ordinal})
			}
		}
	}
	slices.SortFunc(nodes, compareFutureNodes)
	return nodes
}

func compareFutureNodes(a, b futureNode) int {
	return cmp.Or(
		cmp.Compare(a.group.Template.Node.Capacity.MilliCPU, b.group.Template.Node.Capacity.MilliCPU),
		cmp.Compare(a.ordinal, b.ordinal),
		cmp.Compare(a.group.ID, b.group.ID),
	)
}
