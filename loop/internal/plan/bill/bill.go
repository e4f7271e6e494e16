// Package bill adds up what the nodes of the node groups cost for an hour. It is pure.
//
// Real prices and relative ones are never added. If any node has a real price, the totals
// are real and leave out the nodes that have none. Otherwise the totals are relative.
package bill

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

// Sum is what some nodes cost.
type Sum struct {
	Nodes int
	// Price is for an hour, and Idle is the part of it that pays for resources which no pod requests.
	Price, Idle float64
	// Relative means that the figures are weights, and no money.
	Relative bool
}

// IdleShare is from 0 to 1.
func (s Sum) IdleShare() float64 {
	if s.Price == 0 {
		return 0
	}
	return s.Idle / s.Price
}

// Unit is what the figures are in.
func (s Sum) Unit() view.Unit {
	if s.Relative {
		return view.Weight
	}
	return view.Money
}

// Covers says whether a node of this price belongs in the sum.
func (s Sum) Covers(p view.Price) bool { return s.Relative || !p.Relative() }

func (s *Sum) add(n *view.Node, p view.Price) {
	price := p.In(s.Unit())
	s.Nodes++
	s.Price += price
	s.Idle += float64(price * idleShare(n))
}

// idleShare divides a node's price among its cores, memory and GPUs by their weights.
func idleShare(n *view.Node) float64 {
	all := view.RelativePrice(n.Allocatable).In(view.Weight)
	requested := view.RelativePrice(n.Used.Plus(n.Preemptible, 1)).In(view.Weight)
	if requested >= all {
		return 0
	}
	return 1 - requested/all
}

// Bill is what the registered nodes of all groups cost, those that are starting or being removed too.
type Bill struct {
	Sum
	// Groups lines up with the view's. A group's sum is relative if none of its nodes has a real price.
	Groups []Sum
	// Unpriced is the nodes that a real total leaves out. It is relative.
	Unpriced Sum
}

// Of takes time linear in the nodes.
func Of(v *view.View) Bill {
	b := In(v, view.Money)
	priced := slices.ContainsFunc(b.Groups, func(s Sum) bool { return !s.Relative })
	if b.Nodes > 0 || b.Unpriced.Nodes == 0 && priced {
		return b
	}
	return In(v, view.Weight)
}

// In is Of with totals in a given unit, so that they can be compared with another bill's.
func In(v *view.View, unit view.Unit) Bill {
	b := Bill{Sum: Sum{Relative: unit == view.Weight}, Groups: make([]Sum, len(v.Groups)), Unpriced: Sum{Relative: true}}
	for i, g := range v.Groups {
		priced := func(n int) bool { return !v.NodePrice(v.Nodes[n]).Relative() }
		b.Groups[i].Relative = !slices.ContainsFunc(g.Nodes, priced) && (len(g.Nodes) > 0 || g.Price.Relative())
		for _, n := range g.Nodes {
			node := v.Nodes[n]
			price := v.NodePrice(node)
			if b.Groups[i].Covers(price) {
				b.Groups[i].add(node, price)
			}
			if b.Covers(price) {
				b.add(node, price)
			} else {
				b.Unpriced.add(node, price)
			}
		}
	}
	return b
}

// OfNode returns one node's part of the total, or else of Unpriced.
func (b Bill) OfNode(v *view.View, node *view.Node) Sum {
	price := v.NodePrice(node)
	s := Sum{Relative: b.Relative || price.Relative()}
	s.add(node, price)
	return s
}
