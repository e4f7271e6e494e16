//go:build e2e

package simulation

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// pendingPatience is ample for a deleted machine's Node to go, for a purchase, or for a taint to be lifted.
const pendingPatience = time.Minute

// eviction is what a replacement pod is judged by.
type eviction struct {
	from *machine
	at   time.Time
	// madeUp says that a sibling, which was pending already, has taken the replacement's place.
	madeUp bool
}

// checkEviction requires that the pod had somewhere to go at some moment since the replica's horizon.
func (w *world) checkEviction(by *process, p *pod) {
	if !p.workload.pool.hasVeto() {
		w.require(evictedPodFits, !p.movableAt.Before(by.horizon()), "%s was evicted from %s, and fits no node that stays", p.name, p.machine.name)
	}
}

// movable says whether a pod's replacement has a node, either at once or when the Nodes that are
// leaving are gone, its own among them. It can wait for that only if its budget lets its siblings there go too.
func (w *world) movable(l layout, p *pod) bool {
	a := p.workload
	l = l.withoutPods(func(other *pod) bool { return other.ending || other == p })
	siblings := count(l.pods, func(other *pod) bool { return other.workload == a && other.machine == p.machine })
	canWait := a.maxUnavailable == 0 || siblings < a.maxUnavailable || !p.ready
	if w.hasDestination(l, p) {
		return true
	}
	for _, m := range those(l.machines, func(m *machine) bool { return m == p.machine || w.leaves(m) }) {
		l = l.withoutMachine(m)
	}
	return canWait && w.hasDestination(l, p)
}

func (w *world) leaves(m *machine) bool { return m.deletedByUs || drainOf(w.state.Drains, m) != nil }

func (w *world) hasDestination(l layout, p *pod) bool {
	a := p.workload
	stays := func(m *machine) bool { return m != p.machine && !w.leaves(m) }
	if slices.ContainsFunc(l.feasible(a), stays) {
		return true
	}
	leaderMoves := a.rule == following && count(l.pods, func(other *pod) bool { return other.workload == a.leader }) < a.leader.replicas
	return leaderMoves && slices.ContainsFunc(those(l.feasible(a.leader), stays), func(m *machine) bool {
		return slices.ContainsFunc(l.withPod(a.leader, m).feasible(a), stays)
	})
}

// foreseeable says whether all that has happened to a replacement followed from what its evictor could see.
func (w *world) foreseeable(p *pod, e *eviction) bool {
	return e != nil && !p.workload.pool.hasVeto() && w.calmSince(e.at.Add(-slack))
}

// takeOverEviction returns an eviction whose own replacement is not bound yet, or nil, and counts it as made up for.
func (a *workload) takeOverEviction() *eviction {
	open := slices.Clone(a.unreplaced)
	for _, p := range those(a.pods(), func(p *pod) bool { return p.machine == nil && p.replaces != nil }) {
		open = append(open, p.replaces)
	}
	for _, e := range open {
		if !e.madeUp {
			e.madeUp = true
			return e
		}
	}
	return nil
}

// checkBinding judges where the scheduler has put a pod.
func (w *world) checkBinding(p *pod) {
	m := p.machine
	if !p.workload.toleratesAll {
		w.require(noPodOnDeleted, !m.deletedByUs, "%s went to node %s, which is deleted and has no taint", p.name, m.name)
	}
	e := p.replaces
	if e == nil || e.madeUp {
		e = p.workload.takeOverEviction()
	}
	if !w.foreseeable(p, e) {
		return
	}
	w.countRollMove(p, e)
	w.require(replacementRuns, m != e.from || p.workload.toleratesAll, "%s had to go back to %s", p.name, m.name)
	// An evacuation buys for its next nodes all the time.
	bought := p.unschedulable && m.launchedAt.After(e.at) && w.evacuated == nil && !w.cameByChance(p)
	w.require(replacementRuns, !bought, "%s had to wait for %s, which was bought after the eviction from %s", p.name, m.name, e.from.name)
}

// cameByChance says that a pod's node was bought for a replacement, and that the pod was only waiting for a deleted machine's Node to go.
func (w *world) cameByChance(p *pod) bool {
	m := p.machine
	l := p.workload.pool.layout().withoutMachine(m)
	for _, deleted := range those(l.machines, func(other *machine) bool { return other.deletedByUs }) {
		l = l.withoutMachine(deleted)
	}
	return w.boughtForReplacement(m) && len(l.feasible(p.workload)) > 0
}

// checkPending judges how long a pod has waited.
func (w *world) checkPending(p *pod) {
	if w.foreseeable(p, p.replaces) && !p.replaces.madeUp {
		w.require(replacementRuns, time.Since(p.replaces.at) < pendingPatience, "%s is pending %s after the eviction from %s", p.name, pendingPatience, p.replaces.from.name)
	}
	if !p.keptOffSince.IsZero() && !p.workload.pool.hasVeto() {
		waited := time.Since(latest(p.keptOffSince, w.troubledAt))
		w.require(taintStrandsNoPod, waited < pendingPatience, "only our taints have kept %s pending for %s", p.name, pendingPatience)
	}
}

// keptOff returns the machines that a pending pod fits, if our taints keep it off them all.
func keptOff(l layout, p *pod) []*machine {
	if p.workload.podGroup != nil || len(l.feasible(p.workload)) > 0 { // One node is of no use to a gang.
		return nil
	}
	return those(l.fitting(p.workload), func(m *machine) bool { return !m.deleted && !m.noticed() })
}

// checkLastHome judges the last moment at which a drain could have been called off.
func (w *world) checkLastHome(by *process, drain ledger.Drain) {
	m := w.machine(drain.Node)
	pool, known := m.group.pool, by.horizon()
	if !by.disturbed() {
		known = latest(known, drain.Started.Add(-watchDelay))
	}
	for _, p := range those(pool.pending(), func(p *pod) bool { return !p.keptOffSince.IsZero() && !pool.hasVeto() }) {
		// A replacement may be waiting for this very Node to go.
		elsewhere := len(pool.layout().withoutMachine(m).fitting(p.workload)) > 0
		// A group that may grow can make the same machine again.
		replaceable := m.group.mayNotGrowAt.Before(known) || slices.ContainsFunc(pool.groups, func(g *group) bool {
			return g.mayNotGrowAt.Before(known) && g.target() < g.max && (g.wouldFit(p, g.actual) || g.wouldFit(p, g.advertised))
		})
		w.require(lastHomeStays, elsewhere || replaceable || p.keptOffSince.After(known) || w.troubledAt.After(known),
			"%s is to be deleted, and %s is pending and fits nowhere else", m.name, p.name)
	}
}

// wouldFit says whether a pod could run on a new node of the group, if that had the given hardware.
func (g *group) wouldFit(p *pod, h hardware) bool {
	m := &machine{group: g, hardware: h}
	return g.pool.layout().withMachine(m).fits(p.workload, m)
}
