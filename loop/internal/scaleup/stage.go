package scaleup

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// stage returns the world that a plan starts from, and the pods that still need a node in it.
func stage(v *view.View, pods, strays []*simulator.Pod) (*simulator.World, []*simulator.Pod) {
	w := simulator.NewWorld(withoutLiftedFences(v))
	for i, node := range v.Nodes {
		if node.State == view.Starting {
			w.Hide(i) // One of its group's upcoming nodes stands in for it.
		} else if !node.TakesPods() {
			w.Close(i)
		}
	}
	for _, pod := range slices.Concat(pods, strays) {
		if pod.Node == "" {
			continue
		}
		if node, ok := v.Cluster.Index(pod.Node); ok && slices.ContainsFunc(v.Nodes[node].Pods, pod.Equal) {
			w.Unplace(pod, node)
		}
	}
	nominee := func(pod *simulator.Pod) (node int, ok bool) {
		if pod.Nominated == "" {
			return 0, false
		}
		node, ok = v.Cluster.Index(pod.Nominated)
		return node, ok && v.Nodes[node].TakesPods()
	}
	for _, pod := range v.Cluster.Pending {
		if node, ok := nominee(pod); ok {
			w.Nominate(pod, node)
		}
	}
	nominated := func(pod *simulator.Pod) bool {
		_, ok := nominee(pod)
		return ok
	}
	w.PlaceAll(slices.DeleteFunc(slices.Clone(strays), nominated))
	return w, slices.DeleteFunc(pods, nominated)
}

// withoutLiftedFences opens the nodes of an evacuation that was just called off, as their holder is about to.
func withoutLiftedFences(v *view.View) *simulator.Snapshot {
	cluster := v.Cluster
	for i, node := range v.Nodes {
		if node.Group == nil || !view.HasTaint(node.Taints, view.FenceTaint) || v.Fenced(node.Group) {
			continue
		}
		if cluster == v.Cluster {
			cluster = new(*cluster)
			cluster.Nodes = slices.Clone(cluster.Nodes)
		}
		open := *node.Host
		open.Node = new(*node.Node)
		open.Taints = slices.DeleteFunc(slices.Clone(node.Taints), func(t corev1.Taint) bool { return t.Key == view.FenceTaint })
		cluster.Nodes[i] = &open
	}
	return cluster
}

// arrival is a node that is upcoming, or that the plan buys.
type arrival struct {
	group *view.Group
	// turn counts the group's earlier arrivals.
	turn int
	// pods and spare are what the plan puts on it.
	pods  []*simulator.Pod
	spare int
}

func (a *arrival) bought() bool { return a.turn >= a.group.Upcoming }

// lineUp orders all nodes to come, in the same way whether they are upcoming or
// bought. Small ones come first, to keep large ones for pods that need them. Groups
// take turns, so that zones fill evenly.
func lineUp(groups []*view.Group, supplies []*supply) []arrival {
	bought := map[string]int{}
	for _, s := range supplies {
		bought[s.ID] = s.bought
	}
	var arrivals []arrival
	for _, g := range groups {
		if g.Template != nil {
			for turn := range g.Upcoming + bought[g.ID] {
				arrivals = append(arrivals, arrival{group: g, turn: turn})
			}
		}
	}
	slices.SortFunc(arrivals, func(a, b arrival) int {
		return cmp.Or(
			cmp.Compare(a.group.Template.Node.Capacity.MilliCPU, b.group.Template.Node.Capacity.MilliCPU),
			cmp.Compare(a.turn, b.turn),
			cmp.Compare(a.group.ID, b.group.ID),
		)
	})
	return arrivals
}
