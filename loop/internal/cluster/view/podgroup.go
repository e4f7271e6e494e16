package view

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/simulator"
)

// PodGroup is what the three kinds of PodGroup have in common.
type PodGroup struct {
	simulator.PodGroupRef
	UID     types.UID
	Created time.Time
	// MinCount is how many members must be bound for the scheduler to bind any. It is at least 1.
	MinCount int
	// TaskMinimums says how many of those must be of each Volcano task.
	TaskMinimums map[string]int
	// TopologyKey, if set, is a node label of which all members must have one value.
	TopologyKey string
	// StaysWhole means that its members may not be evicted one by one.
	StaysWhole bool
	// Unusable says why nothing can be planned for it, as a clause about the group. Its members are not evicted either.
	Unusable string
}

// PodGroups holds those of one kind.
type PodGroups struct {
	// Served means that the kind's API has been read, so that a PodGroup which is not here did not exist then.
	Served bool
	// Unreadable means that a PodGroup which is not here may exist all the same, as when a permission is missing.
	Unreadable bool
	ByRef      map[simulator.PodGroupRef]*PodGroup
}

// PodGroupOf returns nil for a pod that names no PodGroup, or one that is not known.
func (w Workloads) PodGroupOf(pod *simulator.Pod) *PodGroup {
	member := pod.Traits.Member
	if member == nil {
		return nil
	}
	return w.PodGroups[member.Kind].ByRef[member.PodGroupRef]
}

// podGroupsBelowMinimum finds the gangs whose members have begun to finish. It visits every pod, if some gang allows evictions.
// A gang with a member on a draining node is left out, since the drain's own evictions leave it short for a moment.
func (v *View) podGroupsBelowMinimum() map[*PodGroup]bool {
	missing := map[*PodGroup]int{}
	for _, g := range v.Workloads.PodGroups[simulator.NativePodGroup].ByRef {
		if g.MinCount > 1 && !g.StaysWhole {
			missing[g] = g.MinCount
		}
	}
	if len(missing) == 0 {
		return nil
	}
	count := func(pods []*simulator.Pod, draining bool) {
		for _, pod := range pods {
			switch g := v.Workloads.PodGroupOf(pod); {
			case g == nil || pod.Traits.Member.Gated:
			case draining:
				delete(missing, g)
			default:
				missing[g]--
			}
		}
	}
	count(v.Cluster.Pending, false)
	for i := range v.Nodes {
		count(v.Nodes[i].Pods, v.Nodes[i].Drain != nil)
	}
	below := map[*PodGroup]bool{}
	for g, members := range missing {
		below[g] = members > 0
	}
	return below
}

// NewNativePodGroup reads Kubernetes' own kind.
func NewNativePodGroup(object *optional.Object) *PodGroup {
	var spec struct {
		SchedulingPolicy      struct{ Gang struct{ MinCount int32 } }
		SchedulingConstraints struct{ Topology []struct{ Key string } }
		// DisruptionMode is a word in v1alpha2, and since then an object with one field.
		DisruptionMode              any
		ParentCompositePodGroupName string
		ResourceClaims              []struct{}
	}
	g := newPodGroup(simulator.NativePodGroup, object, &spec)
	g.MinCount = max(1, int(spec.SchedulingPolicy.Gang.MinCount))
	if topology := spec.SchedulingConstraints.Topology; len(topology) > 0 {
		g.TopologyKey = topology[0].Key
	}
	mode, _ := spec.DisruptionMode.(map[string]any)
	g.StaysWhole = spec.DisruptionMode == "PodGroup" || mode["all"] != nil
	switch {
	case spec.ParentCompositePodGroupName != "":
		g.Unusable = "uses spec.parentCompositePodGroupName, which is not modelled"
	case len(spec.ResourceClaims) > 0:
		g.Unusable = "uses spec.resourceClaims, which is not modelled"
	}
	return g
}

// NewCoschedulingPodGroup reads the kind of scheduler-plugins. It has no disruption mode, so any gang stays whole.
func NewCoschedulingPodGroup(object *optional.Object) *PodGroup {
	var spec struct{ MinMember int32 }
	g := newPodGroup(simulator.CoschedulingPodGroup, object, &spec)
	g.MinCount, g.StaysWhole = max(1, int(spec.MinMember)), spec.MinMember > 1
	return g
}

// NewVolcanoPodGroup reads Volcano's kind, which has no disruption mode either. Volcano counts the
// members that have succeeded, and ignores the tasks' minimums if they add up to more than the group's.
func NewVolcanoPodGroup(object *optional.Object) *PodGroup {
	var spec struct {
		MinMember     int32
		MinTaskMember map[string]int
	}
	g := newPodGroup(simulator.VolcanoPodGroup, object, &spec)
	var status struct{ Succeeded int32 }
	_ = optional.Decode(object.Object["status"], &status) // Without it, none has.
	g.MinCount, g.StaysWhole = max(1, int(spec.MinMember)-int(status.Succeeded)), spec.MinMember > 1
	ofTasks := 0
	for _, count := range spec.MinTaskMember {
		ofTasks += count
	}
	if ofTasks <= g.MinCount {
		g.TaskMinimums = spec.MinTaskMember
	}
	return g
}

// newPodGroup reads the metadata, and decodes the spec for the caller.
func newPodGroup(kind simulator.PodGroupKind, object *optional.Object, spec any) *PodGroup {
	g := &PodGroup{
		PodGroupRef: simulator.PodGroupRef{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()},
		UID:         object.GetUID(), Created: object.GetCreationTimestamp().Time,
	}
	if err := optional.Decode(object.Object["spec"], spec); err != nil {
		g.Unusable = fmt.Sprintf("has an invalid spec: %.200s", err)
	}
	return g
}
