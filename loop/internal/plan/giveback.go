package plan

import (
	"maps"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// unwantedUpcoming returns the IDs of the groups whose upcoming nodes were bought for released reservations, and which nothing
// else may count on. The view must be without the gangs' members.
//
// Upcoming nodes have no owners, so it errs towards keeping them: one pod that fits a group keeps all of the group's. Those
// that turn out to be of no use are given back once they are Ready.
func (p Planner) unwantedUpcoming(v *view.View, reservations []ledger.Reservation) map[string]bool {
	givenBack := map[string]int{}
	for _, r := range reservations {
		if r.Phase == ledger.Released && r.GiveBack && v.Now.Before(r.Until) {
			for _, purchase := range r.Groups {
				givenBack[purchase.Group] += purchase.Count
			}
		}
	}
	unwanted := map[string]bool{}
	for id, count := range givenBack {
		if g := v.Group(id); g != nil && !g.AllOrNothing && g.Upcoming > 0 && g.Upcoming <= count {
			unwanted[id] = true
		}
	}
	if len(unwanted) > 0 {
		wanted := p.groupsInDemand(v, reservations)
		maps.DeleteFunc(unwanted, func(id string, _ bool) bool { return wanted[id] })
	}
	return unwanted
}

// groupsInDemand returns the IDs of those that a reservation or a replacement waits for, or that a pod of the demand fits.
func (p Planner) groupsInDemand(v *view.View, reservations []ledger.Reservation) map[string]bool {
	wanted := map[string]bool{}
	add := func(purchases []ledger.Purchase) {
		for _, purchase := range purchases {
			wanted[purchase.Group] = true
		}
	}
	for _, r := range reservations {
		if r.KeepsRoom(v.Now) {
			add(r.Groups)
		}
	}
	for _, replacements := range v.Drains().Replacements {
		for _, r := range replacements {
			add(r.Buy)
		}
	}
	components, _ := scaleup.Split(v, scaleup.NewDemand(p.allDemand(v, p.pendingAndHeadroom(v))), p.scaleUpOptions(v))
	for _, c := range components {
		for _, g := range c.Groups {
			wanted[g.ID] = true
		}
	}
	return wanted
}

// cancelUnwantedOrders sets the CancelledOrders of each reservation. An order that a group's minimum needs stays.
func (p Planner) cancelUnwantedOrders(v *view.View, reservations []ledger.Reservation) {
	unwanted := p.unwantedUpcoming(v, reservations)
	for i := range reservations {
		r := &reservations[i]
		r.CancelledOrders = nil
		for _, purchase := range r.Groups {
			id := purchase.Group
			if unwanted[id] && v.Shared.Unstarted(id) > 0 && v.Group(id).Record.Target >= v.Group(id).Min {
				r.CancelOrders(id, v.Shared.Orders.Groups[id].Ordered)
			}
		}
	}
}

// markUnwantedUpcoming returns a view in which the groups' UpcomingUnwanted is set.
func (p Planner) markUnwantedUpcoming(v *view.View) *view.View {
	unwanted := p.unwantedUpcoming(v, v.Reservations())
	if len(unwanted) == 0 {
		return v
	}
	return v.WithGroups(func(g *view.Group) { g.UpcomingUnwanted = unwanted[g.ID] })
}
