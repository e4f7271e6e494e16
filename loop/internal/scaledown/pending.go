package scaledown

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/simulator"
)

// untriedFor is how long a pod that the scheduler has not judged still needs
// room. After that it is gated, or waits for a scheduler that is not there.
const untriedFor = 2 * time.Minute

// seatPending places the pods that the scheduler is about to. It spares nodes
// whose timers run, as their soft taints tell the scheduler to.
func (p *planner) seatPending(unborn []*simulator.Pod, candidates []*candidate) {
	if len(candidates) == 0 && !slices.ContainsFunc(p.Groups, func(g *view.Group) bool { return g.Mode == shard.Evacuate }) {
		return
	}
	pods := slices.Clone(unborn)
	for _, pod := range p.Cluster.Pending {
		if pod.Traits.Daemon || p.judge.Expendable(pod) || !pod.Unschedulable && p.Now.Sub(pod.Created) > untriedFor {
			continue
		}
		if node, nominated := p.Cluster.Index(pod.Nominated); nominated && p.Nodes[node].TakesPods() {
			p.world.Place(pod, node)
			p.awaited[node] = true
		} else {
			pods = append(pods, pod)
		}
	}
	if len(pods) == 0 {
		return
	}
	classes := slices.DeleteFunc(p.world.Classify(pods), p.shunned)
	p.world.Order(classes)
	packer := simulator.Packer{Placed: func(_ *simulator.Pod, node int) { p.awaited[node] = true }}
	for _, c := range candidates {
		if !c.since.IsZero() {
			p.world.Close(c.index)
		}
	}
	classes = p.world.Pack(classes, packer)
	for _, c := range candidates {
		p.reopen(c)
	}
	p.world.Pack(classes, packer)
}

// shunned says whether such pods have stayed pending beside a node that they seem to fit. They would hold it for ever.
func (p *planner) shunned(class simulator.Class) bool {
	return !slices.ContainsFunc(class.Pods, func(pod *simulator.Pod) bool { return !pod.Unschedulable }) &&
		slices.ContainsFunc(p.Groups, func(g *view.Group) bool { return g.Shuns(class.Pods[0], p.Now) })
}
