package disrupt

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Explanation is a Decision with its reasons.
type Explanation struct {
	Decision
	// Verdicts has each node of the held groups that can go, and the one asked about unless it is being removed.
	Verdicts map[string]NodeVerdict
}

// NodeVerdict is what stands between a node and its removal. With neither Keeps nor Waits, it goes now.
type NodeVerdict struct {
	Keeps []Keep
	// Waits counts from now for a node that is kept.
	Waits []Wait
	// Reason is what it would go for, and Moves how many pods would then need room.
	Reason ledger.Reason
	Moves  int
	// Threshold and Utilization are zero in an evacuation.
	Threshold, Utilization float64
}

// Explain is Plan that tells why. For the node asked about, if any, it finds every Keep and not just the first.
func Explain(v *view.View, targets []headroom.Target, o Options, about string) Explanation {
	p := newPlanner(v, o)
	inEvacuation, unneeded := p.findRemovable(targets)
	removable := slices.Concat(inEvacuation, unneeded)
	var waiting []*candidate
	verdicts := map[string]NodeVerdict{}
	lastDelete := p.lastDelete()
	for i := range v.Nodes {
		node := &v.Nodes[i]
		if node.Group == nil || !node.Group.Held || node.State == view.Removing {
			continue
		}
		if first, kept := p.decision.Kept[node.Name]; kept && node.Name == about {
			c := p.newCandidate(i)
			keeps := p.everyKeep(c, first)
			c.since = v.Now
			verdicts[about] = c.verdict(keeps, p.waits(c, lastDelete))
		} else if !kept && evacuated(node) && !slices.ContainsFunc(inEvacuation, func(c *candidate) bool { return c.index == i }) {
			c, _ := p.evaluate(i)
			c.notAdmitted = p.evacuationDelay(c)
			waiting = append(waiting, c)
		}
	}
	p.admit(inEvacuation, unneeded)
	for _, c := range slices.Concat(removable, waiting) {
		waits := p.waits(c, lastDelete)
		if admitted := slices.ContainsFunc(p.decision.Admit, func(d ledger.Drain) bool { return d.Node == c.Name }); !admitted {
			waits = append(waits, p.waitsToBeAdmitted(c, len(waits) == 0)...)
		}
		if c.Group.Held {
			verdicts[c.Name] = c.verdict(nil, waits)
		}
	}
	return Explanation{p.decision, verdicts}
}

func (c *candidate) verdict(keeps []Keep, waits []Wait) NodeVerdict {
	return NodeVerdict{
		Keeps: keeps, Waits: waits, Reason: reasonFor(c), Moves: len(c.Moved),
		Threshold: c.threshold, Utilization: c.utilization,
	}
}

// everyKeep adds to the one that the plan found those that it would find once that was gone.
func (p *planner) everyKeep(c *candidate, first Keep) (all []Keep) {
	add := func(keep Keep) bool {
		if !slices.ContainsFunc(all, keep.sameAs) {
			all = append(all, keep)
		}
		return true
	}
	add(first)
	p.checkCandidate(c, add)
	for _, blocker := range p.rules.Blockers(c.Evicted()) {
		add(Keep{Reason: reason.PodBlocks, Blocker: blocker})
	}
	if c.Group.Mode == shard.Evacuate { // It buys the room that it lacks.
		return all
	}
	defer p.world.Rollback(p.world.Checkpoint())
	p.world.DeleteNode(c.index)
	for pods := slices.Clone(c.Moved); ; {
		_, unplaced := movePods(p.world, c.index, pods, p.world.FirstFit)
		if unplaced == nil {
			return all
		}
		add(noDestination(p.world, unplaced))
		i := slices.Index(pods, unplaced)
		pods = slices.Delete(pods, i, i+1)
	}
}

// evacuationDelay says what an evacuated node waits for, if it is neither kept nor ready to go.
func (p *planner) evacuationDelay(c *candidate) reason.Reason {
	switch e := p.decision.Evacuations[c.Group.Shard]; {
	case c.busy() && p.options.MaxDrains == 0:
		return reason.NoSlot
	case e != nil && slices.Contains(e.Wave, c.Name):
		return reason.RoomToCome
	}
	return reason.LaterWave
}

func (p *planner) waitsToBeAdmitted(c *candidate, eligible bool) []Wait {
	switch quiet := p.view.Drains().QuietUntil; {
	case p.view.Halted != "":
		return []Wait{{Reason: reason.Halted}}
	case p.view.Shared.Drains == nil || quiet.After(p.view.Now):
		return []Wait{{reason.Settling, quiet}}
	case eligible || c.notAdmitted != reason.None:
		return []Wait{{Reason: cmp.Or(c.notAdmitted, reason.RestOfGroup)}}
	}
	return nil
}
