package disrupt

import (
	"maps"
	"reflect"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Apply writes a decision into the latest drains. It admits nothing, and says so, if what another planner has admitted
// since the view makes it outdated. Nor does it replace what another holder has made of its shards.
// A drain that has moved on to another phase since the view is not among the cancelled.
func (d Decision) Apply(v *view.View, drains *ledger.Drains) (cancelled []ledger.Drain, admitted bool) {
	for _, drain := range d.Cancel {
		if drains.Cancel(drain, v.Position.Changed) {
			ReviewDrain(drains, drain, v, nil)
			cancelled = append(cancelled, drain)
		}
	}
	seen := v.Drains()
	replacesMore := len(d.newlyReplaced(v, seen)) > 0
	if (len(d.Admit) > 0 || replacesMore) && d.outdated(v, drains) {
		return cancelled, false
	}
	for shard := range d.Evacuations {
		if !reflect.DeepEqual(drains.Evacuations[shard], seen.Evacuations[shard]) ||
			!reflect.DeepEqual(drains.Replacements[shard], seen.Replacements[shard]) ||
			!reflect.DeepEqual(drains.Waiting[shard], seen.Waiting[shard]) {
			return cancelled, false
		}
	}
	for group := range d.Rolls {
		if !reflect.DeepEqual(drains.Rolls[group], seen.Rolls[group]) {
			return cancelled, false
		}
	}
	for _, group := range slices.Sorted(maps.Keys(d.Rolls)) {
		drains.SetRoll(group, d.Rolls[group])
	}
	before := drains.Admitted
	for _, drain := range d.Admit {
		drains.Admit(drain)
	}
	for _, shard := range slices.Sorted(maps.Keys(d.Waiting)) {
		drains.SetWaiter(shard, d.Waiting[shard])
	}
	d.StoreReplacements(drains)
	if replacesMore {
		drains.Admitted++
		for shard, proposals := range drains.Proposals {
			drains.SetProposals(shard, proposals)
		}
	}
	drains.CountInComponent(before, d.Basis.Component)
	for _, a := range d.Abandoned {
		if a.InVain {
			a.backOffNodes(drains, v.Now)
		}
		for _, group := range a.UnlikeTemplate {
			drains.BackOffGroup(group, v.Now)
		}
	}
	return cancelled, true
}

// disruptions returns the nodes that the decision starts to drain or to replace.
func (d Decision) disruptions(v *view.View, stored *ledger.Drains) []budget.Disruption {
	all := d.newlyReplaced(v, stored)
	for _, drain := range d.Admit {
		all = append(all, budget.Of(drain))
	}
	return all
}

// newlyReplaced returns the nodes that the decision puts into a replacement, or gives another reason.
func (d Decision) newlyReplaced(v *view.View, stored *ledger.Drains) (added []budget.Disruption) {
	reasons := map[string]ledger.Reason{}
	for _, r := range slices.Concat(slices.Collect(maps.Values(stored.Replacements))...) {
		for _, node := range r.Nodes {
			reasons[node] = r.Reason
		}
	}
	for _, shard := range slices.Sorted(maps.Keys(d.Replacements)) {
		for _, r := range d.Replacements[shard] {
			for _, node := range r.Nodes {
				if reasons[node] != r.Reason {
					added = append(added, budget.OfReplaced(v, node, r.Reason))
				}
			}
		}
	}
	return added
}

// StoreReplacements writes the held shards' replacements, and what their sources remember.
func (d Decision) StoreReplacements(drains *ledger.Drains) {
	for _, shard := range slices.Sorted(maps.Keys(d.Replacements)) {
		drains.SetReplacements(shard, d.Replacements[shard])
		drains.SetEvacuation(shard, d.Evacuations[shard])
	}
}
