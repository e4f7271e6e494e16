package ledger

import (
	"slices"
	"time"
)

// These keep the history near 100 KiB at most, and a busy group from crowding out the others.
const maxDecisions, maxDecisionsOfGroup = 400, 10

// History is the recent purchases and removals. It is for people: no planner reads it.
type History struct {
	// Decisions is sorted by time.
	Decisions []Decision `json:"decisions,omitempty"`
}

// Decision is nodes that were ordered or removed together.
type Decision struct {
	Time    time.Time `json:"time"`
	Replica string    `json:"replica"`
	Group   string    `json:"group"`
	// Change is how many nodes were ordered, or if negative, removed.
	Change int    `json:"change"`
	Reason Reason `json:"reason"`
	// Pods counts those that the nodes were for, or that had to move.
	Pods int `json:"pods,omitempty"`
	// Example is one of an order's pods, as namespace/name, or one of the removed nodes.
	Example string `json:"example,omitempty"`
}

// The reasons for an order, besides Evacuated, Cheaper and HalfBuilt.
const (
	PendingPods Reason = "pendingPods"
	Headroom    Reason = "headroom"
	MinimumSize Reason = "minimumSize"
	// ProvisioningRequest and PodGroup are the sources of gangs.
	ProvisioningRequest Reason = "provisioningRequest"
	PodGroup            Reason = "podGroup"
)

// Add takes in the decisions that it does not have yet, and forgets the oldest beyond its bounds.
func (h *History) Add(decisions ...Decision) {
	for _, d := range decisions {
		d.Time = d.Time.UTC()
		if !slices.Contains(h.Decisions, d) {
			h.Decisions = append(h.Decisions, d)
		}
	}
	slices.SortStableFunc(h.Decisions, func(a, b Decision) int { return a.Time.Compare(b.Time) })
	left := map[string]int{}
	for _, d := range h.Decisions {
		left[d.Group]++
	}
	h.Decisions = slices.DeleteFunc(h.Decisions, func(d Decision) bool {
		left[d.Group]--
		return left[d.Group] >= maxDecisionsOfGroup
	})
	h.Decisions = h.Decisions[max(0, len(h.Decisions)-maxDecisions):]
}
