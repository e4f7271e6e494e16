package scaleup

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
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

// PlaceReserved places what it can of a gang on the nodes that its reservation names, and on the new nodes of its groups.
// It reports whether that is all of the pods.
func (r *Room) PlaceReserved(g *demand.Gang, reservation *ledger.Reservation) (placed []view.Placement, complete bool) {
	v := r.planner.view
	var nodes []int
	for _, name := range reservation.Nodes {
		// Unlike an interrupted node, one that has become due for replacement stays for as long as it is reserved.
		i, exists := v.Cluster.Index(name)
		if exists && (v.Nodes[i].Reserved && v.Nodes[i].State == view.Ready || r.takesPods(i)) {
			nodes = append(nodes, i)
		}
	}
	in := domain{g.TopologyKey, reservation.Domain}
	for _, purchase := range reservation.Groups {
		for _, i := range v.NodesSince(purchase) {
			if r.takesPods(i) && in.has(v.Nodes[i].Node) {
				nodes = append(nodes, i)
			}
		}
		nodes = append(nodes, r.upcomingIn[purchase.Group]...)
	}
	pods := g.Expand(reservation.Minimal)
	placed = r.place(pods, nodes)
	return placed, len(placed) == len(pods)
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
	node := &r.planner.view.Nodes[registered]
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

// placementOn describes a node of a world that has some registered nodes, and then the future ones.
func placementOn(pod *simulator.Pod, node, registered int, future []futureNode) view.Placement {
	if node < registered {
		return view.Placement{Pod: pod, Node: node}
	}
	next := future[node-registered]
	return view.Placement{Pod: pod, Group: next.group.ID, Ordinal: next.ordinal}
}

// placements repeats the last simulation, and this time notes the registered nodes too.
func (p *planner) placements() (all []view.Placement) {
	p.world.Rollback(p.baseline)
	registered, future := len(p.view.Nodes), futureNodes(p.allGroups, p.groups)
	for _, node := range future {
		p.addFutureNode(node)
	}
	sim := simulation{nodes: slices.Concat(make([]futureNode, registered), future)}
	p.placePods(&sim, 0)
	for i, node := range sim.nodes {
		for _, pod := range node.pods {
			all = append(all, placementOn(pod, i, registered, future))
		}
	}
	return all
}

// upcomingNode names one of the nodes that a group has on order.
type upcomingNode struct {
	group   string
	ordinal int
}

func reservedOnUpcoming(v *view.View) map[upcomingNode][]*simulator.Pod {
	pods := map[upcomingNode][]*simulator.Pod{}
	for _, p := range v.Reserved {
		if !p.Registered() {
			node := upcomingNode{p.Group, p.Ordinal}
			pods[node] = append(pods[node], p.Pod)
		}
	}
	return pods
}

// addFutureNode adds a node to the world, without the room that is reserved on it.
func (p *planner) addFutureNode(future futureNode) int {
	node := p.world.AddNode(future.group.Template)
	for _, pod := range p.reserved[upcomingNode{future.group.ID, future.ordinal}] {
		p.world.Place(pod, node)
	}
	return node
}
