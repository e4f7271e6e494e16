package explain

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/podgroup"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

var gangHasRoom = reason.Reason{Code: "gangHasRoom"}

// withRefusals replaces what the overview says of the waiting PodGroups with what a plan has found.
func withRefusals(gangs []overview.Gang, podGroups []demand.Gang, outcomes map[types.UID]reserve.Outcome) []overview.Gang {
	gangs = slices.DeleteFunc(gangs, func(g overview.Gang) bool { return g.State == overview.Waiting })
	for _, g := range podGroups {
		listed := slices.ContainsFunc(gangs, func(other overview.Gang) bool { return other.UID == g.UID })
		if why := outcomes[g.UID].Refusal; why != "" && !listed {
			gangs = append(gangs, overview.Gang{Source: g.Source, Name: g.Name, UID: g.UID, State: overview.NoRoom, Message: why})
		}
	}
	return gangs
}

// memberOutcomes has the pods that are planned for as a part of their PodGroup.
func (e Explainer) memberOutcomes(v *view.View) map[*simulator.Pod]Finding {
	podGroups := podgroup.Gangs(v, e.Options.Demand)
	if len(podGroups) == 0 {
		return nil
	}
	gangs, decision := e.reserve()
	all := map[*simulator.Pod]Finding{}
	for _, own := range podGroups {
		found := outcomeOfPodGroup(own, gangs, decision)
		for _, pod := range own.Members {
			all[pod] = found
		}
	}
	return all
}

func outcomeOfPodGroup(own demand.Gang, gangs []overview.Gang, decision reserve.Decision) Finding {
	found := overview.Gang{State: overview.NoRoom, Message: "it has not had its turn"}
	if i := slices.IndexFunc(gangs, func(g overview.Gang) bool { return g.UID == own.UID }); i >= 0 {
		found = gangs[i]
	}
	nodes := 0
	for _, p := range decision.Purchases {
		if p.For.Source == ledger.PodGroup && p.For.ID == own.Name {
			nodes += p.Count
		}
	}
	switch {
	case nodes > 0:
		return finding(nextOrder, fmt.Sprintf("the next order serves its PodGroup %s: %s", own.Name, overview.Count(nodes, "node")))
	case found.State == overview.NoRoom || found.State == overview.GivingBack:
		return Finding{Reason: Unserved, Message: fmt.Sprintf("nothing is bought for its PodGroup %s: %s", own.Name, found.Message)}
	}
	return finding(gangHasRoom, fmt.Sprintf("its PodGroup %s has room: %s", own.Name, found.Message))
}

// addMembers adds the members of PodGroups to an explanation that has left them out. The view includes the gangs' purchases, and before does not.
func (e *Explainer) addMembers(up *scaleup.Explanation, before, v *view.View, outcomes map[types.UID]reserve.Outcome) {
	podGroups := podgroup.Gangs(v, e.Options.Demand)
	if len(podGroups) == 0 {
		return
	}
	reserved := map[types.UID]view.Placement{}
	for _, p := range reserve.Apply(v, e.planner.Gangs(v)).Reserved {
		reserved[p.Pod.UID] = p
	}
	for _, g := range podGroups {
		var unserved []*simulator.Pod
		for _, pod := range g.Members {
			switch p, has := reserved[pod.UID]; {
			case !has:
				unserved = append(unserved, pod)
			case p.Registered():
				up.Placements[pod] = scaleup.Placement{Node: v.Nodes[p.Node].Name}
			default:
				up.Placements[pod] = scaleup.Placement{Group: v.Group(p.Group), Bought: p.Ordinal >= before.Group(p.Group).Upcoming}
			}
		}
		if len(unserved) > 0 {
			up.Unserved = append(up.Unserved, reserve.Unserved(&g, unserved, cmp.Or(outcomes[g.UID].Refusal, "no room is reserved for these members yet")))
		}
	}
}
