package disrupt

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// ReviewDrain backs off the node or the controllers of a drain that has just ended, if its evictions were in vain.
// Call it in the write that ends the drain, so that they are not simply made again. The failure may be nil.
func ReviewDrain(drains *ledger.Drains, drain ledger.Drain, v *view.View, failure error) {
	if blocker, ok := errors.AsType[*drainrule.Blocker](failure); ok && blocker.Reason == reason.ReplacementRefused {
		drains.BackOffOwner(blocker.Pod.Traits.Owner.UID, v.Now)
	}
	if drain.Phase == ledger.Deleted {
		backOffAfterRemoval(drains, drain, v)
		if errors.Is(failure, errHeadroomTaken) {
			backOffDestinations(drains, drain, v)
		}
		return
	}
	if v.Node(drain.Node) == nil {
		return // Its pods would have gone with it anyway.
	}
	if failure != nil {
		backOffSurges(drains, drain, v, failure)
	}
	switch {
	case !v.EvictedAny(drain) && len(drain.Surges) == 0:
	case drain.Reason.Mandatory():
		backOffAfterMandatoryDrain(drains, drain, v)
	default:
		drains.BackOffNode(drain.Node, v.Now)
	}
}

// backOffSurges backs off the ReplicaSet that the failure names. If it names no pod, any of the surges may be the cause.
func backOffSurges(drains *ledger.Drains, drain ledger.Drain, v *view.View, failure error) {
	blocker, named := errors.AsType[*drainrule.Blocker](failure)
	for _, surge := range drain.Surges {
		if !named || blocker.Pod.Traits.Owner.UID == surge.Owner {
			drains.BackOffSurge(surge.Owner, v.Now)
		}
	}
}

// backOffAfterMandatoryDrain backs off the controllers whose replacement pods are back on the node, or have no
// other and may now be let back. The other evictions were not in vain: those pods have left for good.
func backOffAfterMandatoryDrain(drains *ledger.Drains, drain ledger.Drain, v *view.View) {
	for _, pod := range slices.Concat(v.Cluster.Pending, v.Node(drain.Node).Pods) {
		owner := pod.Traits.Owner.UID
		stranded := pod.Node == "" && pod.Unschedulable
		returned := pod.Node != "" && !drain.Plans(pod.UID) // It may be an older pod, which was pending.
		if _, moved := drain.Replicas[owner]; moved && (stranded || returned) && !drains.OwnerBackoff[owner].Active(v.Now) {
			drains.BackOffOwner(owner, v.Now)
		}
	}
}

// backOffAfterRemoval backs off the controllers whose replacement pods did not get the room that was
// there: they are still unschedulable, or run on a node that came after them.
func backOffAfterRemoval(drains *ledger.Drains, drain ledger.Drain, v *view.View) {
	if drain.Reason.Mandatory() || len(drain.Replicas) == 0 {
		return
	}
	stranded := map[types.UID]bool{}
	for _, pod := range v.Cluster.Pending {
		if pod.Unschedulable && drain.MayReplace(pod.Traits.Owner.UID, pod.Created) {
			stranded[pod.Traits.Owner.UID] = true
		}
	}
	for _, node := range v.Nodes {
		if !node.Created.After(drain.Started) {
			continue
		}
		for _, pod := range node.Pods {
			if node.Created.After(pod.Created) && drain.MayReplace(pod.Traits.Owner.UID, pod.Created) {
				stranded[pod.Traits.Owner.UID] = true
			}
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(drain.Replicas)) {
		scaledOut := v.Owner(owner).Count > drain.Replicas[owner]
		if stranded[owner] && !scaledOut {
			drains.BackOffOwner(owner, v.Now)
		} else {
			drains.ResetOwnerBackoff(owner, v.Now)
		}
	}
}

var errHeadroomTaken = errors.New("the moved pods have taken headroom, for which the node is bought back")

// CheckHeadroom returns a failure for ReviewDrain if headroom needs a node like the one that a drain has just removed.
// The plan left room for it, but the scheduler may have put the pods elsewhere.
func CheckHeadroom(v *view.View, drain ledger.Drain, targets []headroom.Target, o Options) error {
	g := v.Group(drain.Group)
	if len(targets) == 0 || len(drain.Moves) == 0 || drain.Reason.Mandatory() || g == nil || g.Template == nil || !g.MayGainNodes() {
		return nil
	}
	p := newPlanner(v, o)
	p.placePending(p.simulateDrains(), nil)
	p.replace()
	for i := range v.Nodes {
		if node := v.Nodes[i]; node.Created.After(drain.Started) && node.OnlyPerNodePods() {
			p.world.CloseNode(i) // It may be the one that was bought back.
		}
	}
	all := headroom.Demand(targets)
	_, pods := all.Pods()
	wanted := keptHeadroom{pods: pods, leaving: p.proposedNodes()}
	short := wanted.unplaced(p.world)
	p.world.AddNode(g.Template)
	if len(short) > 0 && len(wanted.unplaced(p.world)) < len(short) {
		return fmt.Errorf("%w: %s", errHeadroomTaken, all.RulesOf(short))
	}
	return nil
}

// backOffDestinations backs off the nodes that a drain's pods went to. The node that is bought back for headroom
// is empty, so the same pods would otherwise be moved on to it, and so on for ever.
func backOffDestinations(drains *ledger.Drains, drain ledger.Drain, v *view.View) {
	moved := func(pod *simulator.Pod) bool { return drain.MayReplace(pod.Traits.Owner.UID, pod.Created) }
	for _, node := range v.Nodes {
		if slices.ContainsFunc(node.Pods, moved) && !drains.NodeBackoff[node.Name].Active(v.Now) {
			drains.InheritNodeBackoff(node.Name, drain.Node, v.Now)
			drains.BackOffNode(node.Name, v.Now)
		}
	}
}

// withGroupBackoff returns the view in which consolidations choose their new nodes.
func withGroupBackoff(v *view.View) *view.View {
	backedOff := func(g *view.Group) bool { return v.Drains().GroupBackoff[g.ID].Active(v.Now) }
	if !slices.ContainsFunc(v.Groups, backedOff) {
		return v
	}
	return v.WithGroups(func(g *view.Group) {
		if backedOff(g) {
			g.ScaleUpBlocked = "is backed off, because a node that it added was unlike its template"
		}
	})
}

// surgeBackedOff keeps the pods of a ReplicaSet whose surge has failed, on the nodes where they would be surged again.
func (p *planner) surgeBackedOff(c *candidate) Keep {
	if !surgeEnabled(c.Node) {
		return Keep{}
	}
	for _, pod := range c.Moved {
		if backoff := p.view.Drains().OwnerBackoff[pod.Traits.Owner.UID]; backoff.Active(p.view.Now) && backoff.Reason == ledger.SurgeFailed {
			return Keep{Reason: reason.PodBlocks, Blocker: &drainrule.Blocker{Pod: pod, Reason: reason.SurgeFailed}, Until: backoff.Until}
		}
	}
	return Keep{}
}

// backedOff says why a node's pods are not to be evicted again yet. An empty node may always go, unless a roll would buy for it again.
func (p *planner) backedOff(c *candidate) Keep {
	if keep := p.surgeBackedOff(c); keep.Reason != reason.None {
		return keep
	}
	drains := p.view.Drains()
	applies := c.busy() && !c.ReplaceFor.Mandatory() || c.ReplaceFor.Rolls()
	if backoff := drains.NodeBackoff[c.Name]; applies && backoff.Active(p.view.Now) {
		return Keep{Reason: reason.DrainFailed, Until: backoff.Until}
	}
	for _, pod := range c.Moved {
		if backoff := drains.OwnerBackoff[pod.Traits.Owner.UID]; backoff.Active(p.view.Now) && backoff.Reason != ledger.SurgeFailed {
			blocker := &drainrule.Blocker{Pod: pod, Reason: reason.FailedToMove}
			return Keep{Reason: reason.PodBlocks, Blocker: blocker, Until: backoff.Until}
		}
	}
	return Keep{}
}
