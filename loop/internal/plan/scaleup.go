package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Memory is what one replica's scale-up carries from a pass to the next. It is never stored, and starts as the zero value.
type Memory struct {
	UnusedNodes scaleup.UnusedNodeDetector
	Fallback    scaleup.FallbackState
}

// ScaleUp is one replica's part of the scale-up plan.
type ScaleUp struct {
	// Decision has what to order, and the assigned demand that stays unserved.
	scaleup.Decision
	// Assignment has the components that were this replica's to plan.
	Assignment scaleup.PlannerAssignment
	// Basis has the components that the purchases rest on, for scaleup.Commit to check.
	Basis []scaleup.Component
	// Unassigned is the demand in no component, mostly because it fits no group. Only the coordinator has it.
	Unassigned []scaleup.Unserved
	// ShapeBackoffs are those that the groups' holders have yet to store. The plan already respects them.
	ShapeBackoffs scaleup.ShapeBackoffs
	// Memory is for the next pass.
	Memory Memory
	// Next is when to plan again even if nothing changes, or zero.
	Next time.Time
	// IgnoresChurn means that ordinary pods which come and go are no reason to plan again before the scan interval is over.
	IgnoresChurn bool
	// Panic is set if planning some components panicked. The decision covers the others.
	Panic error
}

// ScaleUp decides what this replica orders. It takes the first of these that buys anything: the nodes that a
// replacement has chosen, nodes for the pods of the demand, one node to try a template on, and the top-up of groups that are too small.
// It leaves a scarce limit to the more important pods of other replicas, and of gangs.
func (p Planner) ScaleUp(v *view.View, memory Memory, coordinator bool) ScaleUp {
	var up ScaleUp
	gangs := p.Gangs(v)
	v = reserve.Apply(v, gangs)
	d := p.pendingAndHeadroom(v)
	all := p.allDemand(v, d)
	wanted, options := scaleup.NewDemand(all), p.scaleUpOptions(v)
	// These come first and from any replica, since an order for pods in the same groups would void them.
	if chosen := scaleup.Chosen(v, all, options.Limits); len(chosen) > 0 {
		return ScaleUp{Decision: scaleup.Decision{Purchases: chosen}, Memory: memory}
	}
	options.Unrecorded, up.Memory.UnusedNodes = memory.UnusedNodes.Detect(v, wanted, p.Options.Provider.Backoff)
	up.ShapeBackoffs = options.Unrecorded

	components, unassigned := scaleup.Split(v, wanted, options)
	if coordinator {
		up.Unassigned = unassigned
	}
	up.Assignment, up.Memory.Fallback = memory.Fallback.Assign(v, components, coordinator)
	up.Next = Earliest(d.next, up.Assignment.Next)

	up.Basis = up.Assignment.Components
	consulting := options
	consulting.Answers = p.Answers
	plan := func(components []scaleup.Component) scaleup.Decision { return scaleup.Plan(v, components, consulting) }
	up.Decision, up.Panic = skipPanicking(up.Basis, plan)
	up.Memory.Fallback.KeepDue(memory.Fallback, up.Questions)
	up.Next = Earliest(up.Next, up.DeferredUntil)
	if len(up.Purchases) == 0 {
		if basis, trial := scaleup.Trial(v, slices.Concat(up.Unserved, up.Unassigned), options); len(trial) > 0 {
			up.Basis = basis
			up.Decision = scaleup.Decision{Purchases: trial, Questions: up.Questions}
			up.Unassigned = nil
		}
	}
	up.Purchases = p.complete(v, up.Purchases, all)

	// A panic over another replica's components is that one's to report.
	_ = recovery.Do(func() error {
		rivals := scaleup.Rivals{Components: up.Assignment.Others(components), Gangs: gangs}
		if priority, outranked := scaleup.Outranked(v, up.Purchases, rivals, options); outranked {
			up.Basis = up.Assignment.Components
			up.Decision = plan(scaleup.FromPriority(up.Basis, priority))
			up.Purchases = attributed(up.Purchases, all)
		}
		return nil
	})
	nameRules(up.Unserved, all)
	nameRules(up.Unassigned, all)
	podsMove := slices.ContainsFunc(v.Marked, func(i int) bool { return !v.Nodes[i].TakesPods() })
	onlyPendingPods := len(p.Headroom)+len(gangs)+len(v.Drains().Entries) == 0 && !podsMove
	up.IgnoresChurn = onlyPendingPods && len(unassigned) == 0 && up.onlyWaitsForNodes()
	return up
}

// onlyWaitsForNodes says whether each of this replica's pods has room on an upcoming node, wherever other pods run.
func (up ScaleUp) onlyWaitsForNodes() bool {
	pods := 0
	for _, c := range up.Assignment.Components {
		if slices.ContainsFunc(c.Pods, func(pod *simulator.Pod) bool { return len(pod.Shape.TopologyKeys()) > 0 }) {
			return false
		}
		pods += len(c.Pods)
	}
	return up.OnUpcoming == pods
}

// ExplainScaleUp is ScaleUp for a new replica that holds every group, with the reasons. The pod asked about may be nil.
// In a halted cluster no replica plans, so there every group is blocked.
func (p Planner) ExplainScaleUp(v *view.View, about *simulator.Pod) scaleup.Explanation {
	v = p.withReservations(v)
	if v.Halted != "" {
		v = v.WithGroups(func(g *view.Group) { g.ScaleUpBlocked = cmp.Or(g.ScaleUpBlocked, "scaling is halted") })
	}
	all := p.allDemand(v, p.pendingAndHeadroom(v))
	wanted, options := scaleup.NewDemand(all), p.scaleUpOptions(v)
	options.Unrecorded, _ = scaleup.UnusedNodeDetector{}.Detect(v, wanted, p.Options.Provider.Backoff)
	explanation := scaleup.Explain(v, wanted, options, about)
	chosen := scaleup.Chosen(v, all, options.Limits)
	if len(chosen) == 0 || len(explanation.Purchases) > 0 {
		explanation.Purchases = p.complete(v, explanation.Purchases, all)
	}
	explanation.Purchases = append(chosen, explanation.Purchases...)
	nameRules(explanation.Unserved, all)
	return explanation
}

// allDemand adds the pods that replacements are about to move.
func (p Planner) allDemand(v *view.View, d pendingAndHeadroom) demand.List {
	moving := disrupt.Demand(v, drainrule.NewOptions(p.Options), view.NewLimits(p.Options.Limits))
	return slices.Concat(demand.List{d.pending}, moving, headroom.Demand(d.headroom))
}

// BuysByPrice says whether any pods would get the cheapest mix.
func (p Planner) BuysByPrice(v *view.View) bool { return p.scaleUpOptions(v).BuysByPrice(v.Groups...) }

func (p Planner) scaleUpOptions(v *view.View) scaleup.Options {
	options := scaleup.NewOptions(p.Options, p.Expanders, p.Priorities, v.Now)
	if p.Options.DryRun {
		options.Seed = 0 // It makes the same decision at every pass, and each new draw would count as another purchase.
	}
	options.Replaceable = func(groups []*view.Group) []scaleup.ReplaceableNode {
		return disrupt.Replaceable(v, groups, p.disruptOptions())
	}
	return options
}

// complete says what each purchase is for. If there is none, it tops up the groups that are too small.
func (p Planner) complete(v *view.View, purchases []scaleup.Purchase, all demand.List) []scaleup.Purchase {
	if len(purchases) == 0 {
		return scaleup.TopUp(v, view.NewLimits(p.Options.Limits), p.Options.ScaleUp.EnforceMinSize)
	}
	return attributed(purchases, all)
}

func attributed(purchases []scaleup.Purchase, all demand.List) []scaleup.Purchase {
	for i, p := range purchases {
		if len(p.Pods) == 0 && len(p.Headroom) > 0 {
			purchases[i].For = demand.Demand{Source: ledger.Headroom, ID: all.RulesOf(p.Headroom)}
		} else {
			purchases[i].For = all.Behind(p.Pods)
		}
	}
	return purchases
}

func nameRules(unserved []scaleup.Unserved, all demand.List) {
	for i := range unserved {
		unserved[i].Rules = all.RulesOf(unserved[i].Headroom)
	}
}

// skipPanicking is recovery.Get for work on independent parts. After a panic it works again, without
// the parts that panic alone, and returns that result together with the error.
func skipPanicking[Part, T any](parts []Part, work func([]Part) T) (T, error) {
	try := func(parts []Part) (T, error) {
		return recovery.Get(func() (T, error) { return work(parts), nil })
	}
	result, err := try(parts)
	if err != nil {
		result, _ = try(slices.DeleteFunc(slices.Clone(parts), func(part Part) bool {
			_, err := try([]Part{part})
			return err != nil
		}))
	}
	return result, err
}
