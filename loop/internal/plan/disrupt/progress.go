package disrupt

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const noNode = -1

// drainProgress is a stored drain, and how far the view shows it to have come.
type drainProgress struct {
	ledger.Drain
	// node is noNode once the Node is gone.
	node   int
	onNode drainrule.DrainSet
	// remaining are the planned pods that are not evicted yet.
	remaining []*simulator.Pod
	// evicted has the moves of the other planned pods. A surged pod is among them, since its replacement pod is being made.
	evicted []ledger.Move
	// returned are those of onNode's Returned pods that need room elsewhere, as their predecessors did.
	returned []*simulator.Pod
	// pending are the replacement pods that wait for the scheduler.
	pending []*simulator.Pod
	// awaitsCreation means that controllers have yet to make some replacement pods.
	awaitsCreation bool
	// expected are virtual pods for those, copied from other pods of their controllers.
	expected []*simulator.Pod
	// expectsUnknown means that one of those controllers has no pod left to copy.
	expectsUnknown bool
}

// unplaced returns all that still needs a node.
func (d *drainProgress) unplaced() []*simulator.Pod {
	return slices.Concat(d.remaining, d.returned, d.pending, d.expected)
}

// progressOfDrains returns every replica's drains, oldest first. A replacement pod
// does not say which pod it is for, so drains that share a controller each list its pending ones.
func progressOfDrains(v *view.View, rules *drainrule.Rules) []*drainProgress {
	// wanted is how many pods each controller should have, less the expected pods so far.
	wanted := map[types.UID]int{}
	for _, drain := range v.Drains().Entries {
		for owner, replicas := range drain.Replicas {
			wanted[owner] = max(wanted[owner], v.ExpectedReplicas(owner, replicas))
		}
	}
	var all []*drainProgress
	for _, drain := range v.Drains().Entries {
		d := newDrainProgress(v, rules, drain)
		if len(d.evicted) > 0 {
			d.findReplacementPods(v, wanted)
		}
		all = append(all, d)
	}
	return all
}

func newDrainProgress(v *view.View, rules *drainrule.Rules, drain ledger.Drain) *drainProgress {
	d := &drainProgress{Drain: drain, node: noNode}
	if i, exists := v.Cluster.Index(drain.Node); exists && v.Nodes[i].ProviderID == drain.Instance {
		d.node = i
		d.onNode = rules.ClassifyDraining(v.Nodes[i].Node, v.Nodes[i].Pods, drain)
	}
	for _, pod := range d.onNode.Returned {
		if drain.MayReplace(pod.Traits.Owner.UID, pod.Created) || drain.Reason != ledger.HalfBuilt && !rules.Expendable(pod) {
			d.returned = append(d.returned, pod)
		}
	}
	for _, move := range drain.Moves {
		if i := slices.IndexFunc(d.onNode.Moved, func(pod *simulator.Pod) bool { return pod.UID == move.Pod }); i >= 0 {
			d.remaining = append(d.remaining, d.onNode.Moved[i])
		} else {
			d.evicted = append(d.evicted, move)
		}
	}
	return d
}

func (d *drainProgress) findReplacementPods(v *view.View, wanted map[types.UID]int) {
	for _, pod := range v.Cluster.Pending {
		if len(d.pending) < len(d.evicted) && d.MayReplace(pod.Traits.Owner.UID, pod.Created) {
			d.pending = append(d.pending, pod)
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(d.Replicas)) {
		pods := v.Owner(owner)
		if pods.Count < v.ExpectedReplicas(owner, d.Replicas[owner]) {
			d.awaitsCreation = true
			d.expectsUnknown = d.expectsUnknown || pods.Example == nil
		}
		for pods.Example != nil && pods.Count < wanted[owner] && len(d.expected) < len(d.evicted) {
			d.expected = append(d.expected, replacementPodOf(pods.Example))
			wanted[owner]--
		}
	}
}

// unplacedOf returns what some drains still need nodes for, each pod once.
func unplacedOf(drains []*drainProgress) (pods []*simulator.Pod) {
	listed := map[*simulator.Pod]bool{}
	for _, d := range drains {
		for _, pod := range d.unplaced() {
			if !listed[pod] {
				listed[pod] = true
				pods = append(pods, pod)
			}
		}
	}
	return pods
}
