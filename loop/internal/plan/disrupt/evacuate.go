package disrupt

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// keepRepinned keeps groups that were re-pinned away in our entries until their
// new holder takes them out, so that their evacuation taint is never lifted in between.
func (p *planner) keepRepinned() {
	for _, g := range p.view.Groups {
		next, ours := p.decision.Evacuations[g.Evacuation]
		if !ours || g.Held {
			continue
		}
		if next == nil {
			next = new(p.view.Drains().Evacuations[g.Evacuation])
			next.Groups = nil
			p.decision.Evacuations[g.Evacuation] = next
			wave := p.view.Drains().Wave(g.Evacuation)
			p.addReplacements(g.Evacuation, next.WaveOf(wave.Nodes, wave.WaitingSince)...)
		}
		next.Groups = append(next.Groups, g.ID)
	}
}

// evacuate is the source of a held shard's waves. It takes the shard's evacuation one step on, if it has one.
func (p *planner) evacuate(name string, groups []*view.Group) (ready []*candidate) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *view.Group) bool { return g.Mode != shard.Evacuate && g.Evacuation == "" })
	if len(groups) == 0 {
		return nil
	}
	before, waitingSince := p.storedEvacuation(name, groups)
	next := &ledger.Evacuation{Started: before.Started, Tainted: before.Tainted, Deferred: before.Deferred}
	for _, g := range groups {
		next.Groups = append(next.Groups, g.ID)
	}
	paused := !slices.ContainsFunc(groups, func(g *view.Group) bool { return g.Mode == shard.Evacuate })
	e := evacuationUpdate{planner: p, view: p.view, before: before, next: next, paused: paused}
	wave := e.chooseWave(groups)
	placed, waiting := p.placeReplacement(wave, waitingSince)
	replacement := ledger.Replacement{Reason: ledger.Evacuated, Nodes: namesOf(wave)}
	for _, c := range placed {
		switch {
		case p.decision.Kept[c.Name].Reason != reason.None:
		case e.atRisk(c):
			waiting = append(waiting, c)
		default:
			ready = append(ready, c)
		}
	}

	// The groups are tainted once there is proof of room elsewhere, or no need for any,
	// and before pods that another shard evacuates could land here.
	evicting := slices.ContainsFunc(p.view.Drains().Entries, func(d ledger.Drain) bool {
		return d.Reason == ledger.Evacuated && d.Busy
	})
	switch {
	case e.paused:
	case e.awaitsBudget && len(wave) == 0 && !evicting:
	case evicting || batch(ready).busy() || len(waiting) == 0 && !e.lacksRoom:
		next.Tainted = true
	case len(waiting) > 0 || next.Tainted:
		replacement.WaitingSince = cmp.Or(waitingSince, p.view.Now)
		e.awaitRoom(&replacement, namesOf(waiting), groups[0].Options.MaxNodeProvisionTime.Value)
	}
	next.Progress = e.progress()
	p.decision.Evacuations[name] = next
	p.addReplacements(name, next.WaveOf(replacement.Nodes, replacement.WaitingSince)...)
	if len(next.Untainted) > 0 || p.untaintedElsewhere(name) {
		// Evicted pods would take the room that a pending pod is waiting for, and have to move again.
		return slices.DeleteFunc(ready, (*candidate).busy)
	}
	return ready
}

func (p *planner) untaintedElsewhere(shard string) bool {
	for name, evacuation := range p.view.Drains().Evacuations {
		if name != shard && len(evacuation.Untainted) > 0 {
			return true
		}
	}
	return false
}

// atRisk says whether a node's pods might not get to the room that they have. Unless
// nodes are on their way that could change that, it is blocked and others go first.
func (e *evacuationUpdate) atRisk(c *candidate) bool {
	blocker := e.planner.risk.mayStrand(c)
	if blocker != nil && !anyUpcoming(e.planner.view.Groups) {
		e.keep(c, Keep{Reason: reason.NoDestination, Blocker: blocker})
		if !slices.Contains(e.next.Deferred, c.Name) {
			e.next.Deferred = append(slices.Clip(e.next.Deferred), c.Name)
		}
	}
	return blocker != nil
}

// storedEvacuation returns the evacuation so far, under whichever shard it was begun, and since when its wave has waited.
// If any of the groups was tainted, all are. A finished evacuation says nothing about new groups.
func (p *planner) storedEvacuation(name string, groups []*view.Group) (e ledger.Evacuation, waitingSince time.Time) {
	joining := slices.ContainsFunc(groups, func(g *view.Group) bool { return g.Evacuation == "" })
	found, tainted := "", false
	for _, g := range groups {
		earlier, begun := p.view.Drains().Evacuations[g.Evacuation]
		if !begun || joining && earlier.Progress.Left == 0 {
			continue
		}
		tainted = tainted || earlier.Tainted
		if found == "" || g.Evacuation == name {
			found = g.Evacuation
		}
	}
	if found == "" {
		return ledger.Evacuation{Started: p.view.Now}, time.Time{}
	}
	e = p.view.Drains().Evacuations[found]
	e.Tainted = tainted
	return e, p.view.Drains().Wave(found).WaitingSince
}

// awaitRoom lifts the evacuation taint when room has failed to come, so that pods can use
// the old nodes again, and lets other nodes have their turn.
func (e *evacuationUpdate) awaitRoom(wave *ledger.Replacement, waiting []string, timeout time.Duration) {
	next := e.next
	if !e.planner.requeueIfAhead(wave.WaitingSince.Add(timeout)) {
		next.Deferred = append(slices.DeleteFunc(slices.Clone(next.Deferred), func(name string) bool {
			return slices.Contains(waiting, name) || e.view.Node(name) == nil
		}), waiting...)
		next.Tainted = false
		wave.Nodes = nil
		wave.WaitingSince = e.view.Now
	}
	noRoomOrdered := e.planner.noRoomOrdered(wave.WaitingSince)
	for _, name := range waiting {
		switch {
		case e.planner.decision.Kept[name].Reason != reason.None:
		case slices.Contains(next.Deferred, name):
			e.block(name, fmt.Sprintf("room for its pods did not come within %s", timeout))
		case noRoomOrdered:
			e.block(name, "no room for its pods is on order, and their events say why")
		}
	}
}
