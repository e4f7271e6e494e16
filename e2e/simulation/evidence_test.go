//go:build e2e

package simulation

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// A replica decides on what it has seen, so a check asks what has been true
// since that replica's horizon. These types remember when each thing last was.

type machineEvidence struct {
	deletedByUs bool
	// unknown is true of a machine added by hand until a record has it.
	byHand, unknown bool
	// usableAt is when it last had a Node, and doubtfulAt when a plan last had a reason not to count on it.
	usableAt, doubtfulAt time.Time
	// launchedAt is zero for a machine that was there from the start.
	launchedAt, registeredAt time.Time
	// replacement is the latest that it was in, or nil.
	replacement *replacement
	// used says whether a pod was ever bound to it.
	used bool
	// evictedAt is its latest eviction. The other two span its latest drain that evicted pods and failed.
	evictedAt, failedDrainBegan, failedDrainEnded time.Time
}

type podEvidence struct {
	// evictedByUs is false of a pod that somebody else has ended.
	evictedByUs bool
	// intrudedAt is set for a pod that was bound in spite of a taint.
	boundAt, intrudedAt time.Time
	// replaces is the eviction that it was made for, or nil.
	replaces *eviction
	// vouched is true of a pod that was bound well before a drain was retired. Whoever plans without that entry must know it.
	vouched bool
	// movable says whether its replacement would have a node, and movableAt when that was last so.
	movable   bool
	movableAt time.Time
	// keptOffSince is zero unless it is pending only because of our taints.
	keptOffSince time.Time
}

type worldEvidence struct {
	// faultsUntil is when the faults so far end, and troubledAt when one last had an effect.
	faultsUntil, troubledAt time.Time
	// actedAt is the latest purchase or eviction.
	demandChangedAt, actedAt time.Time
	// placementsStale says that pods, Nodes or drains have changed since the last survey.
	placementsStale bool
}

// calmSince says whether demand has been constant, and nothing has gone wrong, since a moment.
func (w *world) calmSince(moment time.Time) bool {
	return w.demandChangedAt.Before(moment) && w.troubledAt.Before(moment)
}

type groupEvidence struct {
	// shards has every shard that it was ever put in.
	shards             map[string]bool
	ordered, delivered int
	// wanted is the stored size with the orders.
	wanted int

	resizedByHandAt, evacuatedAt, mayNotGrowAt time.Time
	// givenBackUpTo is the highest counter up to which a failed gang has cancelled the group's orders.
	givenBackUpTo int64
	// dropped is how many orders were last dropped before they had started, and droppedAt is when.
	dropped   int
	droppedAt time.Time
	// racedUntil is when a call that crossed a person's resize has landed. Without a
	// precondition, that resize can pass for the call's effect, or add to it.
	racedUntil time.Time
	// undecidedUntil is how long a call that failed part-way counts as in flight, since its caller cannot know that it is over.
	undecidedUntil time.Time
	// unseenSizeUntil is how long a reading may show a size that a person replaced before any
	// record had it. Nothing tells that reading from another resize.
	unseenSizeUntil time.Time
	// closedAt is when it was last no place for an order, and resizedAt when wanted changed.
	closedAt, resizedAt time.Time
	// excusedAt is when it last had no order waiting, or a reason of its own to let one wait.
	excusedAt time.Time
}

type poolEvidence struct {
	demands []demand
	// excusedAt is when it last lacked no node, or had no sound group to buy from.
	excusedAt time.Time
}

// demand is a pool's pods up to some time: how many a planner must have counted, and may have.
type demand struct {
	until       time.Time
	least, most int
}

// demandSince returns the extremes.
func (p *pool) demandSince(horizon time.Time) (least, most int) {
	least = p.workloads[0].replicas
	for _, d := range p.demands {
		if !d.until.Before(horizon) {
			least, most = min(least, d.least), max(most, d.most)
		}
	}
	return least, most
}

// survey follows every step.
func (w *world) survey() {
	for _, p := range w.processes {
		if len(p.brokenWatches) > 0 {
			p.disturb(0)
		}
		stamp(&w.troubledAt, !p.dead && p.disturbed())
	}
	stamp(&w.troubledAt, ahead(w.faultsUntil) || w.state.Drains == nil || ahead(w.state.Drains.QuietUntil) || w.state.Orders == nil || ahead(w.state.Orders.QuietUntil))
	for _, g := range w.groups {
		w.surveyGroup(g)
		for _, m := range g.machines {
			w.surveyMachine(m)
			w.surveyNotices(m)
		}
		w.checkOrderIsStarted(g)
	}
	for _, p := range w.pools {
		w.surveyPods(p)
		if p.uniform() {
			w.surveyPool(p)
			w.checkShortageIsMet(p)
		}
	}
	if w.podGroups {
		w.checkNoPartIsLeft(w.pools[0])
		w.checkGangsStayWhole(w.pools[0])
	}
	if w.rolled {
		w.surveyRolls()
	}
	if w.priced || w.rolled {
		w.surveyBill()
	}
	w.placementsStale = false
}

func (w *world) surveyPods(p *pool) {
	if w.placementsStale {
		w.surveyPlacements(p)
	}
	for _, pod := range p.pods {
		stamp(&pod.movableAt, pod.movable)
		if pod.machine == nil {
			w.checkPending(pod)
		}
	}
}

func (w *world) surveyPlacements(p *pool) {
	l := p.layout()
	for _, pod := range those(p.pods, func(pod *pod) bool { return pod.workload.kind != daemonSet && !pod.ending }) {
		stamp(&pod.movableAt, pod.movable) // It was so until this step.
		switch {
		case pod.machine != nil:
			pod.movable = w.movable(l, pod)
		case len(keptOff(l, pod)) == 0:
			pod.keptOffSince = time.Time{}
		case pod.keptOffSince.IsZero():
			pod.keptOffSince = time.Now()
		}
	}
}

func stamp(moment *time.Time, holds bool) {
	if holds {
		*moment = time.Now()
	}
}

func (w *world) surveyPool(p *pool) {
	// Only a drain's entry tells of a replacement that is yet to be made.
	a := p.workloads[0]
	untold := count(a.unreplaced, func(e *eviction) bool { return drainOf(w.state.Drains, e.from) == nil })
	now := demand{time.Now(), a.replicas - untold, len(p.pods)}
	if last := len(p.demands) - 1; last >= 0 {
		if p.demands[last].until = now.until; p.demands[last] == now {
			return
		}
	}
	p.demands = append(p.demands, now)
}

func (w *world) surveyMachine(m *machine) {
	record := w.record(m.group)
	m.unknown = (m.unknown || m.byHand && ahead(m.group.unseenSizeUntil)) && !record.Lists(m.name)
	stamp(&m.usableAt, m.registered)
	stamp(&w.troubledAt, m.registered && m.deleted && !m.deletedByUs || m.flaw != "" && !m.deleted)
	stamp(&m.doubtfulAt, m.deleted || m.closed || m.unknown || m.flaw != "" || drainOf(w.state.Drains, m) != nil ||
		record.Removes(m.name) || record.Upcoming[m.name].GivenUp || record.Unfulfilled.GivenUp)
}

func (w *world) surveyGroup(g *group) {
	assigned, record := w.assigned(g), w.record(g)
	g.shards[assigned.Shard], g.shards[g.configuredPin] = true, true
	// A replica may put a new configuration together with an old assignment.
	modes := []shard.Mode{assigned.Mode}
	for _, name := range namedShards {
		if g.shards[name] || assigned.Pin == name {
			modes = append(modes, w.shardModes[name])
		}
	}
	stamp(&g.evacuatedAt, slices.Contains(modes, shard.Evacuate))
	mayNotGrow := slices.ContainsFunc(modes, func(m shard.Mode) bool { return m != "" && !m.Grows() })
	stamp(&g.mayNotGrowAt, mayNotGrow)
	slow := record.Operation != nil && time.Since(record.Operation.Started) > 9*time.Second
	stamp(&g.closedAt, mayNotGrow || w.state.Records[g.id] == nil || w.holder(g) == nil || slow ||
		record.ReadError != "" || ahead(record.QuietUntil) || ahead(record.Backoff.Until) || len(record.ShapeBackoffs) > 0)
	stamp(&g.resizedAt, g.wanted != w.wanted(g))
	switched := slices.ContainsFunc(modes, func(m shard.Mode) bool {
		return m != "" && m != shard.Both && (g != w.evacuated || m != shard.Evacuate)
	})
	stamp(&w.troubledAt, switched || !w.wellHeld(g) || ahead(record.QuietUntil))
	g.wanted = w.wanted(g)
}

// record is empty while none is stored.
func (w *world) record(g *group) *ledger.Record {
	if record := w.state.Records[g.id]; record != nil {
		return record
	}
	return &ledger.Record{}
}

func (w *world) wanted(g *group) int { return w.record(g).Target + w.state.Unstarted(g.id) }

func (w *world) assigned(g *group) shard.Group {
	if a := w.state.Assignment; a != nil {
		for _, assigned := range a.Groups {
			if assigned.ID == g.id {
				return assigned
			}
		}
	}
	return shard.Group{}
}

const shardLease, memberLease = "shardscaler-shard-", "shardscaler-member-"

// holder returns the member whose Lease on the group's shard nobody can think expired, or nil.
func (w *world) holder(g *group) *process {
	held := w.leases[shardLease+w.assigned(g).Shard]
	if held.holder == nil {
		return nil
	}
	member, limit := w.leases[memberLease+held.holder.name], w.options.Election.RenewDeadline
	if member.holder != held.holder || time.Since(member.renewedAt) > limit || time.Since(held.renewedAt) > limit {
		return nil
	}
	return held.holder
}

// wellHeld says whether no fault has touched the group's holder.
func (w *world) wellHeld(g *group) bool {
	p := w.holder(g)
	return p != nil && !p.dead && !p.stopping && !p.disturbed()
}

func drainOf(drains *ledger.Drains, m *machine) *ledger.Drain {
	if drains != nil {
		for i := range drains.Entries {
			if drains.Entries[i].Node == m.name {
				return &drains.Entries[i]
			}
		}
	}
	return nil
}
