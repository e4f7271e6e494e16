package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/loop/internal/report/problems"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Node says why a node is still there.
type Node struct {
	Preface
	Name   string         `json:"name"`
	State  view.NodeState `json:"state"`
	Group  string         `json:"group,omitempty"`
	Holder string         `json:"holder,omitempty"`
	// HourlyPrice and PriceSource are absent for a node that has only its relative Weight.
	HourlyPrice float64 `json:"hourlyPrice,omitempty"`
	PriceSource string  `json:"priceSource,omitempty"`
	Weight      float64 `json:"weight"`
	// Notice is the key of the taint that says that the node is about to be lost.
	Notice string `json:"notice,omitempty"`
	// Outdated says how the node differs from what its group would launch now.
	Outdated string `json:"outdated,omitempty"`
	// Rollout is set for an outdated node that is left to its provider's own rollout.
	Rollout string `json:"rollout,omitempty"`
	// Due has the reasons to replace the node with a newer one. Expires is when it reaches its group's maximum age.
	Due     []ledger.Reason `json:"due,omitempty"`
	Expires time.Time       `json:"expires,omitzero"`
	// Replacement is the proposal or the replacement that has the node, if that is to lower the bill.
	Replacement *overview.Replacement `json:"replacement,omitempty"`
	// Outcome's time is the earliest at which a node that can go does.
	Outcome     Finding      `json:"outcome"`
	Utilization *Utilization `json:"utilization,omitempty"`
	// Surges names the pods that would get an extra pod before their eviction.
	Surges []string `json:"surges,omitempty"`
	// Blockers keep the node. Waits delay it once there are none.
	Blockers []Finding `json:"blockers,omitempty"`
	Waits    []Finding `json:"waits,omitempty"`
}

// Utilization is a node's share that is requested, and the most at which it may go.
type Utilization struct {
	Share     float64 `json:"share"`
	Threshold float64 `json:"threshold"`
}

var (
	unmanaged = reason.Reason{Code: "unmanaged", Remedy: "see that its provider ID is among the machines of a group"}
	leaving   = reason.Reason{Code: "leaving"}
	stays     = reason.Reason{Code: "stays"}
	removable = reason.Reason{Code: "removable"}
)

// Node explains a registered node.
func (e Explainer) Node(name string) (Node, error) {
	v := e.view()
	if len(v.Drains().Proposals) == 0 {
		v = e.propose(v)
	}
	node := v.Node(name)
	if node == nil {
		return Node{}, fmt.Errorf("there is no node %q", name)
	}
	price := v.NodePrice(node)
	answer := Node{
		Preface: e.preface(v), Name: name, State: node.State, Notice: node.Notice,
		HourlyPrice: price.Hourly(), PriceSource: price.Source(), Weight: price.In(view.Weight),
	}
	answer.Due, answer.Expires = node.Due, node.Expires().UTC()
	for _, ignored := range problems.OfNode(node) {
		answer.Problems = append(answer.Problems, "node "+name+": "+ignored)
	}
	if node.Group == nil {
		answer.Outcome = finding(unmanaged, "it is in no node group, so it is never removed")
		return answer, nil
	}
	answer.Group, answer.Holder = node.Group.ID, node.Group.Holder
	answer.Outdated = node.Outdated()
	if answer.Outdated != "" {
		answer.Rollout = node.Group.Rollout()
	}
	down := e.planner.ExplainScaleDown(v, name)
	for _, r := range replacementsOf(v, down.Decision) {
		if slices.Contains(r.Nodes, name) {
			answer.Replacement = &r
		}
	}
	if node.State == view.Removing {
		answer.Outcome = finding(leaving, removalMessage(e.overview(v), name))
		return answer, nil
	}
	verdict := down.Verdicts[name]
	answer.Surges = surgesOf(verdict)
	if node.ReplaceFor == "" && !verdict.Reason.Rolls() && !node.Group.Options.Replaces() {
		answer.Utilization = &Utilization{verdict.Utilization, verdict.Threshold}
	}
	causes := newNoRoomCauses(v)
	for _, keep := range verdict.Keeps {
		answer.Blockers = append(answer.Blockers, causes.addTo(e.blocker(v, node.Group, keep), node))
	}
	var earliest time.Time
	answer.Waits, earliest = waits(verdict)
	if len(answer.Blockers) > 0 {
		answer.Outcome = finding(stays, "it stays, for "+overview.Count(len(answer.Blockers), "reason"))
	} else {
		answer.Outcome = finding(removable, "it can go: "+causeOf(verdict))
		answer.Outcome.Until = earliest
	}
	return answer, nil
}

func removalMessage(o overview.Overview, node string) string {
	i := slices.IndexFunc(o.InFlight, func(f overview.Flight) bool { return f.Node == node })
	switch {
	case i < 0:
		return "it is being deleted, or has the taint " + view.DrainTaint
	case o.InFlight[i].Stopped:
		return "its removal is " + o.InFlight[i].Message
	}
	return "it is being removed; " + o.InFlight[i].Message
}

func causeOf(p disrupt.NodeVerdict) string {
	if p.Reason == ledger.Empty || p.Moves == 0 {
		return string(p.Reason)
	}
	return fmt.Sprintf("%s, with %s to move", p.Reason, overview.Count(p.Moves, "pod")) + overview.Surging(surgesOf(p))
}

func surgesOf(p disrupt.NodeVerdict) (names []string) {
	for _, pod := range p.Surges {
		names = append(names, nameOf(pod))
	}
	return names
}

func (e *Explainer) blocker(v *view.View, g *view.Group, keep disrupt.Keep) Finding {
	found := finding(keep.Reason, keep.String())
	if keep.Blocker != nil {
		found = e.podBlocker(v, keep.Blocker)
	}
	if !keep.Until.IsZero() {
		found.Until = keep.Until.UTC()
	}
	switch {
	case keep.Reason == reason.ScaleDownOff && !g.Mode.Shrinks():
		found.Message += ", whose mode is " + string(g.Mode)
	case keep.Reason == reason.OnHold:
		found.Message += ": " + g.Record.ScaleDownBlocked
	case keep.Reason == reason.AtMinimum && g.Staying > g.Min:
		found.Message = fmt.Sprintf("its group will be at its minimum size of %d once other nodes have gone", g.Min)
	case keep.Reason == reason.AtMinimum:
		found.Message += fmt.Sprintf(" of %d", g.Min)
	case keep.Reason == reason.NoSaving:
		return e.noSaving(v, found)
	}
	return found
}

// noSaving adds a setting that has narrowed the search for a replacement, since a lower minSaving would not lift that.
func (e *Explainer) noSaving(v *view.View, found Finding) Finding {
	if e.Options.ScaleDown.MaxDrains == 0 {
		found.Message, found.Remedy = "no replacement is sought, because --max-drain-parallelism is 0", "raise --max-drain-parallelism"
		return found
	}
	limits := view.NewLimits(e.Options.Limits)
	for _, g := range v.Groups {
		if room, measure := limits.Room(v.Total, g); room == 0 && g.RoomToGrow(0) > 0 {
			limit, remedy := "the cluster limit", "raise the cluster's limit"
			if measure.OfQuota() {
				limit, remedy = "the limit", reason.QuotaLimit.Remedy
			}
			found.Message += fmt.Sprintf(", and %s on %s restricts what can be bought first", limit, measure)
			found.Remedy = remedy + ", or " + found.Remedy
			return found
		}
	}
	if scaleup.LeadsWithPriority(e.planner.Expanders) {
		found.Message += ", and groups of a lower priority do not count"
		found.Remedy = "raise the priority of a cheaper group, or " + found.Remedy
	}
	return found
}

func (e *Explainer) podBlocker(v *view.View, b *drainrule.Blocker) Finding {
	found := finding(b.Reason, b.Error())
	found.Pod = nameOf(b.Pod)
	found.Until = drainrule.NewOptions(e.Options).BlockedUntil(b).UTC()
	if b.Reason == reason.PDBExhausted || b.Reason == reason.SeveralPDBs {
		var names []string
		for _, pdb := range v.Workloads.PDBsOf(b.Pod) {
			names = append(names, pdb.Name)
		}
		found.Message += ": " + strings.Join(names, ", ")
	}
	return found
}

// waits also returns when the last of those that a clock ends is over.
func waits(p disrupt.NodeVerdict) (all []Finding, last time.Time) {
	for _, wait := range p.Waits {
		found := finding(wait.Reason, wait.Reason.Message)
		found.Until = wait.Until.UTC()
		if found.Until.After(last) {
			last = found.Until
		}
		all = append(all, found)
	}
	return all, last
}
