package ledger

import "time"

// Orders counts, per group, all nodes ever ordered. A conditional update of it
// keeps two planners from buying for the same pods. Counters only grow, and
// entries are never retired, so an old value can never pass for a new one.
type Orders struct {
	Groups map[string]Order `json:"groups,omitempty"`
	// Reservations is oldest first.
	Reservations []Reservation `json:"reservations,omitempty"`
	// QuietUntil forbids ordering after the object had to be recreated.
	QuietUntil time.Time `json:"quietUntil,omitzero"`
}

// Order is one group's counter.
type Order struct {
	Ordered int64 `json:"bought"`
	// Since is when the oldest of the unstarted nodes was ordered.
	Since time.Time `json:"since,omitzero"`
	// Demanded is when the oldest pod that they are for was made. Only a metric reads it.
	Demanded time.Time `json:"demanded,omitzero"`
}

// Add orders count more nodes for the group that the record describes.
func (o *Orders) Add(record *Record, count int, now time.Time) {
	order := o.Groups[record.Group]
	if record.Unstarted(order.Ordered) == 0 {
		// Applied is ahead only after the counters were rebuilt from stale records.
		order = Order{Ordered: record.Applied, Since: now}
	}
	order.Ordered += int64(count)
	if o.Groups == nil {
		o.Groups = map[string]Order{}
	}
	o.Groups[record.Group] = order
}

// SetDemandTime notes the demand behind a group's unstarted nodes, unless an earlier order has.
func (o *Orders) SetDemandTime(group string, demanded time.Time) {
	if order := o.Groups[group]; order.Demanded.IsZero() {
		order.Demanded = demanded
		o.Groups[group] = order
	}
}
