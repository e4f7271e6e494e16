package disrupt

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// schedulerRetryTimeout is how long the scheduler gets to try a replacement pod again: twice its longest back-off.
const schedulerRetryTimeout = 20 * time.Second

// Step is what a drain may do now about the pods that need a new node. The zero Step waits for
// something that ends by itself.
type Step struct {
	Evict []*simulator.Pod
	// Surge has those of them that must be detached from their ReplicaSets instead. They are in Evict again once their extra pods are Ready.
	Surge []ledger.Surge
	// Reattach is a surge whose ReplicaSet wants no pod any more, or nil.
	Reattach *ledger.Surge
	// DeleteNode asks for the Node to be deleted before the evictions, as nothing else keeps their replacement pods off it.
	DeleteNode bool
	// Done means that no pod needs the node any more, not even to go back to.
	Done bool
	// Obstacle is a pod that holds the drain up. The drain fails if that goes on for Timeout.
	Obstacle *drainrule.Blocker
	Timeout  time.Duration
}

// StepOptions are what NextStep needs besides the view.
type StepOptions struct {
	Rules drainrule.Options
	Bands []config.Band
	// RetryFor is how long evictions may be impossible.
	RetryFor time.Duration
	// AwaitCreation is false once controllers have had their time to make the replacement pods. Some never do.
	AwaitCreation bool
}

// NextStep paces a drain that is evicting: a pod goes only when its replacement pod has a node to go to,
// and the node stays until every replacement pod is bound.
func NextStep(v *view.View, drain ledger.Drain, o StepOptions) Step {
	rules := &drainrule.Rules{Options: o.Rules, Workloads: v.Workloads, Now: v.Now}
	all := progressOfDrains(v, rules)
	i := slices.IndexFunc(all, func(d *drainProgress) bool { return d.Same(drain) })
	if i < 0 || all[i].node == noNode {
		return Step{}
	}
	own := all[i]
	if len(own.unplaced())+len(own.onNode.Returned)+len(own.onNode.Surged) == 0 {
		return Step{Done: !own.awaitsCreation || !o.AwaitCreation}
	}
	order := evictionOrder{view: v, rules: rules, bands: o.Bands, world: closedWorld(v), node: own.node}
	p := stepPlanner{
		strandingSearch: strandingSearch{evictionOrder: order},
		options:         o, own: own, all: all, older: all[:i],
	}
	p.podsTerminating = slices.ContainsFunc(own.onNode.Ending, (*simulator.Pod).Terminating)
	if len(own.onNode.Surged) > 0 {
		return p.awaitExtraPods()
	}
	return p.withSurges(p.step())
}

// stepPlanner works out one Step, in a world without the evicted pods.
type stepPlanner struct {
	strandingSearch
	options         StepOptions
	own             *drainProgress
	all, older      []*drainProgress
	podsTerminating bool
}

// step takes the first case that applies. docs/guide/drains.md has the order as a table.
func (p *stepPlanner) step() Step {
	own := p.own
	competing := own.unplaced()
	others := slices.DeleteFunc(slices.Clone(p.all), func(d *drainProgress) bool { return d == own })
	if p.world.ShareNodes(competing, unplacedOf(others)) {
		competing = unplacedOf(append([]*drainProgress{own}, others...))
	}
	assured := p.world.Assured(competing)
	refused := slices.ContainsFunc(own.pending, func(pod *simulator.Pod) bool { return pod.Unschedulable })
	switch {
	case own.expectsUnknown && p.options.AwaitCreation && !p.podsTerminating:
		// No pod is assured beside one that may need any room. Other pods that are ending would prolong this wait without limit.
		return Step{}
	case len(own.remaining) > 0 && every(assured) && !refused:
		return Step{Evict: own.remaining}
	case len(own.pending) > 0:
		return p.awaitScheduler()
	case own.awaitsCreation && p.options.AwaitCreation:
		return Step{}
	case len(own.remaining) == 0:
		return p.finish()
	case p.yieldsToOlder(competing):
		return Step{}
	}
	// The remaining pods come first in competing, so assured lines up with them.
	if pods := p.next(own.remaining, assured); len(pods) > 0 {
		return Step{Evict: pods}
	}
	return p.evictTogether(own.remaining)
}

// yieldsToOlder says whether an older drain must go first, because both could want the same room.
func (p *stepPlanner) yieldsToOlder(competing []*simulator.Pod) bool {
	evicting := slices.DeleteFunc(slices.Clone(p.older), func(d *drainProgress) bool { return d.Phase != ledger.Evicting })
	if !p.world.ShareNodes(p.own.remaining, unplacedOf(evicting)) {
		return false
	}
	defer p.world.Rollback(p.world.Checkpoint())
	deleteRemovingNodes(p.world, p.view)
	return !every(p.world.Assured(competing))
}

// awaitScheduler waits for the replacement pods that have a node to go to. Those that
// have none may be waiting for the remaining pods to leave, or for the node's deletion.
func (p *stepPlanner) awaitScheduler() Step {
	for _, pod := range p.own.pending {
		if _, fits := p.world.FirstFit(pod); !fits {
			continue
		}
		if pod.Unschedulable {
			return p.blockedBy(&drainrule.Blocker{Pod: pod, Reason: reason.ReplacementRefused}, schedulerRetryTimeout)
		}
		return p.blockedBy(&drainrule.Blocker{Pod: pod, Reason: reason.ReplacementUntried}, untriedTimeout)
	}
	deleteRemovingNodes(p.world, p.view)
	if p.findStrandedTogether(slices.Concat(p.own.remaining, p.own.returned, p.own.pending)) != nil {
		timeout := schedulerRetryTimeout
		if g := p.view.Group(p.own.Group); g != nil && p.own.Reason.Mandatory() {
			timeout = g.Options.MaxNodeProvisionTime.Value // Room is being bought.
		}
		return p.blockedBy(&drainrule.Blocker{Pod: p.own.pending[0], Reason: reason.NoRoom}, timeout)
	}
	if len(p.own.remaining) > 0 {
		return Step{Evict: p.own.remaining}
	}
	return p.finish()
}

// evictTogether evicts pods together, of which none can go while the others and the node stay.
// The pods that have come back must be able to go with them.
func (p *stepPlanner) evictTogether(pods []*simulator.Pod) Step {
	deleteRemovingNodes(p.world, p.view)
	if blocker := p.findStrandedTogether(slices.Concat(p.own.remaining, p.own.returned)); blocker != nil {
		return p.blockedBy(blocker, p.options.RetryFor)
	}
	if pod := p.rules.OverPDB(slices.Concat(p.own.remaining, p.own.onNode.Returned)); pod != nil {
		return p.blockedBy(&drainrule.Blocker{Pod: pod, Reason: reason.MovesTogether}, p.options.RetryFor)
	}
	return Step{Evict: pods}
}

// finish is for a drain whose planned pods are all evicted.
func (p *stepPlanner) finish() Step {
	if len(p.own.onNode.Returned) == 0 {
		return Step{Done: true}
	}
	step := p.evictTogether(p.own.onNode.Returned)
	step.DeleteNode = len(step.Evict) > 0
	return step
}

// blockedBy reports an obstacle. It starts no timeout while pods are terminating, since the scheduler still counts them.
func (p *stepPlanner) blockedBy(obstacle *drainrule.Blocker, timeout time.Duration) Step {
	if p.podsTerminating {
		return Step{}
	}
	return Step{Obstacle: obstacle, Timeout: timeout}
}

// closedWorld returns the cluster as the scheduler will have it when the evicted pods have ended,
// with the nodes closed that no pod should go to, and the reserved room taken.
func closedWorld(v *view.View) *simulator.World {
	w := simulator.NewWorld(v.Cluster)
	closeNodes(w, v.Closed)
	v.FinishEvictions(w)
	v.PlaceReserved(w)
	return w
}

// deleteRemovingNodes looks ahead to when the nodes that are being drained or deleted are gone.
func deleteRemovingNodes(w *simulator.World, v *view.View) {
	for _, i := range v.Marked {
		if node := v.Nodes[i]; node.Drain != nil || v.NodeDeletionExpected(node) {
			w.DeleteNode(i)
		}
	}
}
