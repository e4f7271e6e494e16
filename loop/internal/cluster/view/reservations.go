package view

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Placement is the room of a pod that is not bound: on a registered node, or else on one that is still to come.
type Placement struct {
	Pod *simulator.Pod
	// Node is a position in the view's Nodes. It counts only if Group is empty.
	Node int
	// Group is the ID of the group that the node is to come from, and Ordinal counts its earlier nodes to come.
	Group   string
	Ordinal int
}

// Registered says whether the room is on one of the view's Nodes.
func (p Placement) Registered() bool { return p.Group == "" }

// Reservations returns the stored ones, oldest first.
func (v *View) Reservations() []ledger.Reservation {
	if v.Shared.Orders == nil {
		return nil
	}
	return v.Shared.Orders.Reservations
}

// indexReservations marks the nodes that reservations name, and those that they give back.
func (u *update) indexReservations() {
	stored := u.Reservations()
	for i := range stored {
		r := &stored[i]
		for _, name := range r.Nodes {
			if node := u.derivedNode(name); node != nil && r.KeepsRoom(u.Now) && !node.Interrupted() {
				node.Reserved = true
			}
		}
		if r.GiveBack && u.Now.Before(r.Until) {
			for _, node := range u.EmptyNodesBoughtFor(r) {
				u.Nodes[node].GivenBack = true
			}
		}
	}
}

// EmptyNodesBoughtFor returns the empty ones among the nodes that have come since a reservation bought from their groups.
// A provider does not say which order an instance answers, so any new node of the group counts.
func (v *View) EmptyNodesBoughtFor(r *ledger.Reservation) (nodes []int) {
	for _, p := range r.Groups {
		if p.Count > 0 {
			nodes = append(nodes, v.NodesSince(p)...)
		}
	}
	return slices.DeleteFunc(nodes, func(i int) bool { return !v.Nodes[i].OnlyPerNodePods() })
}

// NodesSince returns the nodes of a purchase's group that are newer than the purchase.
func (v *View) NodesSince(p ledger.Purchase) (nodes []int) {
	if g := v.Group(p.Group); g != nil {
		for _, i := range g.Nodes {
			if v.Nodes[i].Created.After(p.NewestBefore) {
				nodes = append(nodes, i)
			}
		}
	}
	return nodes
}

// ArrivedSince is NodesSince without those that still count as upcoming, oldest first.
func (v *View) ArrivedSince(p ledger.Purchase) []int {
	nodes := slices.DeleteFunc(v.NodesSince(p), func(i int) bool { return v.Nodes[i].State == Starting })
	slices.SortStableFunc(nodes, func(a, b int) int { return v.Nodes[a].Created.Compare(v.Nodes[b].Created) })
	return nodes
}

// NewestNode returns when the newest of the group's nodes was created, or zero.
func (v *View) NewestNode(g *Group, withStarting bool) (created time.Time) {
	for _, i := range g.Nodes {
		if v.Nodes[i].Created.After(created) && (withStarting || v.Nodes[i].State != Starting) {
			created = v.Nodes[i].Created
		}
	}
	return created
}

// WithReserved returns a copy in which plans count some room as taken, in place of the view's own Reserved.
// It shares the view's groups.
func (v *View) WithReserved(reserved []Placement) *View {
	edited := v.shallowCopy()
	edited.Reserved = reserved
	edited.Nodes = slices.Clone(v.Nodes)
	for _, p := range reserved {
		if p.Registered() {
			edited.Nodes[p.Node] = new(*v.Nodes[p.Node])
			edited.Nodes[p.Node].Reserved = true
		}
	}
	return edited
}

// WithReservedUnknown returns a copy that has a ReservedUnknownUntil. It shares the view's nodes and groups.
func (v *View) WithReservedUnknown(until time.Time) *View {
	edited := v.shallowCopy()
	edited.ReservedUnknownUntil = until
	return edited
}

// WithOrdered returns a copy in which more nodes are upcoming. The counts are by group ID.
func (v *View) WithOrdered(counts map[string]int) *View {
	total := v.Total.Clone()
	edited := v.WithGroups(func(g *Group) {
		g.Wanted += counts[g.ID]
		g.Upcoming += counts[g.ID]
		total.Add(g.PerNode, counts[g.ID])
	})
	edited.Total = total
	return edited
}

// WithoutPending returns a copy that lacks some pending pods. It shares the view's nodes and groups.
func (v *View) WithoutPending(pods map[*simulator.Pod]bool) *View {
	edited := v.shallowCopy()
	edited.Cluster = new(*v.Cluster)
	edited.Cluster.Pending = slices.DeleteFunc(slices.Clone(v.Cluster.Pending), func(pod *simulator.Pod) bool { return pods[pod] })
	return edited
}

// PlaceReserved takes up the reserved room on the registered nodes of a world of this view.
func (v *View) PlaceReserved(w *simulator.World) {
	for _, p := range v.Reserved {
		if p.Registered() {
			w.Place(p.Pod, p.Node)
		}
	}
}
