package reserve

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// maxOrders ends a reservation whose nodes keep going to other pods, or keep differing from their template.
	maxOrders = 8
	// maxStoredBytes is the reservations' share of the orders' ConfigMap. The other two are estimates of what they take.
	maxStoredBytes, bytesPerReservation, bytesPerNode = 700 << 10, 450, 70
	// cleanupTime is ample for a group's holder to take back the instances that have failed.
	cleanupTime = time.Minute
	// noRoom is the reason of every gang's back-off. Its message has the cause.
	noRoom = "noRoom"
)

// attempt plans a gang as a whole, beside the room of all the others. The room that it already has is free for it to use again.
func (p *planner) attempt(g *demand.Gang) {
	position := slices.IndexFunc(p.decision.Reservations, func(r ledger.Reservation) bool { return r.UID == g.UID })
	r := ledger.Reservation{Source: g.Source, Name: g.Name, UID: g.UID}
	if position >= 0 {
		r = p.decision.Reservations[position]
	}
	if !r.KeepsRoom(p.view.Now) {
		p.begin(g, &r)
	}
	if r.Pods != g.Size() { // A job that is still making its pods may need any number of orders.
		r.Pods, r.Orders = g.Size(), min(r.Orders, 1)
	}
	plan := p.planGang(g, &r)
	isNew := position < 0 || p.decision.Reservations[position].Phase == ledger.Released
	switch {
	case len(plan.Purchases) > 0 && p.outranked(plan.Purchases): // The order for the more important pods causes another plan.
		return
	case plan.Refusal == "":
		p.accept(g, &r, plan)
	case !isNew && slices.ContainsFunc(r.Groups, p.awaitsCleanup): // The group's next record causes another plan.
		return
	case isNew || r.Phase == ledger.Booked: // A booking keeps what is left of its room, since its pods may be on their way.
		last := p.decision.Refusals[g.UID]
		last.Backoff = last.Fail(g.Retry, p.view.Now, noRoom, plan.Refusal)
		p.decision.Refusals[g.UID] = last
		p.requeueAt(last.Until)
		return
	default:
		p.fail(g, &r, plan.Refusal)
		p.decision.Refusals[g.UID] = p.lastRefusal(g, &r)
		p.requeueAt(r.Backoff.Until)
	}
	if position < 0 {
		p.decision.Reservations = append(p.decision.Reservations, r)
	} else {
		p.decision.Reservations[position] = r
	}
}

// awaitsCleanup says whether a purchase has just failed, and its instances still count against the limits and the quotas.
// Until they are gone, a refusal does not show that no other group can step in.
func (p *planner) awaitsCleanup(purchase ledger.Purchase) bool {
	g := p.view.Group(purchase.Group)
	return g != nil && g.Record.GivenUp() > 0 && p.view.Now.Sub(g.Record.Backoff.LastFailure()) < cleanupTime
}

// outranked says whether more important pods need a limit that the purchases would use up. Those may be of a gang that is backed off.
func (p *planner) outranked(purchases []scaleup.Purchase) bool {
	lackRoom := slices.DeleteFunc(slices.Clone(p.Gangs), func(g demand.Gang) bool { return p.rooms[g.UID].complete })
	v := p.view.WithReserved(p.rooms.all(p.decision.Reservations))
	_, outranked := scaleup.Outranked(v, purchases, scaleup.Rivals{Components: p.rivals, Gangs: lackRoom}, p.ScaleUp)
	return outranked
}

// begin starts a reservation, or starts a released one again. That keeps its back-off, and what it has yet to give back.
func (p *planner) begin(g *demand.Gang, r *ledger.Reservation) {
	r.Phase, r.Since, r.Until, r.Orders = ledger.Provisioning, p.view.Now, p.view.Now.Add(BookingTime), 0
	if !g.BookedUntil.IsZero() { // Cluster Autoscaler has booked it, or the orders were lost.
		p.book(g, r)
	}
}

func (p *planner) planGang(g *demand.Gang, r *ledger.Reservation) scaleup.GangPlan {
	gang := *g
	// Booked room that seems lost may have gone to the gang's own pods, if they do not say whose they are.
	gang.ExistingOnly = g.ExistingOnly || r.Phase == ledger.Booked && !g.Unschedulable()
	own := p.rooms[g.UID]
	delete(p.rooms, g.UID)
	v := p.view.WithReserved(slices.Concat(p.rooms.all(p.decision.Reservations), p.ahead))
	p.rooms[g.UID] = own
	if r.Orders > 0 {
		v = v.WithGroups(func(group *view.Group) { blockIfFailed(group, r) })
	}
	plan, err := recovery.Get(func() (scaleup.GangPlan, error) { return scaleup.PlanGang(v, &gang, p.ScaleUp), nil })
	switch {
	case err != nil:
		return scaleup.GangPlan{Refusal: fmt.Sprintf("it cannot be planned, which is a bug in shardscaler: %.200v", err)}
	case len(plan.Purchases) > 0 && r.Orders >= maxOrders:
		return scaleup.GangPlan{Refusal: fmt.Sprintf("nodes were ordered %d times, and other pods took them or they did not suit", r.Orders)}
	case plan.Refusal == "" && p.storedBytes(r)+bytesPerNode*countNodes(plan.Placements) > maxStoredBytes:
		return scaleup.GangPlan{Refusal: "the other reservations fill the space in which they are stored"}
	}
	return plan
}

// blockIfFailed keeps a reservation from going back to a group that has failed it. With two slow
// failures, one group's back-off would be over whenever the other's began.
func blockIfFailed(g *view.Group, r *ledger.Reservation) {
	bought := slices.ContainsFunc(r.Groups, func(p ledger.Purchase) bool { return p.Group == g.ID && p.Count > 0 })
	if backoff := g.Record.Backoff; bought && backoff.Until.After(r.Since) {
		g.ScaleUpBlocked = cmp.Or(g.ScaleUpBlocked, "backed off after "+backoff.Reason)
	}
}

// storedBytes estimates the size of all reservations once they are booked, without the nodes of one.
func (p *planner) storedBytes(except *ledger.Reservation) int {
	size := bytesPerReservation
	for i := range p.decision.Reservations {
		if r := &p.decision.Reservations[i]; r.UID != except.UID {
			size += bytesPerReservation + bytesPerNode*(len(r.Nodes)+r.Bought())
		}
	}
	return size
}

func countNodes(placements []view.Placement) int {
	nodes := map[view.Placement]bool{}
	for _, placement := range placements {
		placement.Pod = nil
		nodes[placement] = true
	}
	return len(nodes)
}

// accept makes a plan the reservation's room, and adds its purchases to the decision and to the view.
func (p *planner) accept(g *demand.Gang, r *ledger.Reservation, plan scaleup.GangPlan) {
	r.Domain, r.Minimal = plan.Domain, plan.Minimal
	// An earlier purchase may have no part in this plan.
	r.GiveBack = r.GiveBack || r.Phase == ledger.Provisioning && r.Bought() > 0 && len(plan.Purchases) > 0
	r.Groups = slices.Clone(r.Groups)
	for _, placement := range plan.Placements {
		if !placement.Registered() {
			p.await(r, p.view.Group(placement.Group))
		}
	}
	bought := map[string]int{}
	for _, purchase := range plan.Purchases {
		p.await(r, purchase.Group).Count += purchase.Count
		bought[purchase.Group.ID] = purchase.Count
		if g.Source != ledger.PodGroup {
			purchase.Pods = nil // They are virtual, and get no events.
		}
		p.decision.Purchases = append(p.decision.Purchases, scaleup.Purchase{
			Group: purchase.Group, Count: purchase.Count, Pods: purchase.Pods, For: demand.Demand{Source: g.Source, ID: g.Name},
		})
	}
	if len(bought) > 0 {
		r.Orders++
		p.view = p.view.WithOrdered(bought)
	}
	p.useRoom(g, r, plan.Placements)
	p.rooms[g.UID] = gangRoom{plan.Placements, true}
	delete(p.decision.Refusals, g.UID)
	p.requeueAt(r.Until)
}

// await returns the reservation's entry for a group whose new nodes it counts on. It allows for the time that they may take.
func (p *planner) await(r *ledger.Reservation, g *view.Group) *ledger.Purchase {
	i, found := slices.BinarySearchFunc(r.Groups, g.ID, func(p ledger.Purchase, id string) int { return cmp.Compare(p.Group, id) })
	if !found {
		const withStarting = false // Those are upcoming, and so among the new nodes.
		r.Groups = slices.Insert(r.Groups, i, ledger.Purchase{Group: g.ID, NewestBefore: p.view.NewestNode(g, withStarting)})
	}
	if until := r.Since.Add(provisioningTime(g)); r.Phase == ledger.Provisioning && until.After(r.Until) {
		r.Until = until
	}
	return &r.Groups[i]
}

// provisioningTime leaves a group's nodes all the time that they may take, and as much again for another group to step in.
func provisioningTime(g *view.Group) time.Duration {
	return 2 * (g.Options.MaxNodeProvisionTime.Value + g.Options.MaxNodeStartupTime.Value)
}
