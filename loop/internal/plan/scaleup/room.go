package scaleup

import (
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Room packs pods onto the registered and upcoming nodes as a plan would, but buys nothing. The placements add up.
type Room struct {
	planner *planner
	// upcoming are the world's nodes after the registered ones, and upcomingIn has their positions by group.
	upcoming   []futureNode
	upcomingIn map[string][]int
	// open are the world's only open nodes.
	open []int
	// wanted is all false between two calls of openOnly.
	wanted []bool
}

// NewRoom starts from the baseline of a view.
func NewRoom(v *view.View) *Room {
	p := newPlanner(v, []Component{{Groups: v.Groups}}, Options{ignorePrices: true})
	r := &Room{planner: p, upcoming: futureNodes(v.Groups, nil), upcomingIn: map[string][]int{}}
	for _, node := range r.upcoming {
		r.upcomingIn[node.group.ID] = append(r.upcomingIn[node.group.ID], p.addFutureNode(node))
	}
	r.wanted = make([]bool, p.world.NodeCount())
	for node := range p.world.NodeCount() {
		r.open = append(r.open, node)
	}
	return r
}

// PlaceAsPacked places pods where a reservation's Packing has them, as far as they still fit there, and returns the others.
// It must come before any other placing, which closes nodes.
func (r *Room) PlaceAsPacked(pods []*simulator.Pod, reservation *ledger.Reservation, topologyKey string) (placed []view.Placement, left []*simulator.Pod) {
	w, nodes := r.planner.world, r.nodesOf(reservation, topologyKey)
	left = slices.Clone(pods)
	for _, counts := range reservation.Packing {
		var alike []*simulator.Pod
		alike, left = splitByShape(left, counts.Shape)
		fill := func(node, count int) {
			if node == lostNode {
				return
			}
			w.ReopenNode(node)
			for ; count > 0 && len(alike) > 0 && w.Check(alike[0], node) == simulator.Fits; count-- {
				w.Place(alike[0], node)
				placed = append(placed, placementOn(alike[0], node, len(r.planner.view.Nodes), r.upcoming))
				alike = alike[1:]
			}
		}
		for i, count := range counts.OnNodes[:min(len(counts.OnNodes), len(nodes.named))] {
			fill(nodes.named[i], count)
		}
		for _, purchase := range reservation.Groups {
			onNew := counts.OnNew[purchase.Group]
			for _, place := range slices.Sorted(maps.Keys(onNew)) {
				fill(nodes.newNode(purchase.Group, place), onNew[place])
			}
		}
		left = append(left, alike...)
	}
	return placed, left
}

func splitByShape(pods []*simulator.Pod, fingerprint string) (alike, others []*simulator.Pod) {
	var last *simulator.Shape
	var matches bool
	for _, pod := range pods {
		if pod.Shape != last {
			last, matches = pod.Shape, pod.Shape.Fingerprint() == fingerprint
		}
		if matches {
			alike = append(alike, pod)
		} else {
			others = append(others, pod)
		}
	}
	return alike, others
}

// PlaceOnNodesOf packs what it can of some pods onto the nodes that a reservation names, and the new nodes of its groups.
func (r *Room) PlaceOnNodesOf(pods []*simulator.Pod, reservation *ledger.Reservation, topologyKey string) []view.Placement {
	nodes := r.nodesOf(reservation, topologyKey)
	all := nodes.named
	for _, purchase := range reservation.Groups {
		all = slices.Concat(all, nodes.arrived[purchase.Group], nodes.upcoming[purchase.Group])
	}
	return r.place(pods, slices.DeleteFunc(all, func(node int) bool { return node == lostNode }))
}

// lostNode takes the place of a node that a reservation cannot use any more.
const lostNode = -1

// reservedNodes are the world's nodes that one reservation may use. The maps are by group ID.
type reservedNodes struct {
	named             []int
	arrived, upcoming map[string][]int
}

func (r *Room) nodesOf(reservation *ledger.Reservation, topologyKey string) reservedNodes {
	v, in := r.planner.view, domain{topologyKey, reservation.Domain}
	nodes := reservedNodes{arrived: map[string][]int{}, upcoming: map[string][]int{}}
	for _, name := range reservation.Nodes {
		// A node that has become due for replacement stays for as long as it is reserved.
		i, exists := v.Cluster.Index(name)
		if !exists || !r.takesPods(i) && (!v.Nodes[i].Reserved || v.Nodes[i].State != view.Ready) {
			i = lostNode
		}
		nodes.named = append(nodes.named, i)
	}
	for _, purchase := range reservation.Groups {
		// The gang may have left the domain of an earlier purchase.
		if upcoming := r.upcomingIn[purchase.Group]; len(upcoming) > 0 && in.has(v.Group(purchase.Group).Template.Node) {
			nodes.upcoming[purchase.Group] = upcoming
		}
		for _, i := range v.ArrivedSince(purchase) {
			if !r.takesPods(i) || !in.has(v.Nodes[i].Node) {
				i = lostNode
			}
			nodes.arrived[purchase.Group] = append(nodes.arrived[purchase.Group], i)
		}
	}
	return nodes
}

// newNode returns the one that has, or will have, a place in the order in which a group's nodes come.
func (n reservedNodes) newNode(group string, place int) int {
	arrived, upcoming := n.arrived[group], n.upcoming[group]
	switch {
	case place < 0 || place >= len(arrived)+len(upcoming):
		return lostNode
	case place < len(arrived):
		return arrived[place]
	}
	return upcoming[place-len(arrived)]
}

// PlaceAnywhere places what it can of some pods.
func (r *Room) PlaceAnywhere(pods []*simulator.Pod) []view.Placement {
	var nodes []int
	for node := range r.planner.world.NodeCount() {
		if node >= len(r.planner.view.Nodes) || r.takesPods(node) {
			nodes = append(nodes, node)
		}
	}
	return r.place(pods, nodes)
}

func (r *Room) takesPods(registered int) bool {
	node := r.planner.view.Nodes[registered]
	return node.TakesPods() || r.planner.view.YieldsToPendingPods(node)
}

func (r *Room) place(pods []*simulator.Pod, nodes []int) (placed []view.Placement) {
	p := r.planner
	r.openOnly(nodes)
	classes := p.world.Classify(pods)
	p.world.Order(classes)
	p.packTightly(classes, simulator.PackHooks{Placed: func(pod *simulator.Pod, node int) {
		placed = append(placed, placementOn(pod, node, len(p.view.Nodes), r.upcoming))
	}})
	return placed
}

// openOnly leaves alone the nodes that stay open, since many reservations in a row may wait for the same ones.
func (r *Room) openOnly(nodes []int) {
	for _, node := range nodes {
		r.wanted[node] = true
		r.planner.world.ReopenNode(node)
	}
	for _, node := range r.open {
		if !r.wanted[node] {
			r.planner.world.CloseNode(node)
		}
	}
	for _, node := range nodes {
		r.wanted[node] = false
	}
	r.open = nodes
}
