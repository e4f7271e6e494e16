// Package bill adds up what the nodes of the node groups cost for an hour. It is pure.
//
// Real prices and relative ones are never added. If any node has a real price, the totals
// are real and leave out the nodes that have none. Otherwise the totals are relative.
package bill

import "github.com/shardscaler/shardscaler/loop/internal/cluster/view"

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
	b := Bill{Groups: make([]Sum, len(v.Groups)), Unpriced: Sum{Relative: true}}
	var anyNode, anyPricedNode, anyPricedGroup bool
	prices := make([]view.Price, len(v.Nodes))
	for i, g := range v.Groups {
		priced := len(g.Nodes) == 0 && !g.Price.Relative()
		for _, n := range g.Nodes {
			prices[n] = v.NodePrice(&v.Nodes[n])
			priced = priced || !prices[n].Relative()
		}
		b.Groups[i].Relative = !priced
		anyNode = anyNode || len(g.Nodes) > 0
		anyPricedNode = anyPricedNode || priced && len(g.Nodes) > 0
		anyPricedGroup = anyPricedGroup || priced
	}
	b.Relative = !anyPricedGroup || anyNode && !anyPricedNode
	for i, g := range v.Groups {
		for _, n := range g.Nodes {
			if b.Groups[i].Covers(prices[n]) {
				b.Groups[i].add(&v.Nodes[n], prices[n])
			}
			if b.Covers(prices[n]) {
				b.add(&v.Nodes[n], prices[n])
			} else {
				b.Unpriced.add(&v.Nodes[n], prices[n])
			}
		}
	}
	return b
}
