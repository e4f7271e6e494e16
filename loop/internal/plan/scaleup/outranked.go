package scaleup

import (
	"cmp"
	"math"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// belowAllPods is the priority of what no real pod asks for, such as headroom.
const belowAllPods = math.MinInt64

// maxRivalGangs bounds the gangs that Outranked plans for. Each costs a plan.
const maxRivalGangs = 4

// Rivals is the demand that somebody else plans for.
type Rivals struct {
	Components []Component
	Gangs      []demand.Gang
}

// Outranked says whether some purchases would use up a limit or a quota that more important pods need, which somebody
// else plans for. If so, only pods from the returned priority up may be bought for until those have their order.
//
// Equals never wait for each other, so the replica with the most important pods always goes ahead, and pods for which
// nothing can be bought hold nobody up. The rivals are planned only if a limit may be scarce.
func Outranked(v *view.View, purchases []Purchase, rivals Rivals, o Options) (priority int64, outranked bool) {
	if len(purchases) == 0 {
		return 0, false
	}
	lowest, _ := prioritiesOf(purchases)
	total := v.Total.Clone()
	for _, p := range purchases {
		total.Add(p.Group.PerNode, p.Count)
	}
	priority = belowAllPods
	yieldTo := func(components []Component, plan func() []Purchase) {
		if len(contested(purchases, total, mostFor(components), o.Limits)) > 0 {
			_, highest := prioritiesOf(contested(purchases, total, plan(), o.Limits))
			priority = max(priority, highest)
		}
	}
	components := FromPriority(rivals.Components, lowest+1)
	yieldTo(components, func() []Purchase { return Plan(v, components, o).Purchases })
	for _, g := range waitingGangs(v, rivals.Gangs, lowest+1) {
		whole := Component{Groups: v.Groups, Demand: Demand{Pods: g.Expand(false)}}
		yieldTo([]Component{whole}, func() []Purchase { return PlanGang(v, &g, o).Purchases })
	}
	return priority, priority > lowest
}

// waitingGangs returns the most important gangs from a priority up that wait for their turn, and for which nodes may be bought.
func waitingGangs(v *view.View, gangs []demand.Gang, priority int64) (waiting []demand.Gang) {
	for _, g := range gangs {
		reservedOrPaused := func(r ledger.Reservation) bool {
			return r.UID == g.UID && (r.KeepsRoom(v.Now) || r.Backoff.Active(v.Now))
		}
		if !g.Answered && !g.ExistingOnly && g.Obstacle == "" && int64(g.Priority()) >= priority &&
			!slices.ContainsFunc(v.Reservations(), reservedOrPaused) {
			waiting = append(waiting, g)
		}
	}
	slices.SortStableFunc(waiting, func(a, b demand.Gang) int { return cmp.Compare(b.Priority(), a.Priority()) })
	return waiting[:min(len(waiting), maxRivalGangs)]
}

// FromPriority returns the components with only their pods of that priority or more. It drops those that have none.
func FromPriority(components []Component, priority int64) (kept []Component) {
	for _, c := range components {
		c.Headroom = nil
		c.Pods = slices.DeleteFunc(slices.Clone(c.Pods), func(pod *simulator.Pod) bool { return int64(pod.Shape.Priority) < priority })
		if len(c.Pods) > 0 {
			kept = append(kept, c)
		}
	}
	return kept
}

func prioritiesOf(purchases []Purchase) (lowest, highest int64) {
	lowest, highest = math.MaxInt32, belowAllPods
	for _, p := range purchases {
		if len(p.Pods) == 0 || len(p.Headroom) > 0 {
			lowest = belowAllPods
		}
		for _, pod := range p.Pods {
			lowest, highest = min(lowest, int64(pod.Shape.Priority)), max(highest, int64(pod.Shape.Priority))
		}
	}
	return lowest, highest
}

// mostFor is an upper bound on what the components can buy: a node for each pod, from each group.
func mostFor(components []Component) (most []Purchase) {
	for _, c := range components {
		for _, g := range c.Groups {
			most = append(most, Purchase{Group: g, Count: min(g.RoomToGrow(0), max(len(c.Pods), g.MinIncrease(0)))})
		}
	}
	return most
}

// contested returns those of the rivals' purchases that use a limit which ours use too, and which all together
// would pass. The total already includes ours.
func contested(ours []Purchase, total view.Totals, rivals []Purchase, limits view.Limits) []Purchase {
	total = total.Clone()
	for _, p := range rivals {
		total.Add(p.Group.PerNode, p.Count)
	}
	var passed []view.Measure
	for _, p := range ours {
		for _, limit := range limits.On(p.Group) {
			if p.Group.PerNode[limit.Measure] > 0 && total[limit.Measure] > limit.Max {
				passed = append(passed, limit.Measure)
			}
		}
	}
	return slices.DeleteFunc(rivals, func(p Purchase) bool {
		return !slices.ContainsFunc(passed, func(m view.Measure) bool { return p.Group.PerNode[m] > 0 })
	})
}

// Others returns the components that are not among the assigned ones.
func (a PlannerAssignment) Others(all []Component) []Component {
	assigned := map[*view.Group]bool{}
	for _, c := range a.Components {
		assigned[c.Groups[0]] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(c Component) bool { return assigned[c.Groups[0]] })
}
