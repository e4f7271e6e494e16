package ledger

import (
	"slices"
	"time"
)

// Replacement is the intent to remove some nodes, for one reason, once there is Ready room for their pods.
//
// Its nodes take no part in ordinary scale-down, and no plan counts on their room. The room that their pods will need
// is held against scale-down. The holder of a node's group admits its drain when that room is there.
type Replacement struct {
	Reason Reason   `json:"reason"`
	Nodes  []string `json:"nodes,omitempty"`
	// Retried names those of the nodes whose room has failed to come before.
	Retried []string `json:"retried,omitempty"`
	// Started is set for a roll, whose replacements get their room in that order.
	Started time.Time `json:"started,omitzero"`
	// WaitingSince is when it began to wait for room, or zero if it has some.
	WaitingSince time.Time `json:"waitingSince,omitzero"`

	// Tainted means that the room has come, and that the nodes are to take no new pod. An evacuation taints whole groups instead.
	Tainted bool `json:"tainted,omitempty"`
	// Avoided names other due nodes, which are tainted too while a roll's node is drained, so that its pods move only once.
	Avoided []string `json:"avoided,omitempty"`
	// UsesDueNodes means that a roll's pods move to other due nodes, since no more nodes can be bought until this one has gone.
	UsesDueNodes bool `json:"usesDueNodes,omitempty"`
	// Buy is sorted by group. It is empty if the pods fit on nodes that are there, and if the reason is Mandatory, which
	// leaves the choice to scale-up.
	Buy []Purchase `json:"buy,omitempty"`
	// Saving is zero unless the reason Consolidates.
	Saving `json:"saving,omitzero"`
}

// Saving is what the nodes of a consolidation cost, and what those cost that are bought in their place.
type Saving struct {
	// OldPrice and NewPrice are for an hour, or if Relative, weights.
	OldPrice float64 `json:"oldPrice"`
	NewPrice float64 `json:"newPrice"`
	Relative bool    `json:"relative,omitempty"`
}

// Purchase is the nodes that a Replacement or a Reservation needs from one group.
type Purchase struct {
	Group string `json:"group"`
	Count int    `json:"count"`
	// OrderedBefore is the group's counter in the Orders when the replacement started.
	OrderedBefore int64 `json:"orderedBefore,omitempty"`
	// NewestBefore is when the group's newest node had been created by then. It tells the new nodes by the API server's own clock.
	NewestBefore time.Time `json:"newestBefore,omitzero"`
}

// AwaitsOrder says whether the purchase is still to be ordered. Ordering it moves the counters, so that happens once at most.
// If another order moves one of them first, the purchase is never made, and the replacement ends for lack of room.
func (r Replacement) AwaitsOrder(orders *Orders) bool {
	return orders != nil && len(r.Buy) > 0 &&
		!slices.ContainsFunc(r.Buy, func(p Purchase) bool { return orders.Groups[p.Group].Ordered != p.OrderedBefore })
}

// Mandatory says whether a node goes for this reason whatever that costs. Its pods are then demand for scale-up until
// they are evicted, and a pending pod keeps the node only if nothing can be bought instead.
func (r Reason) Mandatory() bool { return r == Evacuated || r == Interrupted }

// Rolls says whether a node goes for this reason because its group should have a newer one.
func (r Reason) Rolls() bool { return r == Expired || r == Outdated || r == Requested }

// Consolidates says whether a replacement with this reason is made to lower the bill.
func (r Reason) Consolidates() bool { return r == Underutilized || r == Cheaper }

// SetReplacements stores those that a shard's holder keeps up to date.
func (d *Drains) SetReplacements(shard string, replacements []Replacement) {
	setList(&d.Replacements, shard, replacements)
}

func setList[T any](lists *map[string][]T, key string, list []T) {
	if len(list) == 0 {
		delete(*lists, key)
	} else {
		setEntry(lists, key, &list)
	}
}

// Consolidating says whether a shard's holder has a replacement that is to lower the bill.
func (d *Drains) Consolidating(shard string) bool {
	return slices.ContainsFunc(d.Replacements[shard], func(r Replacement) bool { return r.Reason.Consolidates() })
}

// Wave returns the replacement that a shard's evacuation has made of the nodes that go next. It is zero if there is none.
func (d *Drains) Wave(shard string) Replacement {
	if i := slices.IndexFunc(d.Replacements[shard], isWave); i >= 0 {
		return d.Replacements[shard][i]
	}
	return Replacement{}
}

func isWave(r Replacement) bool { return r.Reason == Evacuated }
