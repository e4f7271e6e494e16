package reserve

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// replanTime is ample for the gangs to be planned again, once a reservation is over, or the pause after a loss of the orders.
const replanTime = 10 * time.Second

// Apply returns the view that the other planners work on. In it the reserved room is taken, and no member of a gang is a pending pod.
func Apply(v *view.View, gangs []demand.Gang) *view.View {
	v = WithoutMembers(v, gangs)
	quietUntil := v.Now
	if v.Shared.Orders != nil {
		quietUntil = v.Shared.Orders.QuietUntil
	}
	if until := quietUntil.Add(replanTime); len(gangs) > 0 && v.Now.Before(until) {
		v = v.WithReservedUnknown(until)
	}
	// The room outlasts its reservation until Plan has seen whether the gang's scheduler left it unused.
	lately := v.Now.Add(-replanTime)
	keeping := slices.DeleteFunc(slices.Clone(v.Reservations()), func(r ledger.Reservation) bool { return !r.KeepsRoom(lately) })
	if len(keeping) == 0 {
		return v
	}
	return v.WithReserved(placeReservations(scaleup.NewRoom(v), keeping, byUID(gangs)).all(keeping))
}

// WithoutMembers returns a view in which no member of a gang is a pending pod. The members of one whose
// reservation is consumed stay, since no room stands in for them.
func WithoutMembers(v *view.View, gangs []demand.Gang) *view.View {
	consumed := map[types.UID]bool{}
	for _, r := range v.Reservations() {
		consumed[r.UID] = r.Phase == ledger.Consumed
	}
	members := map[*simulator.Pod]bool{}
	for i := range gangs {
		if consumed[gangs[i].UID] {
			continue
		}
		for _, pod := range gangs[i].Members {
			members[pod] = true
		}
	}
	if len(members) == 0 {
		return v
	}
	return v.WithoutPending(members)
}

// gangRooms is the room that each gang has, by its UID.
type gangRooms map[types.UID]gangRoom

type gangRoom struct {
	placements []view.Placement
	// complete means that every pod has a placement.
	complete bool
}

// placeReservations first puts every gang's pods back where they were planned. Only then does it pack those whose room has changed,
// so that they never take room which another gang still has. In both rounds the booked gangs come first, and then the oldest.
func placeReservations(room *scaleup.Room, stored []ledger.Reservation, gangs map[types.UID]*demand.Gang) gangRooms {
	var keeping []*ledger.Reservation
	for _, phase := range []ledger.ReservationPhase{ledger.Booked, ledger.Provisioning} {
		for i := range stored {
			if r := &stored[i]; gangs[r.UID] != nil && r.Phase == phase {
				keeping = append(keeping, r)
			}
		}
	}
	placed, left := make([][]view.Placement, len(keeping)), make([][]*simulator.Pod, len(keeping))
	for i, r := range keeping {
		placed[i], left[i] = room.PlaceAsPacked(gangs[r.UID].Expand(r.Minimal), r, gangs[r.UID].TopologyKey)
	}
	rooms := gangRooms{}
	for i, r := range keeping {
		var moved []view.Placement
		if len(left[i]) > 0 {
			moved = room.PlaceOnNodesOf(left[i], r, gangs[r.UID].TopologyKey)
		}
		rooms[r.UID] = gangRoom{append(placed[i], moved...), len(moved) == len(left[i])}
	}
	return rooms
}

// all lists the placements in the order of the reservations.
func (rooms gangRooms) all(reservations []ledger.Reservation) (placements []view.Placement) {
	for i := range reservations {
		placements = append(placements, rooms[reservations[i].UID].placements...)
	}
	return placements
}

// byUID leaves out the gangs that have an obstacle, so that they lose their reservations.
func byUID(gangs []demand.Gang) map[types.UID]*demand.Gang {
	index := make(map[types.UID]*demand.Gang, len(gangs))
	for i := range gangs {
		if gangs[i].Obstacle == "" {
			index[gangs[i].UID] = &gangs[i]
		}
	}
	return index
}
