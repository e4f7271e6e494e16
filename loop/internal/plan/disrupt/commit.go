package disrupt

import (
	"maps"
	"reflect"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Apply writes a decision into the latest drains. It admits nothing, and says
// so, if another planner has admitted a drain or added to a replacement since the view: this plan
// neither simulated that nor counted it against the budgets. Nor does it replace what another holder has made of its shards.
// A drain that has moved on to another phase since the view is not among the cancelled.
func (d Decision) Apply(v *view.View, drains *ledger.Drains) (cancelled []ledger.Drain, admitted bool) {
	for _, drain := range d.Cancel {
		if drains.Cancel(drain, v.Position.Changed) {
			ReviewDrain(drains, drain, v, nil)
			cancelled = append(cancelled, drain)
		}
	}
	seen := v.Drains()
	replacesMore := d.replacesMore(seen)
	if (len(d.Admit) > 0 || replacesMore) && (drains.Admitted != seen.Admitted || !drains.QuietUntil.Equal(seen.QuietUntil)) {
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

// replacesMore says whether the decision puts a node into a replacement, or gives it another reason.
func (d Decision) replacesMore(stored *ledger.Drains) bool {
	reasons := map[string]ledger.Reason{}
	for _, r := range slices.Concat(slices.Collect(maps.Values(stored.Replacements))...) {
		for _, node := range r.Nodes {
			reasons[node] = r.Reason
		}
	}
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(d.Replacements))...), func(r ledger.Replacement) bool {
		return slices.ContainsFunc(r.Nodes, func(node string) bool { return reasons[node] != r.Reason })
	})
}

// StoreReplacements writes the held shards' replacements, and what their sources remember.
func (d Decision) StoreReplacements(drains *ledger.Drains) {
	for _, shard := range slices.Sorted(maps.Keys(d.Replacements)) {
		drains.SetReplacements(shard, d.Replacements[shard])
		drains.SetEvacuation(shard, d.Evacuations[shard])
	}
}
