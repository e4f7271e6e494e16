//go:build e2e

package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// replacement is a stored one that is to lower the bill or is for a due node, as it was when it started.
type replacement struct {
	ledger.Replacement
	machines []*machine
	// endedAt is zero while it is stored.
	endedAt          time.Time
	ordered, tainted bool
	// finished says that it has ended with all its nodes gone or going.
	finished bool
}

// consolidations returns the stored replacements that are not mandatory.
func consolidations(drains *ledger.Drains) (all []ledger.Replacement) {
	if drains != nil {
		for _, shard := range slices.Sorted(maps.Keys(drains.Replacements)) {
			all = append(all, those(drains.Replacements[shard], func(r ledger.Replacement) bool { return !r.Reason.Mandatory() })...)
		}
	}
	return all
}

// continuedBy is true of the same replacement later on, when it may have lost nodes.
func (r *replacement) continuedBy(stored ledger.Replacement) bool {
	same := func(a, b ledger.Purchase) bool { return a.Group == b.Group && a.OrderedBefore == b.OrderedBefore }
	return r.endedAt.IsZero() && slices.EqualFunc(r.Buy, stored.Buy, same) &&
		!slices.ContainsFunc(stored.Nodes, func(node string) bool { return !slices.Contains(r.Nodes, node) })
}

func (r *replacement) mayHaveBought(m *machine) bool {
	meanwhile := m.launchedAt.After(r.WaitingSince) && (r.endedAt.IsZero() || m.launchedAt.Before(r.endedAt.Add(startWithin)))
	return r.ordered && meanwhile && slices.ContainsFunc(r.Buy, func(p ledger.Purchase) bool { return p.Group == m.group.id })
}

func (w *world) boughtForReplacement(m *machine) bool {
	return slices.ContainsFunc(w.replacements, func(r *replacement) bool { return r.mayHaveBought(m) })
}

// replacementsWritten follows each change of the drains. The writer is nil if they were deleted.
func (w *world) replacementsWritten(by *process) {
	stored, listed := consolidations(w.state.Drains), map[string]bool{}
	for _, r := range stored {
		for _, node := range r.Nodes {
			w.require(replacedOnce, !listed[node], "%s is in two replacements", node)
			listed[node] = true
		}
	}
	for _, r := range those(w.replacements, func(r *replacement) bool { return r.endedAt.IsZero() }) {
		i := slices.IndexFunc(stored, r.continuedBy)
		if i < 0 {
			w.endReplacement(r)
			continue
		}
		if stored[i].Tainted && !r.tainted {
			r.tainted = true
			w.countIf(rollAvoids, len(stored[i].Avoided) > 0)
			w.tell(by.name, "finds the room for %v ready", stored[i].Nodes)
			w.disturbReplacement(by)
		}
		stored = slices.Delete(stored, i, i+1)
	}
	for _, started := range stored {
		w.startReplacement(by, started)
	}
}

func (w *world) startReplacement(by *process, stored ledger.Replacement) {
	w.tell(by.name, "starts %s", describeConsolidation(stored.Nodes, stored.Buy))
	r, shards := &replacement{Replacement: stored}, map[string]bool{}
	for _, node := range r.Nodes {
		m := w.machine(node)
		w.require(replacedOnce, !w.leaves(m), "%s is to be replaced, and is being removed already", m.name)
		r.machines, m.replacement = append(r.machines, m), r
		shards[w.assigned(m.group).Shard] = true
	}
	for _, purchase := range r.Buy {
		shards[w.assigned(w.group(purchase.Group)).Shard] = true
	}
	w.replacements, w.actedAt = append(w.replacements, r), time.Now()
	if r.Reason.Rolls() {
		w.checkRollStart(by, r)
		w.disturbReplacement(by)
		return
	}
	w.tally[replacementStarted]++
	w.countIf(replacementBuys, len(r.Buy) > 0)
	w.countIf(replacementSpansShards, len(shards) > 1)
	w.checkSaving(by, r)
	// A planner avoids a group that has failed already, so chance alone would seldom fail this purchase.
	if len(r.Buy) > 0 && ahead(w.disturbStepsUntil) && w.chance(50) {
		w.runOut(w.group(r.Buy[0].Group))
	}
	w.disturbReplacement(by)
}

func (w *world) endReplacement(r *replacement) {
	r.endedAt = time.Now()
	r.finished = !slices.ContainsFunc(r.machines, func(m *machine) bool { return !m.deleted && !w.leaves(m) })
	w.tell("CHECKER", "the replacement of %v has ended, finished %t", r.Nodes, r.finished)
	if r.Reason.Rolls() {
		w.countIf(rollFinished, r.finished)
		return
	}
	w.countIf(replacementFinished, r.finished)
	w.countIf(replacementAbandoned, !r.finished)
	w.countIf(metStockOut, slices.ContainsFunc(r.Buy, func(p ledger.Purchase) bool {
		return r.ordered && !r.tainted && w.group(p.Group).shortageUntil.After(r.WaitingSince)
	}))
}

// checkOrderHasSource requires that an order is a replacement's whole purchase, for the first time, unless pods lack room.
func (w *world) checkOrderHasSource(by *process, ordered map[*group]int) {
	for _, r := range w.replacements {
		same := len(r.Buy) == len(ordered) &&
			!slices.ContainsFunc(r.Buy, func(p ledger.Purchase) bool { return ordered[w.group(p.Group)] != p.Count })
		if same && !r.ordered && (r.endedAt.IsZero() || r.endedAt.After(by.horizon())) {
			r.ordered = true
			w.disturbReplacement(by)
			return
		}
	}
	w.require(purchaseOrderedOnce, w.lackedRoomAt.After(by.horizon()), "no pod lacks room, and no replacement awaits this order")
}

// ordersLost lets the replacements order again, since the orders that nobody had started are lost too.
func (w *world) ordersLost() {
	for _, r := range w.replacements {
		r.ordered = false
	}
}

// checkRoomIsReady judges an eviction by the replacement that the node was last in, if its drain is for that.
func (w *world) checkRoomIsReady(m *machine) {
	if drain := drainOf(w.state.Drains, m); drain == nil || drain.Reason != ledger.Cheaper {
		return
	}
	r := m.replacement
	w.require(roomComesFirst, r != nil, "%s is drained for cheaper nodes, and was in no replacement", m.name)
	if r == nil {
		return
	}
	for _, purchase := range r.Buy {
		came := count(w.group(purchase.Group).machines, func(m *machine) bool { return m.registeredAt.After(r.WaitingSince.Add(-slack)) })
		w.require(roomComesFirst, came >= purchase.Count, "%s is drained, and %d of its %d new nodes in %s have come", m.name, came, purchase.Count, purchase.Group)
	}
}

// countMove counts a second move if demand and prices have been constant since the first, and nothing has gone wrong.
func (w *world) countMove(p *pod) {
	w.tally[podMoved]++
	if e := p.replaces; e != nil && w.calmSince(e.at) && w.billChangedAt().Before(e.at) {
		w.tell("CHECKER", "%s moves a second time", p.name)
		w.tally[podMovedAgain]++
	}
}

func (w *world) countIfReplacing(what string) {
	w.countIf(what, len(consolidations(w.state.Drains)) > 0)
}
