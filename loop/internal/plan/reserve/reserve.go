// Package reserve finds room for gangs, all of it or none, and keeps it for them. It is pure. docs/guide/batch.md describes the behaviour.
//
// [Plan] follows each stored reservation (follow.go), and then looks for room for the gangs that lack some (attempt.go).
// [Decision.Commit] stores the reservations and their orders in one conditional update. Every other planner starts from [Apply].
//
//	             all nodes usable          all pods bound
//	Provisioning ----------------> Booked ----------------> Consumed
//	     |   ^
//	     v   | after a back-off
//	   Released
//
// A reservation is released if a part of its room is lost and cannot be found elsewhere, or if its gang goes before it is booked.
// A gang that never got room has no reservation, so any number of those add nothing to the shared state.
package reserve

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// BookingTime is how long usable room is kept for pods that have not come. It is Cluster Autoscaler's.
const BookingTime = 10 * time.Minute

// Input is what a plan needs besides its view.
type Input struct {
	Gangs []demand.Gang
	// Ahead are the pods that will take their room before a new gang can: the pending ones, and those that must move.
	Ahead   []*simulator.Pod
	ScaleUp scaleup.Options
	// Refusals are those of the last decision.
	Refusals Refusals
	// MaxAttempts bounds the gangs that are planned, and so the time that a plan takes.
	MaxAttempts int
}

// Refusals remembers the gangs for which no room was found. It is never stored, so a new coordinator tries each of them once more.
type Refusals map[types.UID]refusal

type refusal struct {
	ledger.Backoff
	// If these have changed since, the gang is tried again at once.
	circumstances
}

type circumstances struct {
	pods, optional int
	unschedulable  bool
	// maximums is a checksum of the groups' maximum sizes and the quotas' limits.
	maximums int64
}

func sumOfMaximums(v *view.View) (sum int64) {
	for _, g := range v.Groups {
		sum += int64(g.Max)
	}
	for _, q := range v.Quotas {
		for _, limit := range q.Limits {
			sum += limit.Max
		}
	}
	return sum
}

// Decision is what to store and to order.
type Decision struct {
	// Reservations is all of them, oldest first.
	Reservations []ledger.Reservation
	// Purchases may name a group once for each gang.
	Purchases []scaleup.Purchase
	// Outcomes has an entry for each gang.
	Outcomes map[types.UID]Outcome
	Refusals Refusals
	// Unserved has the members of the PodGroups that are refused. A request is told in its status instead.
	Unserved []scaleup.Unserved
	// Next is when to plan again even if nothing changes, or zero.
	Next time.Time
}

// Outcome is where a gang stands. It is zero for one that has not had its turn.
type Outcome struct {
	// Reservation is nil unless the gang has room, or has had it and consumed it.
	Reservation *ledger.Reservation
	// Refusal says why the last attempt found no room, and RetryAt when the next is due.
	Refusal string
	RetryAt time.Time
}

// planner holds the state of one plan.
type planner struct {
	Input
	// view includes the purchases so far.
	view  *view.View
	gangs map[types.UID]*demand.Gang
	rooms gangRooms
	// ahead is where the pods of Input.Ahead go.
	ahead []view.Placement
	// rivals are the components of those pods.
	rivals []scaleup.Component
	// maximums is the same in the circumstances of every gang.
	maximums int64

	decision Decision
}

// Plan decides for every gang, whichever replicas hold the groups.
func Plan(v *view.View, in Input) Decision {
	p := &planner{Input: in, view: v, gangs: byUID(in.Gangs), maximums: sumOfMaximums(v), decision: Decision{Refusals: Refusals{}}}
	if len(in.Gangs)+len(v.Reservations()) == 0 {
		return p.decision
	}
	room := scaleup.NewRoom(v)
	// Those that have just expired are placed too, to tell whether their room was there at the end.
	p.rooms = placeReservations(room, v.Reservations(), p.gangs)
	for _, r := range v.Reservations() {
		if p.follow(&r) {
			p.decision.Reservations = append(p.decision.Reservations, r)
		}
	}
	due := p.dueGangs()
	if len(due) > in.MaxAttempts {
		due = due[:in.MaxAttempts]
		p.decision.Next = v.Now
	}
	if len(due) > 0 {
		p.ahead = room.PlaceAnywhere(in.Ahead)
		p.rivals, _ = scaleup.Split(v, scaleup.Demand{Pods: in.Ahead}, in.ScaleUp)
	}
	for _, g := range due {
		p.attempt(g)
	}
	p.addOutcomes()
	return p.decision
}

// dueGangs returns the gangs that lack room and are not backed off, starting with those that have lost some. Then it goes by
// priority. Among equals, new ones come before those that were refused, and then the oldest. One that does not fit holds up no other.
func (p *planner) dueGangs() []*demand.Gang {
	var lostRoom, untried, refused []*demand.Gang
	stored := p.reservationsByUID()
	for i := range p.Gangs {
		g := &p.Gangs[i]
		r := stored[g.UID]
		if g.Obstacle != "" || p.rooms[g.UID].complete || r != nil && r.Phase == ledger.Consumed {
			continue
		}
		last := p.lastRefusal(g, r)
		p.decision.Refusals[g.UID] = last
		switch {
		case last.Active(p.view.Now):
			p.requeueAt(last.Until)
		case r != nil && r.KeepsRoom(p.view.Now) || !g.BookedUntil.IsZero():
			lostRoom = append(lostRoom, g)
		case last.Until.IsZero():
			untried = append(untried, g)
		default:
			refused = append(refused, g)
		}
	}
	return append(byPriority(byAge(lostRoom)), byPriority(append(byAge(untried), byAge(refused)...))...)
}

func byAge(gangs []*demand.Gang) []*demand.Gang {
	slices.SortFunc(gangs, func(a, b *demand.Gang) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name)) })
	return gangs
}

func byPriority(gangs []*demand.Gang) []*demand.Gang {
	slices.SortStableFunc(gangs, func(a, b *demand.Gang) int { return cmp.Compare(b.Priority(), a.Priority()) })
	return gangs
}

// lastRefusal returns the later of the remembered refusal and the stored failure, if there is either. The reservation may be nil.
func (p *planner) lastRefusal(g *demand.Gang, r *ledger.Reservation) refusal {
	last := p.Refusals[g.UID]
	current := circumstances{pods: g.Size(), optional: g.Optional, unschedulable: g.Unschedulable(), maximums: p.maximums}
	if last.circumstances != current {
		last = refusal{circumstances: current}
	}
	if r != nil && r.Phase == ledger.Released && r.Backoff.Until.After(last.Until) {
		last.Backoff = r.Backoff
	}
	return last
}

func (p *planner) addOutcomes() {
	p.decision.Outcomes = make(map[types.UID]Outcome, len(p.Gangs))
	stored := p.reservationsByUID()
	for i := range p.Gangs {
		g := &p.Gangs[i]
		last := p.decision.Refusals[g.UID]
		outcome := Outcome{Refusal: cmp.Or(g.Obstacle, last.Message), RetryAt: last.Until}
		if r := stored[g.UID]; r != nil && r.Phase != ledger.Released {
			outcome.Reservation = r
		}
		p.decision.Outcomes[g.UID] = outcome
		if g.Source == ledger.PodGroup && outcome.Refusal != "" && g.Unschedulable() {
			p.decision.Unserved = append(p.decision.Unserved, Unserved(g, g.Members, outcome.Refusal))
		}
	}
}

// Unserved describes members of a PodGroup that get no room.
func Unserved(g *demand.Gang, members []*simulator.Pod, why string) scaleup.Unserved {
	return scaleup.Unserved{Pods: members, Reason: "PodGroup " + g.Name + ": " + why}
}

func (p *planner) reservationsByUID() map[types.UID]*ledger.Reservation {
	index := make(map[types.UID]*ledger.Reservation, len(p.decision.Reservations))
	for i := range p.decision.Reservations {
		index[p.decision.Reservations[i].UID] = &p.decision.Reservations[i]
	}
	return index
}

func (p *planner) requeueAt(at time.Time) {
	if p.decision.Next.IsZero() || at.Before(p.decision.Next) {
		p.decision.Next = at
	}
}

// Changes says whether there is anything to commit.
func (d Decision) Changes(v *view.View) bool {
	return len(d.Purchases) > 0 || !reflect.DeepEqual(d.Reservations, v.Reservations())
}

// Commit writes a decision that was planned on v into the latest orders. It returns ledger.ErrOutdated if the
// reservations have changed since, or if scaleup.Commit refuses the purchases. Then nothing of it may be stored.
func (d Decision) Commit(v *view.View, limits view.Limits, latest *ledger.State, orders *ledger.Orders) error {
	if !reflect.DeepEqual(orders.Reservations, v.Reservations()) {
		return ledger.ErrOutdated
	}
	counts := map[string]int{}
	for _, p := range d.Purchases {
		counts[p.Group.ID] += p.Count
	}
	var purchases []scaleup.Purchase
	for _, id := range slices.Sorted(maps.Keys(counts)) {
		purchases = append(purchases, scaleup.Purchase{Group: v.Group(id), Count: counts[id]})
	}
	orders.Reservations = d.Reservations
	return scaleup.Commit(v, nil, purchases, limits, latest, orders)
}
