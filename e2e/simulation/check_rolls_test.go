//go:build e2e

package simulation

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

const rolling = "the rules of rolling"

var (
	onlyDueIsRolled = newCheck(rolling, "only a due node is replaced")
	movesToNewNode  = newCheck(rolling, "a due node's pods are planned onto nodes that are not due")
	badImageStops   = newCheck(atRest, "a group whose new nodes are outdated too is not bought from again")
)

// These count what happens in rolled seeds.
const (
	rollFinished = "roll: a due node was replaced"
	rollStopped  = "roll: was stopped by a bad node"
	rollAvoids   = "roll: tainted other due nodes"
	rollMoved    = "roll: a replacement pod was bound"
	// rollMovedToDue is the one that need not happen.
	rollMovedToDue = "roll: a replacement pod was bound to a due node"
)

// templateDelay is ample for a group's holder to store a new template.
const templateDelay = 30 * time.Second

// checkRollStart judges the replacement of a due node as it is stored.
func (w *world) checkRollStart(by *process, r *replacement) {
	m := r.machines[0]
	g := m.group
	if w.calmSince(g.imageChangedAt) || g.imageChangedAt.IsZero() {
		w.require(onlyDueIsRolled, m.dueAt.After(by.horizon().Add(-templateDelay)), "%s is to be replaced, and is not due", m.name)
	}
	if !g.replacesOutdated || g.launched == g.image {
		return
	}
	// Whatever the budgets allow, one bad node is all that it may take, if nothing else has gone wrong or changed.
	known := latest(g.imageChangedAt, w.switchedAt).Add(templateDelay)
	repeats := slices.ContainsFunc(w.replacements, func(earlier *replacement) bool {
		return earlier != r && earlier.Reason.Rolls() && earlier.machines[0].group == g && earlier.Started.After(known) && w.calmSince(earlier.Started) &&
			slices.ContainsFunc(g.machines, func(bad *machine) bool { return earlier.mayHaveBought(bad) && !bad.registeredAt.IsZero() })
	})
	w.require(badImageStops, !repeats, "%s is to be replaced, although the last new node of %s was outdated too", m.name, g.id)
}

// checkRollAdmission judges the destinations of a due node's drain. At a limit its replacement may say that it uses due nodes.
func (w *world) checkRollAdmission(by *process, drain ledger.Drain) {
	if r := w.machine(drain.Node).replacement; r != nil && r.UsesDueNodes {
		return
	}
	for _, move := range drain.Moves {
		to := w.machine(move.To)
		// A new template reaches the replicas through its group's holder, and the other reasons through their own watches.
		changed := to.group.imageChangedAt
		known := to.notDueAt.Before(by.horizon()) && (changed.IsZero() || time.Since(changed) > templateDelay && w.calmSince(changed))
		w.require(movesToNewNode, !to.due() || !known, "the drain of %s counts on %s, which is due too", drain.Node, to.name)
	}
}

// countRollMove follows the binding of a replacement pod. Where it lands is measured and not promised, since taints yield to pending pods.
func (w *world) countRollMove(p *pod, e *eviction) {
	if r := e.from.replacement; r != nil && r.Reason.Rolls() && !p.workload.toleratesAll {
		w.tally[rollMoved]++
		if p.machine.due() && p.machine.notDueAt.Before(r.Started) {
			w.tell("CHECKER", "%s has moved to %s, which is due too", p.name, p.machine.name)
			w.tally[rollMovedToDue]++
		}
	}
}

// rollsWritten tells of each change in what holds up a roll.
func (w *world) rollsWritten(by *process, before *ledger.Drains) {
	for _, g := range w.groups {
		if old, roll := before.Rolls[g.id], w.state.Drains.Rolls[g.id]; old != roll {
			w.tell(by.name, "rolls %s: %d blocked (%s), delay %q, stop %q", g.id, roll.Blocked, roll.Blocker, roll.Delay, roll.Stop.Message)
			w.countIf(rollStopped, roll.Stopped() && !old.Stopped())
		}
	}
}

// rollUnrest requires that each due node is gone, or that the stored state says why not.
func (w *world) rollUnrest(g *group) string {
	due := count(g.machines, func(m *machine) bool { return m.registered && !m.deleted && m.due() })
	if roll := w.state.Drains.Rolls[g.id]; g != w.evacuated && due > roll.Blocked && !roll.Stopped() && roll.Delay == "" {
		return g.id + " has a due node that is neither replaced nor said to be blocked"
	}
	return ""
}
