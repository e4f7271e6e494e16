package provreq

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// The types of a request's conditions.
const (
	Accepted       = "Accepted"
	Provisioned    = "Provisioned"
	BookingExpired = "BookingExpired"
	Failed         = "Failed"
)

// The reasons of its conditions. Only CapacityIsUpcoming is not Cluster Autoscaler's, which does not wait for nodes.
const (
	CapacityIsFound       = "CapacityIsFound"
	CapacityIsProvisioned = "CapacityIsProvisioned"
	CapacityIsUpcoming    = "CapacityIsUpcoming"
	CapacityIsNotFound    = "CapacityIsNotFound"
	FailedToCreatePods    = "FailedToCreatePods"
	ReservationExpired    = "CapacityReservationTimeExpired"
	Expired               = "Expired"
)

const (
	// templateDelay is how long after a request its PodTemplate may still appear, as when both are in one manifest.
	templateDelay = 10 * time.Second
	// maxMessage keeps what users wrote from making a status too long to be stored.
	maxMessage = 2000
)

// Update is what has to change in a request.
type Update struct {
	Request *view.Request
	// Condition is the one to set, besides Accepted. It is zero while the request has not had its turn.
	Condition metav1.Condition
	// Conditions is the whole new list.
	Conditions []metav1.Condition
	// Delete means that the request has been over for long enough, and replaces the rest.
	Delete bool
	// TemplateMissing means that the request fails for that reason.
	TemplateMissing bool
}

// Updates returns those of the requests whose status is outdated, starting with the ones that a workload can act on.
func Updates(v *view.View, o config.Requests, outcomes map[types.UID]reserve.Outcome) []Update {
	var final, others []Update
	for _, r := range v.Requests.All {
		if !Served(r, o) || r.Deleting {
			continue
		}
		if ended(r) {
			if v.Now.Sub(lastTransition(r)) > lifetime {
				others = append(others, Update{Request: r, Delete: true})
			}
			continue
		}
		u := Answer(v, r, outcomes[r.UID])
		u.Conditions = slices.Clone(r.Conditions)
		changed := false
		if !meta.IsStatusConditionTrue(r.Conditions, Accepted) {
			changed = meta.SetStatusCondition(&u.Conditions, condition(r, v.Now, Accepted, true, Accepted, "shardscaler has accepted the request"))
		}
		if u.Condition.Type != "" && meta.SetStatusCondition(&u.Conditions, u.Condition) {
			changed = true
		}
		if changed && u.Condition.Status == metav1.ConditionTrue {
			final = append(final, u)
		} else if changed {
			others = append(others, u)
		}
	}
	return append(final, others...)
}

// Answer returns the condition that says where a served request stands. Provisioned never goes back from true.
func Answer(v *view.View, r *view.Request, outcome reserve.Outcome) Update {
	answer := func(kind string, holds bool, reason, message string) Update {
		return Update{Request: r, Condition: condition(r, v.Now, kind, holds, reason, message)}
	}
	for _, kind := range []string{Failed, BookingExpired} {
		if meta.IsStatusConditionTrue(r.Conditions, kind) {
			return Update{Request: r, Condition: *meta.FindStatusCondition(r.Conditions, kind)}
		}
	}
	if until := bookedUntil(r); !until.IsZero() {
		// A template that is gone by now is no reason to fail: Kueue would stop a workload that may be running.
		if v.Now.Before(until) {
			return Update{Request: r, Condition: *meta.FindStatusCondition(r.Conditions, Provisioned)}
		}
		return answer(BookingExpired, true, ReservationExpired, "the room is no longer kept for pods that have not come")
	}
	_, err := podSets(v, r)
	missing := errors.Is(err, errNoTemplate)
	switch reservation := outcome.Reservation; {
	case !v.Now.Before(expiry(r, v.Now)):
		return answer(Failed, true, Expired, "no room was found in 7 days")
	case missing && v.Now.Sub(r.Created) < templateDelay:
		return answer(Provisioned, false, FailedToCreatePods, err.Error())
	case err != nil:
		u := answer(Failed, true, FailedToCreatePods, err.Error())
		u.TemplateMissing = missing
		return u
	case reservation != nil && reservation.Phase == ledger.Provisioning:
		return answer(Provisioned, false, CapacityIsUpcoming, Awaited(reservation))
	case reservation != nil:
		u := answer(Provisioned, true, CapacityIsFound, "there is room for all the pods")
		if reservation.Orders > 0 {
			u = answer(Provisioned, true, CapacityIsProvisioned, "the new nodes are usable, and there is room for all the pods")
		}
		u.Condition.LastTransitionTime = metav1.NewTime(reservation.Since) // So that both bookings end together.
		return u
	case outcome.Refusal != "" && strings.EqualFold(strings.TrimSpace(r.Parameters["noRetry"]), "true"):
		return answer(Failed, true, CapacityIsNotFound, outcome.Refusal)
	case outcome.Refusal != "":
		return answer(Provisioned, false, CapacityIsNotFound, outcome.Refusal)
	}
	return Update{Request: r}
}

// Awaited says what a reservation that is provisioning waits for.
func Awaited(r *ledger.Reservation) string {
	var orders []string
	for _, p := range r.Groups {
		if p.Count > 0 {
			orders = append(orders, fmt.Sprintf("%d in %s", p.Count, p.Group))
		}
	}
	if len(orders) == 0 {
		return "waiting for nodes that were already on their way"
	}
	return "waiting for new nodes: " + strings.Join(orders, ", ")
}

func condition(r *view.Request, now time.Time, kind string, holds bool, reason, message string) metav1.Condition {
	c := metav1.Condition{
		Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: fmt.Sprintf("%.*s", maxMessage, message),
		ObservedGeneration: r.Object.GetGeneration(), LastTransitionTime: metav1.NewTime(now),
	}
	if holds {
		c.Status = metav1.ConditionTrue
	}
	return c
}

func lastTransition(r *view.Request) time.Time {
	return slices.MaxFunc(r.Conditions, func(a, b metav1.Condition) int { return a.LastTransitionTime.Compare(b.LastTransitionTime.Time) }).
		LastTransitionTime.Time
}
