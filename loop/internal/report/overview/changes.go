package overview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func inFlight(v *view.View) (all []Flight) {
	for _, g := range v.Groups {
		booting := g.Upcoming
		if count := v.Shared.Unstarted(g.ID); count > 0 {
			booting -= count
			all = append(all, Flight{
				Kind: Order, Group: g.ID, Count: count, Since: v.Shared.Orders.Groups[g.ID].Since,
				Message: "ordered, and waiting for the holder",
			})
		}
		if op := g.Record.Operation; op != nil {
			booting -= max(0, op.To-op.From)
			message := fmt.Sprintf("the provider is asked to go from %d to %d", op.From, op.To)
			all = append(all, Flight{Kind: Call, Group: g.ID, Count: max(op.To-op.From, op.From-op.To), Since: op.Started, Message: message})
		}
		if booting > 0 {
			all = append(all, Flight{Kind: Boot, Group: g.ID, Count: booting, Since: g.WaitingSince(), Message: "bought, and not usable yet"})
		}
	}
	for _, d := range v.Drains().Entries {
		message := fmt.Sprintf("%s: %s", d.Phase, Cause(ledger.Decision{Change: -1, Reason: d.Reason, Pods: len(d.Moves), Example: d.Node}))
		var surged []string
		for _, s := range d.Surges {
			surged = append(surged, s.Namespace+"/"+s.Name)
		}
		message += Surging(surged)
		all = append(all, Flight{Kind: Drain, Group: d.Group, Count: 1, Since: d.Started, Node: d.Node, Phase: d.Phase, Message: message})
	}
	all = append(all, rollsInFlight(v)...)
	slices.SortStableFunc(all, func(a, b Flight) int { return cmp.Compare(a.Group, b.Group) })
	return all
}

// evacuations returns the stored ones.
func evacuations(v *view.View) (all []Evacuation) {
	stored := v.Drains().Evacuations
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		e := stored[name]
		shown := Evacuation{
			Shard: name, State: evacuationState(v, e), Groups: e.Groups, Started: e.Started, Tainted: e.Tainted,
			Wave: v.Drains().Wave(name).Nodes, Progress: e.Progress,
		}
		if shown.State != Running {
			shown.Forecast = time.Time{}
		}
		all = append(all, shown)
	}
	return all
}

func evacuationState(v *view.View, e ledger.Evacuation) EvacuationState {
	unpaused := func(id string) bool { return v.Group(id) != nil && v.Group(id).Mode != shard.Paused }
	switch {
	case e.Progress.Left == 0:
		return Finished
	case v.Shared.StandingBy():
		return Stopped
	case !slices.ContainsFunc(e.Groups, unpaused):
		return Paused
	}
	return Running
}

// markStopped is for a standby, during which nothing but the nodes that are bought moves on.
func (o *Overview) markStopped() {
	for i, f := range o.InFlight {
		if f.Kind != Boot {
			o.InFlight[i].Stopped = true
			o.InFlight[i].Message = "stopped by the standby; " + f.Message
		}
	}
	for i := range o.Replacements {
		o.Replacements[i].Stopped = true
	}
	o.Proposals = nil // Their timers do not run.
}

// Cause says why nodes were ordered or removed.
func Cause(d ledger.Decision) string {
	switch {
	case d.Change < 0:
		return causeOfRemoval(d)
	case d.Reason == ledger.PendingPods:
		return fmt.Sprintf("for %s, such as %s", Count(d.Pods, "pending pod"), d.Example)
	case d.Reason == ledger.Evacuated:
		return fmt.Sprintf("for %s of an evacuation, such as %s", Count(d.Pods, "pod"), d.Example)
	case d.Reason == ledger.Interrupted:
		return fmt.Sprintf("for %s of an interrupted node, such as %s", Count(d.Pods, "pod"), d.Example)
	case d.Reason == ledger.Cheaper:
		return "to replace dearer nodes, such as " + d.Example
	case d.Reason == ledger.ProvisioningRequest:
		return "for ProvisioningRequest " + d.Example
	case d.Reason.Rolls():
		return fmt.Sprintf("to replace the %s node %s", d.Reason, d.Example)
	case d.Reason == ledger.PodGroup:
		return "for PodGroup " + d.Example
	case d.Reason == ledger.Headroom:
		return strings.TrimSuffix("for headroom: "+d.Example, ": ")
	case d.Reason == ledger.HalfBuilt:
		return "to complete a group that is only ever at zero or at its maximum"
	case d.Reason == ledger.MinimumSize:
		return "to reach the group's minimum size"
	}
	return string(d.Reason)
}

func causeOfRemoval(d ledger.Decision) string {
	text := d.Example
	if d.Change < -1 {
		text += fmt.Sprintf(" and %d more", -d.Change-1)
	}
	if d.Reason == ledger.Cheaper {
		text += ", in favour of cheaper nodes"
	} else {
		text += ", " + string(d.Reason)
	}
	if d.Pods > 0 {
		text += ", with " + Count(d.Pods, "pod") + " to move"
	}
	return text
}

// Surging is a clause about the pods that get an extra pod before their eviction. It is empty if there are none.
func Surging(pods []string) string {
	switch len(pods) {
	case 0:
		return ""
	case 1:
		return ", surging " + pods[0]
	}
	return fmt.Sprintf(", surging %s and %d more", pods[0], len(pods)-1)
}

// Count puts a number before a noun whose plural ends in s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
