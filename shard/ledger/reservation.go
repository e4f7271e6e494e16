package ledger

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Reservation says that some room is for one gang, all of it or none, until some time. It is stored in the Orders, so that
// no replica sees an order for a gang without knowing whom the nodes are for.
//
// A version that does not know reservations drops them. The gang is then planned again, and finds the nodes that were bought for it.
type Reservation struct {
	// Source, Name and UID are the gang's.
	Source Reason           `json:"source"`
	Name   string           `json:"name"`
	UID    types.UID        `json:"uid"`
	Phase  ReservationPhase `json:"phase"`
	// Since is when the phase began, and Until when it ends at the latest.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`

	// Nodes names the registered nodes that have its room, in order.
	Nodes []string `json:"nodes,omitempty"`
	// Groups has those whose new nodes it counts on, sorted by ID. Each Count is what was bought for it, which may be nothing.
	Groups []Purchase `json:"groups,omitempty"`
	// Packing is how the plan put the pods there. Packing them afresh could need more nodes, or take those of another gang.
	Packing []PodCounts `json:"packing,omitempty"`
	// Domain is the value of the gang's topology key that all its nodes have.
	Domain string `json:"domain,omitempty"`
	// Minimal means that the gang's optional pods have no room.
	Minimal bool `json:"minimal,omitempty"`
	// Pods is the gang's size when it was last planned, and Orders counts the times that nodes were ordered for that size.
	Pods   int `json:"pods,omitempty"`
	Orders int `json:"orders,omitempty"`

	// GiveBack means that the new nodes of its Groups go as soon as they are empty and nothing needs them.
	GiveBack bool `json:"giveBack,omitempty"`
	// CancelledOrders has, by group ID, the Order's counter up to which the holder is to start nothing. A later order is not touched.
	CancelledOrders map[string]int64 `json:"cancelledOrders,omitempty"`
	// Backoff is the pause after its last failure, with the cause.
	Backoff Backoff `json:"backoff,omitzero"`
	// Unused is the last pause after a booking that its scheduler did not use. A new booking does not clear it.
	Unused Backoff `json:"unused,omitzero"`
}

// PodCounts says how many of a gang's pods of one shape each node takes.
type PodCounts struct {
	// Shape is a fingerprint.
	Shape string `json:"shape"`
	// OnNodes lines up with the reservation's Nodes.
	OnNodes []int `json:"onNodes,omitempty"`
	// OnNew has counts by group ID, and then by a new node's place in the order in which the group's nodes come.
	OnNew map[string]map[int]int `json:"onNew,omitempty"`
}

// AddOnNode counts a pod on one of the reservation's Nodes.
func (c *PodCounts) AddOnNode(node int) {
	for len(c.OnNodes) <= node {
		c.OnNodes = append(c.OnNodes, 0)
	}
	c.OnNodes[node]++
}

// AddOnNew counts a pod on one of a group's new nodes.
func (c *PodCounts) AddOnNew(group string, place int) {
	if c.OnNew[group] == nil {
		setEntry(&c.OnNew, group, &map[int]int{})
	}
	c.OnNew[group][place]++
}

// ReservationPhase says how far a reservation has come.
type ReservationPhase string

// The phases of a reservation.
const (
	// Provisioning means that some of its nodes are not usable yet.
	Provisioning ReservationPhase = "provisioning"
	// Booked means that all of them have been usable, and that the room is kept for the gang's pods.
	Booked ReservationPhase = "booked"
	// Consumed means that all the pods have been bound. It keeps no room, even if they end.
	Consumed ReservationPhase = "consumed"
	// Released means that it failed, or that its gang is gone. It keeps no room.
	Released ReservationPhase = "released"
)

// KeepsRoom says whether other plans must leave the reservation's room alone.
func (r *Reservation) KeepsRoom(now time.Time) bool {
	return (r.Phase == Provisioning || r.Phase == Booked) && now.Before(r.Until)
}

// CancelOrders adds a group to the CancelledOrders.
func (r *Reservation) CancelOrders(group string, ordered int64) {
	setEntry(&r.CancelledOrders, group, &ordered)
}

// Bought returns how many nodes were ordered for it.
func (r *Reservation) Bought() (nodes int) {
	for _, p := range r.Groups {
		nodes += p.Count
	}
	return nodes
}
