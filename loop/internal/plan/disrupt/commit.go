package disrupt

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Apply writes a decision into the latest drains. It admits nothing, and says
// so, if another planner has admitted a drain since the view: this plan did not
// simulate that one. Nor does it replace what another holder has made of its shards.
// A drain that has moved on to another phase since the view is not among the cancelled.
func (d Decision) Apply(v *view.View, drains *ledger.Drains) (cancelled []ledger.Drain, admitted bool) {
	for _, drain := range d.Cancel {
		if drains.Cancel(drain, v.Position.Changed) {
			ReviewDrain(drains, drain, v, nil)
			cancelled = append(cancelled, drain)
		}
	}
	seen := v.Drains()
	if (len(d.Admit) > 0 || d.Started != nil) && (drains.Admitted != seen.Admitted || !drains.QuietUntil.Equal(seen.QuietUntil)) {
		return cancelled, false
	}
	for shard := range d.Evacuations {
		if !reflect.DeepEqual(drains.Evacuations[shard], seen.Evacuations[shard]) ||
			!reflect.DeepEqual(drains.Replacements[shard], seen.Replacements[shard]) ||
			!reflect.DeepEqual(drains.Waiting[shard], seen.Waiting[shard]) {
			return cancelled, false
		}
	}
	for _, drain := range d.Admit {
		drains.Admit(drain)
	}
	for _, shard := range slices.Sorted(maps.Keys(d.Waiting)) {
		drains.SetWaiter(shard, d.Waiting[shard])
	}
	d.StoreReplacements(drains)
	if d.Started != nil {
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

func (a Abandoned) backOffNodes(drains *ledger.Drains, now time.Time) {
	for _, node := range a.Nodes {
		if a.Halfway {
			drains.BackOffNodeIfRepeated(node, now)
		} else {
			drains.BackOffNode(node, now)
		}
		for _, heir := range a.Heirs {
			drains.InheritNodeBackoff(heir, node, now)
		}
	}
}

// StoreReplacements writes the held shards' replacements, and what their sources remember.
func (d Decision) StoreReplacements(drains *ledger.Drains) {
	for _, shard := range slices.Sorted(maps.Keys(d.Replacements)) {
		drains.SetReplacements(shard, d.Replacements[shard])
		drains.SetEvacuation(shard, d.Evacuations[shard])
	}
}
