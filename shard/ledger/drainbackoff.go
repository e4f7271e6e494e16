package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// drainBackoff is far longer than the back-off of purchases, since each new try evicts pods.
var drainBackoff = BackoffPolicy{Initial: 15 * time.Minute, Max: 24 * time.Hour, Reset: 72 * time.Hour}

// maxDrainBackoffs bounds each of the maps to about 40 KiB.
const maxDrainBackoffs = 250

// BackOffNode remembers that a node stayed although some of its pods were evicted, or room was bought for them.
func (d *Drains) BackOffNode(node string, now time.Time) {
	backOff(&d.NodeBackoff, node, now, "nodeStayed")
}

// InheritNodeBackoff lets a node's next back-off go on from another's, if that is longer. It starts none.
func (d *Drains) InheritNodeBackoff(heir, from string, now time.Time) {
	inherited, own := d.NodeBackoff[from], d.NodeBackoff[heir]
	if inherited.Length.Duration > own.Length.Duration && !own.Active(now) {
		inherited.Until = now
		setBackoff(&d.NodeBackoff, heir, inherited, now)
	}
}

// BackOffNodeIfRepeated is BackOffNode, but the first failure is only remembered.
func (d *Drains) BackOffNodeIfRepeated(node string, now time.Time) {
	_, repeated := d.NodeBackoff[node]
	d.BackOffNode(node, now)
	if !repeated {
		first := d.NodeBackoff[node]
		first.Until, first.Length.Duration = now, drainBackoff.Initial/2
		d.NodeBackoff[node] = first
	}
}

// BackOffOwner remembers that a controller's replacement pod did not get the room that was planned for it.
func (d *Drains) BackOffOwner(owner types.UID, now time.Time) {
	backOff(&d.OwnerBackoff, owner, now, "podStranded")
}

// SurgeFailed is the Reason of a ReplicaSet's back-off after a surge.
const SurgeFailed = "surgeFailed"

// BackOffSurge remembers that a ReplicaSet's surge did not lead to an eviction.
func (d *Drains) BackOffSurge(owner types.UID, now time.Time) {
	backOff(&d.OwnerBackoff, owner, now, SurgeFailed)
}

// BackOffGroup remembers that a node which a consolidation bought was not as the group's template said.
func (d *Drains) BackOffGroup(group string, now time.Time) {
	backOff(&d.GroupBackoff, group, now, "unlikeTemplate")
}

// ResetOwnerBackoff lets a controller whose pods have moved well start from the shortest back-off again.
func (d *Drains) ResetOwnerBackoff(owner types.UID, now time.Time) {
	if !d.OwnerBackoff[owner].Active(now) {
		delete(d.OwnerBackoff, owner)
	}
}

func backOff[K ~string](entries *map[K]Backoff, key K, now time.Time, reason string) {
	setBackoff(entries, key, (*entries)[key].Fail(drainBackoff, now, reason, ""), now)
}

// setBackoff makes room, if it must, by dropping the entry that ends first.
func setBackoff[K ~string](entries *map[K]Backoff, key K, next Backoff, now time.Time) {
	setEntry(entries, key, &next)
	all := *entries
	maps.DeleteFunc(all, func(_ K, b Backoff) bool { return now.Sub(b.Until) > drainBackoff.Reset })
	if len(all) > maxDrainBackoffs {
		others := slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(other K) bool { return other == key })
		delete(all, slices.MinFunc(others, func(a, b K) int { return cmp.Or(all[a].Until.Compare(all[b].Until), cmp.Compare(a, b)) }))
	}
}
