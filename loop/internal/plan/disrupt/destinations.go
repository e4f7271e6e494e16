package disrupt

import (
	"slices"
	"sync"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// destinationCheck says whether a pod could run somewhere else at all, now or on a new node. It asks once for each
// shape.
type destinationCheck struct {
	view  *view.View
	world *simulator.World
	// known has the answers of exists, and buyable those of fitsNewNode.
	known, buyable map[*simulator.Shape]bool
	// unmoved returns a world in which every pod is still on its node.
	unmoved func() *simulator.World
	// empty returns a world without nodes.
	empty func() *simulator.World
}

func newDestinationCheck(v *view.View, w *simulator.World) destinationCheck {
	unmoved := sync.OnceValue(func() *simulator.World { return simulator.NewWorld(v.Cluster) })
	empty := sync.OnceValue(func() *simulator.World { return simulator.NewWorld(v.Cluster.WithoutNodes()) })
	return destinationCheck{
		view: v, world: w, known: map[*simulator.Shape]bool{}, buyable: map[*simulator.Shape]bool{}, unmoved: unmoved, empty: empty,
	}
}

func (d destinationCheck) check(c *candidate) Keep {
	for _, pod := range c.Moved {
		if !d.exists(pod, c.index) {
			return noDestination(d.world, pod)
		}
	}
	return Keep{}
}

func (d destinationCheck) exists(pod *simulator.Pod, from int) bool {
	shape := d.world.Shape(pod)
	if _, asked := d.known[shape]; !asked {
		d.known[shape] = shape.Unknown == "" && d.search(pod, from)
	}
	return d.known[shape]
}

func (d destinationCheck) search(pod *simulator.Pod, from int) bool {
	return d.fitsNewNode(pod) || len(d.world.FeasibleIgnoringTopology(pod)) > 0 ||
		d.world.Shape(pod) != pod.Shape && d.fitsOnceClaimsAreFree(pod, from)
}

func (d destinationCheck) fitsNewNode(pod *simulator.Pod) bool {
	return slices.ContainsFunc(d.view.Groups, func(g *view.Group) bool {
		return g.MayGainNodes() && g.Template != nil && !g.ShapeBackedOff(pod, d.view.Now) &&
			simulator.MatchesNodeRules(pod, g.Template.Node) && d.fitsTemplate(pod, g.Template)
	})
}

// barred returns those of a node's pods that fit no new node, and that anti-affinity keeps off every node with room.
// Affinity and spread are overlooked, because moving the node's other pods may satisfy them.
func (d destinationCheck) barred(pods []*simulator.Pod, from int) []*simulator.Pod {
	barred := slices.DeleteFunc(slices.Clone(pods), func(pod *simulator.Pod) bool {
		shape := d.empty().Shape(pod)
		if _, asked := d.buyable[shape]; !asked {
			d.buyable[shape] = d.fitsNewNode(pod)
		}
		return d.buyable[shape]
	})
	if len(barred) == 0 {
		return nil
	}
	w := d.unmoved()
	defer w.Rollback(w.Checkpoint())
	for _, pod := range pods {
		w.Unplace(pod, from)
	}
	return slices.DeleteFunc(barred, func(pod *simulator.Pod) bool {
		return slices.ContainsFunc(w.FeasibleIgnoringTopology(pod), func(node int) bool {
			return d.view.Nodes[node].TakesPods() && w.FailedFilter(pod, node) != simulator.RefusedAntiAffinity
		})
	})
}

// canBuyForAll says whether scale-up would serve every one of the pods that fits a new node. It costs a plan for them.
func (d destinationCheck) canBuyForAll(pods []*simulator.Pod, limits view.Limits) bool {
	return !slices.ContainsFunc(scaleup.Unplaceable(d.view, pods, limits), d.fitsNewNode)
}

// fitsOnceClaimsAreFree asks again for a pod whose own claims may be in its way. The
// planner's world will not do, since the pod may have left its node there already.
func (d destinationCheck) fitsOnceClaimsAreFree(pod *simulator.Pod, from int) bool {
	w := d.unmoved()
	defer w.Rollback(w.Checkpoint())
	w.Unplace(pod, from)
	return slices.ContainsFunc(w.FeasibleIgnoringTopology(pod), func(node int) bool { return d.view.Nodes[node].TakesPods() })
}

func (d destinationCheck) fitsTemplate(pod *simulator.Pod, t *simulator.NodeTemplate) bool {
	empty := simulator.NewWorld(d.view.Cluster.WithoutNodes())
	empty.AddNode(t)
	return len(empty.FeasibleIgnoringTopology(pod)) > 0
}
