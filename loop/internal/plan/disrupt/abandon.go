package disrupt

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// unorderedTimeout is how long a purchase may wait for scale-up, which first waits for the end of a burst of pending pods.
const unorderedTimeout = 3 * orderTimeout

// stallTimeout is how long a consolidation or a roll may keep its nodes tainted while none of them is being drained.
const stallTimeout = 15 * time.Minute

// Abandoned is a replacement that ends before all its nodes have gone. Ordinary scale-down gives back what stays empty.
type Abandoned struct {
	// Reason is set for a roll.
	Reason ledger.Reason
	// Nodes are those that stay.
	Nodes []string
	Why   reason.Reason
	// InVain means that it has not paid for its room. The nodes are then backed off, or it would be tried again and again.
	InVain bool
	// Heirs are the new nodes that have pods. They take over the length of that back-off. Otherwise it would never grow
	// where each try gets as far as exchanging one node for a new one like it.
	Heirs []string
	// Halfway gives the nodes one more try before a back-off. A due node always gets that. So does a consolidation whose room
	// ran out after pods had moved, or that a budget cut short, since the next search could otherwise only undo what it has done.
	Halfway bool
	// UnlikeTemplate names the groups whose new nodes refuse pods that they were bought for. They are backed off,
	// or the same purchase would be made for each other node with such pods.
	UnlikeTemplate []string
}

func (a Abandoned) backOffNodes(drains *ledger.Drains, now time.Time) {
	for _, node := range a.Nodes {
		if a.Halfway {
			drains.BackOffNodeIfRepeated(node, now)
		} else {
			drains.BackOffNode(node, now)
		}
		for _, heir := range a.Heirs {
			drains.InheritNodeBackoff(heir, node, now)
		}
	}
}

// unlikeTemplate returns the groups of the empty new nodes that refuse a pod without room, although their template takes it.
func (p *planner) unlikeTemplate(newNodes []int, pods []*simulator.Pod) (groups []string) {
	w := p.risk.schedulersWorld()
	defer w.Rollback(w.Checkpoint())
	for _, i := range newNodes {
		node := p.view.Nodes[i]
		if !node.TakesPods() || node.Group.Template == nil || !node.OnlyPerNodePods() || slices.Contains(groups, node.Group.ID) {
			continue
		}
		expected := w.AddNode(node.Group.Template)
		refused := func(pod *simulator.Pod) bool {
			return w.Check(pod, expected) == simulator.Fits && w.Check(pod, i) != simulator.Fits
		}
		if slices.ContainsFunc(pods, refused) {
			groups = append(groups, node.Group.ID)
		}
	}
	return groups
}
