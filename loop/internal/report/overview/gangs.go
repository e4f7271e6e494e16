package overview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/provreq"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Gang is all-or-nothing demand, such as a ProvisioningRequest, and where it stands.
type Gang struct {
	Source ledger.Reason `json:"source"`
	// Name is namespace/name.
	Name  string    `json:"name"`
	UID   types.UID `json:"-"`
	State GangState `json:"state"`
	// Nodes are the registered ones that are reserved for it, and Bought counts by group those that it waits for or gives back.
	Nodes   []string       `json:"nodes,omitempty"`
	Bought  map[string]int `json:"bought,omitempty"`
	Message string         `json:"message,omitempty"`
	// Until is when a booking ends, or the wait for nodes is given up.
	Until time.Time `json:"until,omitzero"`
}

// GangState is one of those below, or the phase of a reservation that is not released.
type GangState string

// The states of a gang that has no room.
const (
	Unanswered GangState = "unanswered"
	Waiting    GangState = "waiting"
	NoRoom     GangState = "noRoom"
	GivingBack GangState = "givingBack"
	GangFailed GangState = "failed"
	GangOver   GangState = "over"
)

// Troubled says whether the gang was refused or has failed.
func (g Gang) Troubled() bool {
	return g.State == NoRoom || g.State == GivingBack || g.State == GangFailed
}

// Gangs has the stored reservations, oldest first, then the other ProvisioningRequests but for those whose booking is over, and then the waiting PodGroups.
func Gangs(v *view.View) (all []Gang) {
	listed := map[types.UID]bool{}
	for _, r := range v.Reservations() {
		if r.Phase != ledger.Released || r.GiveBack {
			all = append(all, gangOfReservation(&r))
			listed[r.UID] = true
		}
	}
	for _, r := range v.Requests.All {
		if !listed[r.UID] && !meta.IsStatusConditionTrue(r.Conditions, provreq.BookingExpired) {
			all = append(all, GangOfRequest(r))
		}
	}
	return append(all, waitingPodGroups(v, listed)...)
}

// waitingPodGroups goes by the pending pods alone, since status reads no others. So it cannot tell why they wait.
func waitingPodGroups(v *view.View, listed map[types.UID]bool) (all []Gang) {
	unbound := map[*view.PodGroup][]string{}
	for _, pod := range v.Cluster.Pending {
		if g := v.Workloads.PodGroupOf(pod); g != nil && !listed[g.UID] && (g.MinCount > 1 || g.TopologyKey != "" || g.Unusable != "") {
			unbound[g] = append(unbound[g], pod.Name)
		}
	}
	for g, pods := range unbound {
		message := fmt.Sprintf("%s unbound, with a minimum of %d: explain pod %s/%s says why",
			Count(len(pods), "member"), g.MinCount, g.Namespace, slices.Min(pods))
		all = append(all, Gang{Source: ledger.PodGroup, Name: g.Namespace + "/" + g.Name, UID: g.UID, State: Waiting, Message: message})
	}
	slices.SortFunc(all, func(a, b Gang) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID)) })
	return all
}

func gangOfReservation(r *ledger.Reservation) Gang {
	g := Gang{Source: r.Source, Name: r.Name, UID: r.UID, State: GangState(r.Phase), Nodes: r.Nodes, Bought: map[string]int{}}
	for _, p := range r.Groups {
		if p.Count > 0 {
			g.Bought[p.Group] = p.Count
		}
	}
	switch r.Phase {
	case ledger.Provisioning:
		g.Message, g.Until = provreq.Awaited(r), r.Until.UTC()
	case ledger.Booked:
		g.Message, g.Until = "room on "+Count(len(r.Nodes), "node")+" is kept for its pods", r.Until.UTC()
	case ledger.Consumed:
		g.Message = "all its pods have been bound"
	case ledger.Released:
		g.State, g.Message = GivingBack, cmp.Or(r.Backoff.Message, "it no longer waits, and the new nodes that nothing uses are given back")
	}
	return g
}

// GangOfRequest goes by the conditions alone.
func GangOfRequest(r *view.Request) Gang {
	g := Gang{Source: ledger.ProvisioningRequest, Name: r.Name, UID: r.UID, State: Unanswered}
	provisioned := meta.FindStatusCondition(r.Conditions, provreq.Provisioned)
	switch {
	case meta.IsStatusConditionTrue(r.Conditions, provreq.Failed):
		g.State, g.Message = GangFailed, meta.FindStatusCondition(r.Conditions, provreq.Failed).Message
	case meta.IsStatusConditionTrue(r.Conditions, provreq.BookingExpired):
		g.State, g.Message = GangOver, "its booking has expired"
	case !slices.Contains([]string{provreq.AtomicScaleUp, provreq.CheckCapacity}, r.Class):
		g.Message = "its class, " + cmp.Or(r.Class, "which is missing") + ", is left to another controller"
	case meta.IsStatusConditionTrue(r.Conditions, provreq.Provisioned):
		g.Message = "it is provisioned, but no room is kept for it"
	case provisioned != nil:
		g.State, g.Message = NoRoom, provisioned.Message
	case r.Class == provreq.CheckCapacity:
		g.Message = "it has no answer yet, or is for another processorInstance"
	default:
		g.Message = "it has no answer yet"
	}
	return g
}
