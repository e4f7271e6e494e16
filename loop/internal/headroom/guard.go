package headroom

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/simulator"
)

const noNode = -1

// Guard stops scale-down from taking room that scale-up would buy again.
//
// The scheduler does not follow scale-down's plan: it prefers the emptiest node,
// which is the spare one. So a Guard keeps a World of its own, in which no pod has
// moved, and charges moving pods for the most places that they could spoil.
type Guard struct {
	planned, own *simulator.World
	stocks       []*stock
	// landings holds, by stock, up to two hosts that could take a pod of the shape: one may be its own.
	landings map[*simulator.Shape][][]int
	contest  contest
	// allowed is the last candidate, if it passed.
	allowed int
}

// NewGuard takes stock of w, in which doomed nodes are closed and their moves replayed.
// It counts on Ready nodes only. The Guard never changes w.
func NewGuard(w *simulator.World, v *view.View, targets []Target) *Guard {
	if len(targets) == 0 {
		return &Guard{}
	}
	g := &Guard{planned: w, own: simulator.NewWorld(beforeMoves(w, v.Cluster)), landings: map[*simulator.Shape][][]int{}, allowed: noNode}
	for node := range v.Nodes {
		if !v.Nodes[node].TakesPods() || g.closed(targets[0].Pod, node) {
			g.own.Close(node)
		}
	}
	g.stocks = newStocks(targets, g.own, w)
	g.contest = contest{world: g.own, stocks: g.stocks}
	return g
}

// beforeMoves returns the cluster without the pods that w has added, but with the room that w has freed.
func beforeMoves(w *simulator.World, cluster *simulator.Snapshot) *simulator.Snapshot {
	before := *cluster
	before.Nodes = slices.Clone(cluster.Nodes)
	for node, host := range cluster.Nodes {
		if used := host.Allocatable.Plus(w.Free(node), -1); !used.Covers(&host.Used) {
			before.Nodes[node] = &simulator.Host{Node: host.Node, Pods: host.Pods, Used: lesser(used, host.Used)}
		}
	}
	return &before
}

func lesser(a, b simulator.Resources) simulator.Resources {
	extended := map[corev1.ResourceName]int64{}
	for name, amount := range a.Extended {
		extended[name] = min(amount, b.Extended[name])
	}
	return simulator.Resources{
		MilliCPU: min(a.MilliCPU, b.MilliCPU), Memory: min(a.Memory, b.Memory),
		Storage: min(a.Storage, b.Storage), Pods: min(a.Pods, b.Pods), Extended: extended,
	}
}

func (g *Guard) closed(probe *simulator.Pod, node int) bool {
	return g.planned.Explain(probe, node) == simulator.RefusedClosed
}

// Allows says whether the targets would fit as well as before, once the node
// is gone and its pods have landed wherever they can.
func (g *Guard) Allows(node int, moving []*simulator.Pod) bool {
	if len(g.stocks) == 0 {
		return true
	}
	g.allowed = noNode
	after := make([]outlook, len(g.stocks))
	for i, s := range g.stocks {
		after[i] = s.without(node)
		after[i].moving = g.landing(i, s.moving, moving, node)
		harmless := s.places[node] == 0 && s.worst(after[i].moving, after[i]) == s.worst(s.moving, after[i])
		if !harmless && s.sure(after[i]) < s.wanted {
			return false
		}
	}
	if !g.contest.allows(node, after) {
		return false
	}
	g.allowed = node
	return true
}

// Commit records that the pods will move. Either their node has just passed Allows
// and is still closed, or their drain was under way when the Guard was made.
func (g *Guard) Commit(moving []*simulator.Pod) {
	if len(g.stocks) == 0 {
		return
	}
	node := g.allowed
	if node != noNode && !g.closed(g.stocks[0].pod, node) {
		node = noNode // It failed a later check of the caller's.
	}
	for i, s := range g.stocks {
		s.moving = g.landing(i, s.moving, moving, node)
		if node == noNode {
			s.replayed = g.landing(i, s.replayed, moving, node)
		} else {
			s.remove(node)
		}
	}
	if node != noNode {
		g.own.Close(node)
	}
	g.allowed, g.contest.before = noNode, nil
}

// landing returns l with those of the pods that could land on one stock's hosts, other than from.
func (g *Guard) landing(stock int, l load, pods []*simulator.Pod, from int) load {
	for _, pod := range pods {
		if hosts := g.hostsFor(pod)[stock]; len(hosts) > 1 || len(hosts) == 1 && hosts[0] != from {
			l = g.stocks[stock].plus(l, pod, 1)
		}
	}
	return l
}

func (g *Guard) hostsFor(pod *simulator.Pod) [][]int {
	hosts, known := g.landings[pod.Shape]
	if known {
		return hosts
	}
	suitable := g.own.Suitable(pod)
	hosts = make([][]int, len(g.stocks))
	for i, s := range g.stocks {
		for _, node := range suitable {
			if len(hosts[i]) == 2 {
				break
			}
			if s.places[node] > 0 {
				hosts[i] = append(hosts[i], node)
			}
		}
	}
	g.landings[pod.Shape] = hosts
	return hosts
}
