package scaleup

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// templateIndex says which groups' node templates a pod fits. Its world has one new node from each group, and nothing else.
type templateIndex struct {
	now        time.Time
	unrecorded ShapeBackoffs
	world      *simulator.World
	// groups lines up with the world's nodes.
	groups          []*view.Group
	withoutTemplate []*view.Group
	fitting         map[*simulator.Shape][]int
}

func newTemplateIndex(v *view.View, groups []*view.Group, unrecorded ShapeBackoffs) *templateIndex {
	t := &templateIndex{
		now:        v.Now,
		unrecorded: unrecorded,
		world:      simulator.NewWorld(v.Cluster.WithoutNodes()),
		fitting:    map[*simulator.Shape][]int{},
	}
	for _, g := range groups {
		if g.Template == nil {
			t.withoutTemplate = append(t.withoutTemplate, g)
			continue
		}
		t.world.AddNode(g.Template)
		t.groups = append(t.groups, g)
	}
	return t
}

// fits returns the positions of the groups whose new node would suit the pod, topology aside.
func (t *templateIndex) fits(pod *simulator.Pod) []int {
	shape := t.world.Shape(pod)
	positions, ok := t.fitting[shape]
	if !ok && shape.Unknown == "" {
		positions = slices.DeleteFunc(t.world.FeasibleIgnoringTopology(pod), func(i int) bool {
			return t.unrecorded.has(t.groups[i], pod, t.now)
		})
		t.fitting[shape] = positions
	}
	return positions
}

// whyNoGroupFits explains a pod that fits no group.
func (t *templateIndex) whyNoGroupFits(pod *simulator.Pod) string {
	if unknown := t.world.Shape(pod).Unknown; unknown != "" {
		return "the pod uses " + unknown + ", which is not modelled"
	}
	if len(t.groups)+len(t.withoutTemplate) == 0 {
		return "there are no node groups"
	}
	var why Causes
	for i, g := range t.groups {
		why.Add(g.ID, t.whyNotFitting(pod, i))
	}
	for _, g := range t.withoutTemplate {
		why.Add(g.ID, WhyNoTemplate(g))
	}
	return "no node group fits: " + why.String()
}

// whyNotFitting says why a group is not among those that fit the pod.
func (t *templateIndex) whyNotFitting(pod *simulator.Pod, group int) Obstacle {
	switch unknown := t.world.Shape(pod).Unknown; {
	case unknown != "":
		return Obstacle{Reason: reason.Unmodelled, Detail: unknown}
	case t.unrecorded.has(t.groups[group], pod, t.now):
		return Obstacle{Reason: reason.ShapeBackedOff}
	}
	return Obstacle{Reason: reason.OfRefusal(t.world.FailedFilter(pod, group))}
}
