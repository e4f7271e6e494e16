package demand

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Gang is all-or-nothing demand: pods that get room all together, or not at all. Package reserve plans for it.
type Gang struct {
	// Source is the kind of object that asks. Name, as namespace/name, UID and Created are that object's.
	Source  ledger.Reason
	Name    string
	UID     types.UID
	Created time.Time

	// Pods are those that still need room. They are pending or virtual.
	Pods []PodSet
	// Optional is how many of the last Pods may be left out if there is no room for all.
	Optional int
	// Members are the pending pods that the gang stands for. No planner takes them for pending pods as well.
	Members []*simulator.Pod

	// TopologyKey, if set, is a node label of which all the nodes must have one value. Domain is that value, if it is already fixed.
	TopologyKey, Domain string
	// ExistingOnly means that nothing may be bought for it. Upcoming nodes count.
	ExistingOnly bool
	// BookedUntil is set if the source has been told that the room is there.
	BookedUntil time.Time
	// Answered means that the source has been told whether there is room. Less important pods no longer wait for it, since
	// after a refusal its next attempt may be many minutes away.
	Answered bool
	// Obstacle, if set, says why the gang could not run whatever room it had. It gets none, and keeps none.
	Obstacle string
	// Retry is the pause after an attempt that found no room.
	Retry ledger.BackoffPolicy
}

// PodSet is a number of pods that are alike.
type PodSet struct {
	Pod   *simulator.Pod
	Count int
}

// Size returns how many pods need room.
func (g *Gang) Size() (pods int) {
	for _, set := range g.Pods {
		pods += set.Count
	}
	return pods
}

// Priority is that of its least important pod.
func (g *Gang) Priority() int32 {
	if len(g.Pods) == 0 {
		return 0
	}
	return slices.MinFunc(g.Pods, func(a, b PodSet) int { return cmp.Compare(a.Pod.Shape.Priority, b.Pod.Shape.Priority) }).Pod.Shape.Priority
}

// Expand lists each pod as often as it is wanted, without the optional ones if minimal.
// None is Unschedulable, since a purchase for such pods may be made in two rounds.
func (g *Gang) Expand(minimal bool) (pods []*simulator.Pod) {
	for _, set := range g.Pods {
		pod := new(*set.Pod)
		pod.Unschedulable, pod.NominatedNode = false, ""
		pods = append(pods, slices.Repeat([]*simulator.Pod{pod}, set.Count)...)
	}
	if minimal {
		return pods[:max(0, len(pods)-g.Optional)]
	}
	return pods
}

// Unschedulable says whether a scheduler has tried one of the members, and found no node.
func (g *Gang) Unschedulable() bool {
	return slices.ContainsFunc(g.Members, func(pod *simulator.Pod) bool { return pod.Unschedulable })
}
