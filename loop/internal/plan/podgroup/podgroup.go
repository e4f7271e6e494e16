// Package podgroup makes gangs of the PodGroups whose members wait to be scheduled together. It is pure.
package podgroup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// discoveryTime is ample for a replica to find a PodGroup API that has just been installed, once a pod names one of its objects.
const discoveryTime = 5 * time.Second

// retry is the pause after a gang has found no room. A new attempt costs only a plan.
var retry = ledger.BackoffPolicy{Initial: 5 * time.Second, Max: time.Minute, Reset: 10 * time.Minute}

// members are the pods that name one PodGroup, but for the terminating ones.
type members struct {
	simulator.PodGroupRef
	bound, unbound []*simulator.Pod
}

// Gangs returns one for each PodGroup whose unbound members cannot be planned one by one, sorted by name.
// It visits the bound pods only if some pending pod names a PodGroup.
func Gangs(v *view.View, o config.Demand) (gangs []demand.Gang) {
	for _, m := range withUnboundMembers(v) {
		if gang, isGang := m.gang(v, o); isGang {
			gangs = append(gangs, gang)
		}
	}
	return gangs
}

func withUnboundMembers(v *view.View) []*members {
	byRef := map[simulator.PodGroupRef]*members{}
	for _, pod := range v.Cluster.Pending {
		if member := pod.Traits.Member; member != nil && !pod.Terminating() {
			if byRef[member.PodGroupRef] == nil {
				byRef[member.PodGroupRef] = &members{PodGroupRef: member.PodGroupRef}
			}
			byRef[member.PodGroupRef].unbound = append(byRef[member.PodGroupRef].unbound, pod)
		}
	}
	if len(byRef) == 0 {
		return nil
	}
	for _, node := range v.Cluster.Nodes {
		for _, pod := range node.Pods {
			if member := pod.Traits.Member; member != nil && !pod.Terminating() && byRef[member.PodGroupRef] != nil {
				byRef[member.PodGroupRef].bound = append(byRef[member.PodGroupRef].bound, pod)
			}
		}
	}
	return slices.SortedFunc(maps.Values(byRef), func(a, b *members) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
}

// gang reports false if the unbound members are ordinary pending pods, or if no scheduler has refused any of them yet.
func (m *members) gang(v *view.View, o config.Demand) (gang demand.Gang, isGang bool) {
	gang = demand.Gang{Source: ledger.PodGroup, Name: m.Namespace + "/" + m.Name, Members: m.unbound, Retry: retry}
	group := v.Workloads.PodGroupOf(m.unbound[0])
	if group == nil {
		gang.UID, gang.Obstacle = types.UID(string(m.Kind)+"/"+gang.Name), m.whyMissing(v)
		return gang, gang.Obstacle != ""
	}
	gang.UID, gang.Created = group.UID, group.Created
	if group.Unusable != "" {
		gang.Obstacle = "it " + group.Unusable
		return gang, true
	}

	placed, waiting := m.split(group)
	waiting, required := requiredFirst(group, placed, waiting)
	switch {
	case required <= 0 && (group.TopologyKey == "" || len(waiting) == 0), group.MinCount == 1 && group.TopologyKey == "":
		return gang, false
	case required > len(waiting):
		gang.Obstacle = fmt.Sprintf("it needs %d more members, and only %d exist that can be scheduled", required, len(waiting))
		return gang, true
	}
	// Past its minimum, a group with a topology key remains a gang, since only that keeps a purchase in its domain.
	gang.Optional = len(waiting) - max(required, 1)
	for _, pod := range waiting {
		gang.Pods = append(gang.Pods, demand.PodSet{Pod: pod, Count: 1})
	}
	gang.TopologyKey = group.TopologyKey
	gang.Domain, gang.Obstacle = domainOf(v, placed, group.TopologyKey)
	return gang, slices.ContainsFunc(waiting, func(pod *simulator.Pod) bool {
		why, _ := demand.WhyIgnored(pod, o, v.Now)
		return why == reason.None
	})
}

// whyMissing is empty if the pods are to be taken as ordinary ones: they have another scheduler's label, in a cluster without its API.
func (m *members) whyMissing(v *view.View) string {
	young := func(pod *simulator.Pod) bool { return v.Now.Sub(pod.Created).Abs() < discoveryTime }
	switch {
	case v.Workloads.PodGroups[m.Kind].Served:
		return "it does not exist"
	case m.Kind == simulator.NativePodGroup || !slices.ContainsFunc(m.unbound, func(pod *simulator.Pod) bool { return !young(pod) }):
		return "it cannot be read"
	}
	return ""
}

// split returns the members that have a node, and those that could be given one. If the scheduler is making room for
// enough of them by preemption, those have their nodes. Fewer nominations mean nothing: it may yet withdraw them.
func (m *members) split(group *view.PodGroup) (placed, waiting []*simulator.Pod) {
	var nominated []*simulator.Pod
	for _, pod := range m.unbound {
		switch {
		case pod.Traits.Member.Gated:
		case pod.NominatedNode != "":
			nominated = append(nominated, pod)
		default:
			waiting = append(waiting, pod)
		}
	}
	if len(m.bound)+len(nominated) >= group.MinCount {
		return slices.Concat(m.bound, nominated), waiting
	}
	return m.bound, append(nominated, waiting...)
}

// requiredFirst sorts the waiting members, and returns how many of the first must get room. That may be more than there are.
// Those that a task's minimum asks for come first, and then the smallest, which are the likeliest to find room.
func requiredFirst(group *view.PodGroup, placed, waiting []*simulator.Pod) (sorted []*simulator.Pod, required int) {
	slices.SortFunc(waiting, func(a, b *simulator.Pod) int {
		x, y := a.Shape.Requests, b.Shape.Requests
		return cmp.Or(cmp.Compare(view.GPUCount(x), view.GPUCount(y)), cmp.Compare(x.MilliCPU, y.MilliCPU),
			cmp.Compare(x.Memory, y.Memory), cmp.Compare(a.Name, b.Name))
	})
	have := map[string]int{}
	for _, pod := range placed {
		have[pod.Traits.Member.Task]++
	}
	var forTasks, others []*simulator.Pod
	for _, pod := range waiting {
		task := pod.Traits.Member.Task
		if have[task] < group.TaskMinimums[task] {
			have[task]++
			forTasks = append(forTasks, pod)
		} else {
			others = append(others, pod)
		}
	}
	return append(forTasks, others...), max(group.MinCount-len(placed), len(forTasks))
}

// domainOf returns the value of the key on the placed members' nodes, or why the scheduler will place no more.
func domainOf(v *view.View, placed []*simulator.Pod, key string) (domain, obstacle string) {
	if key == "" {
		return "", ""
	}
	for _, pod := range placed {
		node := v.Node(cmp.Or(pod.Node, pod.NominatedNode))
		if node == nil {
			continue
		}
		if value := node.Labels[key]; value == "" || domain != "" && value != domain {
			return "", "its bound members do not share one value of " + key
		}
		domain = node.Labels[key]
	}
	return domain, ""
}
