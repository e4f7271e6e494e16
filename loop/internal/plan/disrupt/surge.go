package disrupt

import (
	"cmp"
	"slices"
	"sync"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// surgeCheck says which pods get an extra pod before they are evicted. The plan and the running drain share it.
type surgeCheck struct {
	view  *view.View
	rules *drainrule.Rules
	// world has every pod on its node.
	world func() *simulator.World
}

func newSurgeCheck(v *view.View, rules *drainrule.Rules) surgeCheck {
	return surgeCheck{view: v, rules: rules, world: sync.OnceValue(func() *simulator.World { return closedWorld(v) })}
}

// surgeVerdict is zero for a pod that needs no surge.
type surgeVerdict struct {
	surges bool
	// obstacle says why a pod that needs a surge cannot have one.
	obstacle reason.Reason
}

// planned is the verdict before a drain. A pod that fits nowhere yet passes, since room may come or other pods move first.
func (s surgeCheck) planned(pod *simulator.Pod) surgeVerdict {
	verdict := s.now(pod)
	if verdict.obstacle == reason.SurgeNoRoom && !s.replacementPodFits(pod, false) {
		return surgeVerdict{surges: true}
	}
	return verdict
}

// now is the verdict for a pod whose turn it is to leave.
func (s surgeCheck) now(pod *simulator.Pod) surgeVerdict {
	node := s.view.Node(pod.Node)
	if !surgeEnabled(node) || !s.needed(pod) {
		return surgeVerdict{}
	}
	deployment, known := s.view.Workloads.DeploymentOf(pod)
	switch {
	case s.view.Workloads.Deployments == nil:
		return surgeVerdict{obstacle: reason.DeploymentUnread}
	case !known:
		return surgeVerdict{}
	case !deployment.AllowsExtraPod:
		return surgeVerdict{obstacle: reason.SurgeNotAllowed}
	case s.view.Cluster.HasExclusiveClaim(pod):
		return surgeVerdict{obstacle: reason.SurgeExclusiveClaim}
	case s.rules.ToleratesDrain(pod, node.Node):
		return surgeVerdict{obstacle: reason.SurgeToleratesDrain}
	case pod.Shape.HasTopologyRules() && !s.replacementPodFits(pod, true):
		return surgeVerdict{obstacle: reason.SurgeNoRoom}
	}
	return surgeVerdict{surges: true}
}

// surgeEnabled leaves out a half-built group, whose pods go even without room.
func surgeEnabled(node *view.Node) bool {
	return node != nil && node.Group != nil && node.Group.Options.Surge.Value && !node.Group.HalfBuilt
}

// needed says whether a Ready pod is its Deployment's only one, or is under a PDB that requires every replica.
func (s surgeCheck) needed(pod *simulator.Pod) bool {
	if _, ok := view.DeploymentName(pod); !ok || pod.Health != simulator.Healthy || s.rules.Expendable(pod) {
		return false
	}
	replicas := int(s.view.Workloads.Replicas[pod.Traits.Owner.UID])
	return replicas == 1 || replicas > 1 && slices.ContainsFunc(s.rules.PDBsOf(pod), func(pdb *view.PDB) bool {
		return pdb.Allowed <= 0 && pdb.Required >= max(pdb.Scale, replicas)
	})
}

// replacementPodFits says whether another node would take the pod's replacement pod, beside the old one or instead of it.
// For a mandatory replacement a new node counts too, since one is bought for a pod that stays pending.
func (s surgeCheck) replacementPodFits(pod *simulator.Pod, beside bool) bool {
	w := s.world()
	defer w.Rollback(w.Checkpoint())
	node, _ := s.view.Cluster.Index(pod.Node)
	w.CloseNode(node)
	if !beside {
		w.Unplace(pod, node)
	}
	replacement := replacementPodOf(pod)
	if _, fits := w.FirstFit(replacement); fits {
		return true
	}
	return s.view.Nodes[node].ReplaceFor.Mandatory() && slices.ContainsFunc(s.view.Groups, func(g *view.Group) bool {
		defer w.Rollback(w.Checkpoint())
		return g.MayGainNodes() && g.Template != nil && w.Check(replacement, w.AddNode(g.Template)) == simulator.Fits
	})
}

// satisfiesPDB says whether a surge lets the pod go although its PDB allows no eviction now.
func (s surgeCheck) satisfiesPDB(pod *simulator.Pod, pdb *view.PDB) bool {
	return pdb.Met && s.planned(pod).surges
}

// whyNotEvictable says why a pod keeps its node for its PDB, or for want of a surge. A pod that cannot have a surge
// is otherwise evicted without.
func (p *planner) whyNotEvictable(c *candidate, pod *simulator.Pod) reason.Reason {
	if pod.Traits.Surged {
		return reason.SurgeLeftOver
	}
	var obstacle reason.Reason
	if surgeEnabled(c.Node) {
		obstacle = p.surges.planned(pod).obstacle
	}
	if obstacle == reason.DeploymentUnread || p.blockedByPDB(c, pod) {
		return cmp.Or(obstacle, reason.PDBExhausted)
	}
	return reason.None
}

// surgedOn returns the pods that a drain of the node is expected to surge.
func (s surgeCheck) surgedOn(node *view.Node) []*simulator.Pod {
	if !surgeEnabled(node) {
		return nil
	}
	return slices.DeleteFunc(s.rules.Classify(node.Pods).Moved, func(pod *simulator.Pod) bool { return !s.planned(pod).surges })
}
