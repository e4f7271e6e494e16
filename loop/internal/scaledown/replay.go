package scaledown

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// untriedFor is how long a pod that the scheduler has not judged still needs
// room. After that it is gated, or waits for a scheduler that is not there.
const untriedFor = 2 * time.Minute

// replay makes the moves that every replica's drains have committed to, and
// calls off those of our own that can no longer be made.
func (p *planner) replay() {
	for _, drain := range p.Drains().Entries {
		feasible := p.replayDrain(drain)
		if g := p.Group(drain.Group); g != nil && g.Held && drain.Phase.Abortable() && !(feasible && p.stillWanted(drain, g)) {
			p.decision.Abort = append(p.decision.Abort, drain)
		}
	}
}

func (p *planner) stillWanted(drain ledger.Drain, g *view.Group) bool {
	if drain.Reason == ledger.Evacuated {
		return g.Mode == shard.Evacuate
	}
	return g.Mode.Shrinks()
}

func (p *planner) replayDrain(drain ledger.Drain) (feasible bool) {
	present := map[types.UID]*simulator.Pod{}
	from, exists := p.Cluster.Index(drain.Node)
	if exists {
		load := p.judge.Sort(p.Nodes[from].Node, p.Nodes[from].Pods)
		p.budgets.claim(load.Evicted())
		for _, pod := range load.Moved {
			present[pod.UID] = pod
		}
	}
	var pods []*simulator.Pod
	planned := map[*simulator.Pod]int{}
	for _, move := range drain.Moves {
		pod := present[move.Pod]
		if pod != nil {
			pods = append(pods, pod)
		}
		if to, ok := p.Cluster.Index(move.To); ok && pod != nil {
			planned[pod] = to
		} else if ok {
			p.promised[to] = true
		}
	}
	p.claimReplacements(drain)
	to, homeless := p.move(from, pods, p.preferring(planned))
	if homeless != nil {
		// The room stays reserved until the drain's holder has called it off.
		for _, node := range planned {
			p.promised[node] = true
		}
	}
	p.await(to)
	p.moving = append(p.moving, pods...)
	return homeless == nil
}

// claimReplacements keeps a drain drawing on the budgets of pods that are
// already gone, by way of the siblings that share them.
func (p *planner) claimReplacements(drain ledger.Drain) {
	if len(p.Workloads.Budgets) == 0 {
		return
	}
	for owner := range drain.Replicas {
		if sibling := p.Owners()[owner].Example; sibling != nil {
			p.budgets.touch(sibling)
		}
	}
}

// seatPending places the pods that the scheduler is about to. It spares nodes
// whose timers run, as their soft taints tell the scheduler to.
func (p *planner) seatPending(candidates []*candidate) {
	if len(candidates) == 0 && !slices.ContainsFunc(p.Groups, func(g *view.Group) bool { return g.Mode == shard.Evacuate }) {
		return
	}
	pending := slices.DeleteFunc(slices.Clone(p.Cluster.Pending), func(pod *simulator.Pod) bool {
		return pod.Traits.Daemon || !pod.Unschedulable && p.Now.Sub(pod.Created) > untriedFor || int(pod.Shape.Priority) < p.options.Rules.ExpendableBelow
	})
	if len(pending) == 0 {
		return
	}
	slots := make([]int64, len(candidates))
	for i, c := range candidates {
		if slots[i] = p.world.Free(c.index).Pods; !c.since.IsZero() {
			p.world.Close(c.index)
		}
	}
	pending = p.world.PlaceAll(pending)
	for _, c := range candidates {
		p.reopen(c)
	}
	p.world.PlaceAll(pending)
	for i, c := range candidates {
		if p.world.Free(c.index).Pods != slots[i] {
			p.awaited[c.index] = true
		}
	}
}

func (p *planner) reopen(c *candidate) {
	if c.TakesPods() {
		p.world.Reopen(c.index)
	}
}
