package scaleup

import (
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// catalog is a world of one new node from each group, and nothing else.
type catalog struct {
	world *simulator.World
	// groups lines up with the world's nodes.
	groups []*view.Group
	// undescribed are the groups without a template.
	undescribed []*view.Group
	fitting     map[*simulator.Shape][]int
}

func newCatalog(cluster *simulator.Snapshot, groups []*view.Group) *catalog {
	c := &catalog{
		world:   simulator.NewWorld(&simulator.Snapshot{DaemonSets: cluster.DaemonSets, Namespaces: cluster.Namespaces}),
		fitting: map[*simulator.Shape][]int{},
	}
	for _, g := range groups {
		if g.Template == nil {
			c.undescribed = append(c.undescribed, g)
			continue
		}
		c.world.AddNode(g.Template)
		c.groups = append(c.groups, g)
	}
	return c
}

// fits returns the positions of the groups whose new node would suit the pod, topology aside.
func (c *catalog) fits(pod *simulator.Pod) []int {
	positions, ok := c.fitting[pod.Shape]
	if !ok && pod.Shape.Unknown == "" {
		positions = c.world.Suitable(pod)
		c.fitting[pod.Shape] = positions
	}
	return positions
}

// whyHomeless explains a pod that fits no group.
func (c *catalog) whyHomeless(pod *simulator.Pod) string {
	if pod.Shape.Unknown != "" {
		return "the pod uses " + pod.Shape.Unknown + ", which is not modelled"
	}
	if len(c.groups)+len(c.undescribed) == 0 {
		return "there are no node groups"
	}
	var why causes
	for i, g := range c.groups {
		why.add(g, string(c.world.Explain(pod, i)))
	}
	for _, g := range c.undescribed {
		why.add(g, "has no template yet")
	}
	return "no node group fits: " + why.String()
}
