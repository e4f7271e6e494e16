package reserve

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxShapes bounds a stored packing. A gang with more is packed afresh each time.
const maxShapes = 32

// unusedRetry is the pause after a gang has stayed pending throughout its booking, as over the limit of
// its scheduler's queue. Without it the room would be booked again at once, and its nodes kept for ever.
var unusedRetry = ledger.BackoffPolicy{Initial: 30 * time.Minute, Max: 8 * time.Hour, Reset: 24 * time.Hour}

// follow brings a stored reservation up to date with its gang and its nodes, and reports whether it is still needed.
func (p *planner) follow(r *ledger.Reservation) (keep bool) {
	now, g := p.view.Now, p.gangs[r.UID]
	room := p.rooms[r.UID]
	ready := room.complete && p.usable(room.placements)
	switch {
	case r.Phase == ledger.Released || r.Phase == ledger.Consumed:
	case g == nil, g.Domain != "" && g.Domain != r.Domain: // The scheduler may begin in another domain.
		p.release(r)
	case r.Phase == ledger.Provisioning && !now.Before(r.Until):
		p.fail(g, r, "its nodes did not all become usable in time")
	case !now.Before(r.Until) && g.BookedUntil.IsZero() && g.Unschedulable() && ready:
		p.release(r)
		r.Unused = r.Unused.Fail(unusedRetry, now, noRoom, "its scheduler did not use the room that was kept for it")
		r.Backoff = r.Unused
	case !now.Before(r.Until):
		delete(p.rooms, r.UID)
		return false
	case g.Size() == 0:
		p.book(g, r)
		r.Phase = ledger.Consumed
		r.Nodes, r.Packing = nil, nil
	case r.Phase == ledger.Booked || ready:
		p.useRoom(g, r, room.placements)
	}

	r.GiveBack = r.GiveBack && now.Before(r.Until) && p.leftToGiveBack(r)
	if !r.GiveBack && !r.KeepsRoom(now) {
		r.Groups = nil
	}
	keep = r.GiveBack || g != nil && (now.Before(r.Until) || r.Backoff.Active(now) || !r.Unused.Until.IsZero())
	if keep && now.Before(r.Until) {
		p.requeueAt(r.Until)
	}
	return keep
}

// useRoom makes some placements the reservation's room, and books it if every node is usable.
func (p *planner) useRoom(g *demand.Gang, r *ledger.Reservation, placements []view.Placement) {
	r.Nodes = nil
	for _, placement := range placements {
		if placement.Registered() {
			r.Nodes = append(r.Nodes, p.view.Nodes[placement.Node].Name)
		}
	}
	slices.Sort(r.Nodes)
	r.Nodes = slices.Compact(r.Nodes)
	r.Packing = p.packing(r, placements)
	if p.usable(placements) {
		p.book(g, r)
	}
}

// packing counts the placements by shape and node. It is sorted by shape.
func (p *planner) packing(r *ledger.Reservation, placements []view.Placement) (all []ledger.PodCounts) {
	arrived := map[string]int{}
	for _, purchase := range r.Groups {
		arrived[purchase.Group] = len(p.view.ArrivedSince(purchase))
	}
	byShape := map[*simulator.Shape]*ledger.PodCounts{}
	for _, placement := range placements {
		counts := byShape[placement.Pod.Shape]
		if counts == nil {
			counts = &ledger.PodCounts{Shape: placement.Pod.Shape.Fingerprint()}
			byShape[placement.Pod.Shape] = counts
		}
		if placement.Registered() {
			node, _ := slices.BinarySearch(r.Nodes, p.view.Nodes[placement.Node].Name)
			counts.AddOnNode(node)
		} else {
			counts.AddOnNew(placement.Group, arrived[placement.Group]+placement.Ordinal)
		}
	}
	if len(byShape) > maxShapes {
		return nil
	}
	for _, counts := range byShape {
		all = append(all, *counts)
	}
	slices.SortFunc(all, func(a, b ledger.PodCounts) int { return cmp.Compare(a.Shape, b.Shape) })
	return all
}

// usable says whether the scheduler could bind every pod now. A node whose drain is being cancelled has to lose its taint first.
func (p *planner) usable(placements []view.Placement) bool {
	return !slices.ContainsFunc(placements, func(placement view.Placement) bool {
		if !placement.Registered() {
			return true
		}
		node := p.view.Nodes[placement.Node]
		return node.State != view.Ready || view.HasTaint(node.Taints, view.EvacuationTaint)
	})
}

func (p *planner) book(g *demand.Gang, r *ledger.Reservation) {
	if r.Phase == ledger.Booked {
		return
	}
	r.Phase, r.Since, r.Until = ledger.Booked, p.view.Now, p.view.Now.Add(BookingTime)
	if !g.BookedUntil.IsZero() {
		r.Until = g.BookedUntil
	}
	r.Backoff = ledger.Backoff{}
	if !r.GiveBack {
		r.Groups = nil
	}
}

// release gives up the room. What was bought for a gang that never had all of it is given back, until the time that it had for coming is over.
func (p *planner) release(r *ledger.Reservation) {
	if r.Phase == ledger.Provisioning {
		r.GiveBack = r.Bought() > 0
		if soonest := p.view.Now.Add(BookingTime); r.Until.Before(soonest) {
			r.Until = soonest
		}
	}
	r.Phase, r.Since = ledger.Released, p.view.Now
	r.Nodes, r.Packing = nil, nil
	delete(p.rooms, r.UID)
}

// fail releases a reservation, and stores the pause before the next attempt, which a new coordinator must keep too.
func (p *planner) fail(g *demand.Gang, r *ledger.Reservation, why string) {
	if r.Bought() > 0 {
		why += "; what was bought is given back"
	}
	p.release(r)
	r.Backoff = r.Backoff.Fail(g.Retry, p.view.Now, noRoom, why)
}

// leftToGiveBack says whether a node that was bought for a reservation may still turn out to be of no use, and could then go.
func (p *planner) leftToGiveBack(r *ledger.Reservation) bool {
	upcoming := func(purchase ledger.Purchase) bool {
		g := p.view.Group(purchase.Group)
		return purchase.Count > 0 && g != nil && g.Upcoming > 0
	}
	unused := func(node int) bool {
		n := p.view.Nodes[node]
		return n.Group.Record.Target > n.Group.Min && (r.Phase == ledger.Provisioning || !slices.Contains(r.Nodes, n.Name))
	}
	return slices.ContainsFunc(r.Groups, upcoming) || slices.ContainsFunc(p.view.EmptyNodesBoughtFor(r), unused)
}
