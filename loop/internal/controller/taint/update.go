package taint

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/simulator"
)

// taintSet is which of our taints a node has.
type taintSet struct{ draining, evacuating, unneeded bool }

func ourTaints(taints []corev1.Taint) taintSet {
	return taintSet{
		draining:   view.HasTaint(taints, view.DrainTaint),
		evacuating: view.HasTaint(taints, view.EvacuationTaint),
		unneeded:   view.HasTaint(taints, view.UnneededTaint),
	}
}

// update is a node that should have other taints than it has.
type update struct {
	node *simulator.Node
	want taintSet
}

// opensNode says whether a taint comes off that keeps pods away.
func (u update) opensNode() bool {
	has := ourTaints(u.node.Taints)
	return has.draining && !u.want.draining || has.evacuating && !u.want.evacuating
}

// onlySoft says whether only the soft taint changes.
func (u update) onlySoft() bool {
	has := ourTaints(u.node.Taints)
	return has.draining == u.want.draining && has.evacuating == u.want.evacuating && !u.leftoverCordon()
}

// leftoverCordon is true of a cordon of ours that has outlived its drain, as when somebody else took the taint off.
func (u update) leftoverCordon() bool {
	return !u.want.draining && u.node.Annotations[view.CordonAnnotation] != ""
}

// annotated says whether the node has our annotation just if it should have taints.
func (u update) annotated() bool {
	_, has := u.node.Annotations[view.MarkedByAnnotation]
	return has == (u.want != taintSet{})
}

// heldNodeUpdates lists what to write, with nodes that are needed again before those newly unneeded.
func (c *Controller) heldNodeUpdates(v *view.View) []update {
	if v.Shared.Drains == nil {
		return nil
	}
	var first, last []update
	for _, i := range v.Marked {
		node := v.Nodes[i]
		g := node.Group
		if g == nil || !g.Held {
			continue
		}
		// After a loss of state, any tainted node's deletion may be in flight.
		unsure := v.Now.Before(v.Drains().QuietUntil) || v.Now.Before(g.Record.QuietUntil)
		draining := node.Drain != nil
		soft := c.Options.SoftTaints > 0 && (node.ExpectedToGo() || draining && hasTolerantPod(node))
		u := update{node.Node, taintSet{draining, v.WantsEvacuationTaint(node), soft}}
		switch has := ourTaints(node.Taints); {
		case node.Deleting, u.want == has && !u.leftoverCordon() && u.annotated():
			// There is nothing to write.
		case has.draining && u.want.draining && u.want.unneeded && !has.unneeded:
			first = append(first, u)
		case has.draining && (u.want.draining || unsure), !u.want.draining && g.Record.Removes(node.ProviderID):
			// A node that is being removed, or may be, stays as it is.
		case u.onlySoft() && u.want.unneeded:
			last = append(last, u)
		default:
			first = append(first, u)
		}
	}
	return append(first, last...)
}

// hasTolerantPod says whether a replacement pod could come back to a draining node. The soft taint steers most such pods away.
func hasTolerantPod(node *view.Node) bool {
	return slices.ContainsFunc(node.Pods, func(pod *simulator.Pod) bool {
		return !pod.DaemonOrMirror() && drainrule.Options{}.ToleratesDrain(pod, node.Node)
	})
}
