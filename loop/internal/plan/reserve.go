package plan

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/podgroup"
	"github.com/shardscaler/shardscaler/loop/internal/plan/provreq"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/simulator"
)

// Reserve decides for the gangs of the whole cluster, and plans for at most maxAttempts of them.
func (p Planner) Reserve(v *view.View, refusals reserve.Refusals, maxAttempts int) reserve.Decision {
	in := reserve.Input{Gangs: p.Gangs(v), ScaleUp: p.scaleUpOptions(v), Refusals: refusals, MaxAttempts: maxAttempts}
	v = reserve.WithoutMembers(v, in.Gangs)
	if len(in.Gangs) > 0 {
		pending, _ := demand.Pending(v, p.Options.Demand)
		in.Ahead, _ = p.allDemand(v, pendingAndHeadroom{pending: pending}).Pods()
		// The baseline has the nominated pods already.
		in.Ahead = slices.DeleteFunc(in.Ahead, func(pod *simulator.Pod) bool { return pod.NominatedNode != "" })
	}
	decision := reserve.Plan(v, in)
	p.cancelUnwantedOrders(v, decision.Reservations)
	return decision
}

// Gangs returns the all-or-nothing demand of every source.
func (p Planner) Gangs(v *view.View) []demand.Gang {
	return append(provreq.Gangs(v, p.Options.Demand.Requests), podgroup.Gangs(v, p.Options.Demand)...)
}

// withReservations returns the view that scale-up and scale-down start from.
func (p Planner) withReservations(v *view.View) *view.View {
	return reserve.Apply(v, p.Gangs(v))
}
