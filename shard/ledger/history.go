package ledger

import (
	"fmt"
	"slices"
	"time"
)

// CompleteHistory is how many of the newest decisions and failures are kept without a gap.
const CompleteHistory = 100

// These keep the history near 150 KiB at most, and a busy group from crowding out the others.
const maxDecisions, maxDecisionsOfGroup, maxFailureText = 400, 10, 200

// History is the recent purchases and removals. It is for people: no planner reads it.
type History struct {
	// Decisions is sorted by time.
	Decisions []Decision `json:"decisions,omitempty"`
	// Failures is too. It is a list of its own, because an older version would take its entries for orders.
	Failures []Decision `json:"failures,omitempty"`
}

// Decision is nodes that were ordered or removed together, or that were ordered and did not come.
type Decision struct {
	Time    time.Time `json:"time"`
	Replica string    `json:"replica"`
	Group   string    `json:"group"`
	// Change is how many nodes were ordered, or if negative, removed.
	Change int    `json:"change"`
	Reason Reason `json:"reason"`
	// Pods counts those that the nodes were for, or that had to move.
	Pods int `json:"pods,omitempty"`
	// Example is one of an order's pods, as namespace/name, the names of its headroom rules, or one of the removed nodes.
	Example string `json:"example,omitempty"`
	// FallbackFrom is a group that suits an order's pods too, and that failed while they waited.
	FallbackFrom string `json:"fallbackFrom,omitempty"`
	// Failure says why Change nodes did not come. The Reason is then NotStarted, or that of the group's back-off.
	Failure string `json:"failure,omitempty"`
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

// NotStarted is the reason of a failure in which no holder took an order to the provider.
const NotStarted Reason = "notStarted"

// Add takes in the decisions that it does not have yet, and forgets the oldest beyond its bounds.
func (h *History) Add(decisions ...Decision) {
	for _, d := range decisions {
		d.Time = d.Time.UTC()
		list := &h.Decisions
		if d.Failure != "" {
			list = &h.Failures
			d.Failure = fmt.Sprintf("%.*s", maxFailureText, d.Failure)
		}
		if !slices.Contains(*list, d) {
			*list = append(*list, d)
		}
	}
	h.Decisions = newest(h.Decisions, maxDecisions)
	h.Failures = newest(h.Failures, CompleteHistory)
}

// newest sorts a list and shortens it. Beyond the complete part, it keeps only those that are among their group's last.
func newest(list []Decision, limit int) []Decision {
	slices.SortStableFunc(list, func(a, b Decision) int { return a.Time.Compare(b.Time) })
	later, laterInGroup := len(list), map[string]int{}
	for _, d := range list {
		laterInGroup[d.Group]++
	}
	list = slices.DeleteFunc(list, func(d Decision) bool {
		later--
		laterInGroup[d.Group]--
		return later >= CompleteHistory && laterInGroup[d.Group] >= maxDecisionsOfGroup
	})
	return list[max(0, len(list)-limit):]
}
