package disrupt

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Explanation is a Decision with its reasons.
type Explanation struct {
	Decision
	// Verdicts has each node of the held groups that can go or is due, and the one asked about unless it is being removed.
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
	// Surges has those of the pods that would get an extra pod first.
	Surges []*simulator.Pod
	// Threshold and Utilization are zero for a node that is to be replaced.
	Threshold, Utilization float64
}

// Explain is Plan that tells why. For the node asked about, if any, it finds every Keep and not just the first.
func Explain(v *view.View, targets []headroom.Target, o Options, about string) Explanation {
	p := newIdlePlanner(v, o)
	p.divide(targets, math.MaxInt)
	p.start()
	replaced, unneeded := p.findRemovable(targets)
	removable := slices.Concat(replaced, unneeded)
	var waiting, proposed []*candidate
	verdicts := map[string]NodeVerdict{}
	lastDelete := p.lastDelete()
	for i := range v.Nodes {
		node := v.Nodes[i]
		if node.Group == nil || !node.Group.Held || node.State == view.Removing {
			continue
		}
		if verdict, due := p.decision.Due[node.Name]; due && p.decision.Unneeded[node.Group.ID][node.Name].IsZero() {
			verdicts[node.Name] = p.explainDue(i, verdict, node.Name == about)
			continue
		}
		if node.Proposal != nil || node.ReplaceFor != "" && !node.ReplaceFor.Mandatory() {
			p.recordWhyReplacedNodeStays(i)
		}
		if first, kept := p.decision.Kept[node.Name]; kept && node.Name == about {
			c := p.newCandidate(i)
			keeps := p.everyKeep(c, first)
			c.since = v.Now
			verdicts[about] = c.verdict(keeps, p.waits(c, lastDelete))
		} else if !kept && node.ReplaceFor != "" && !slices.ContainsFunc(replaced, func(c *candidate) bool { return c.index == i }) {
			c, _ := p.evaluate(i)
			c.notAdmitted = p.replacementDelay(c)
			waiting = append(waiting, c)
		} else if !kept && node.Proposal != nil {
			c, _ := p.evaluate(i)
			proposed = append(proposed, c)
		}
	}
	p.admit(replaced, unneeded)
	p.startProposal(targets)
	p.decision.Basis = p.findBasis(targets)
	for _, c := range proposed {
		verdicts[c.Name] = c.verdict(nil, p.waitsOfProposed(c, proposed, lastDelete))
	}
	for _, c := range slices.Concat(removable, waiting) {
		waits := p.waits(c, lastDelete)
		if admitted := slices.ContainsFunc(p.decision.Admit, func(d ledger.Drain) bool { return d.Node == c.Name }); !admitted {
			waits = append(waits, p.waitsToBeAdmitted(c, len(waits) == 0)...)
		}
		if c.Group.Held {
			verdicts[c.Name] = c.verdict(nil, waits)
		}
	}
	for name, verdict := range verdicts {
		verdict.Surges = p.surges.surgedOn(v.Node(name))
		verdicts[name] = verdict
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
	if c.ReplaceFor != "" { // It buys the room that it lacks.
		return all
	}
	if p.consolidatable(c) { // So does a proposal, if any new node suits the pod.
		if p.isDestination[c.index] || p.keptForDrain[c.index] {
			add(Keep{Reason: reason.RoomNeeded})
		}
		for _, pod := range newDestinationCheck(p.view, nil).barred(c.Moved, c.index) {
			add(noDestination(p.world, pod))
		}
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

// explainDue is for a due node that is not unneeded. What holds up its replacement says more than what keeps it from scale-down.
func (p *planner) explainDue(node int, verdict NodeVerdict, everyKeep bool) NodeVerdict {
	c, _ := p.evaluateDue(node, verdict.Reason)
	delete(p.decision.Kept, c.Name)
	if len(verdict.Keeps) > 0 {
		p.recordKept(c, verdict.Keeps[0])
		if everyKeep {
			verdict.Keeps = p.everyKeep(c, verdict.Keeps[0])
		}
	}
	return verdict
}

// recordWhyReplacedNodeStays is for a node of a proposal, or of a replacement that is not mandatory. A plan gives no reasons for those.
func (p *planner) recordWhyReplacedNodeStays(node int) {
	c, keep := p.evaluate(node)
	for _, abandoned := range p.decision.Abandoned {
		if keep.Reason == reason.None && slices.Contains(abandoned.Nodes, c.Name) {
			keep.Reason = abandoned.Why
			keep.Reason.Message = "its replacement is abandoned, because " + keep.Reason.Message
		}
	}
	if keep.Reason != reason.None {
		p.recordKept(c, keep)
	}
}

// waitsOfProposed returns a node's own waits, and then what else its proposal needs in order to start.
func (p *planner) waitsOfProposed(c *candidate, proposed []*candidate, lastDelete time.Time) []Wait {
	waits := p.waits(c, lastDelete)
	if started := p.decision.Started; started != nil && slices.Contains(started.Nodes, c.Name) {
		if len(started.Buy) > 0 {
			waits = append(waits, Wait{Reason: reason.RoomToCome})
		}
		return waits
	}
	all := slices.Clone(waits)
	for _, other := range proposed {
		if other.Proposal == c.Proposal {
			all = append(all, p.waits(other, lastDelete)...)
		}
	}
	switch {
	case lastEnd(all).After(lastEnd(waits)) || len(waits) == 0 && len(all) > 0:
		return append(waits, Wait{reason.RestOfProposal, lastEnd(all)})
	case len(waits) == 0:
		c.notAdmitted = reason.ProposalQueued
	}
	return append(waits, p.waitsToBeAdmitted(c, false)...)
}

func lastEnd(waits []Wait) (last time.Time) {
	for _, wait := range waits {
		if wait.Until.After(last) {
			last = wait.Until
		}
	}
	return last
}

// replacementDelay says what a node that is to be replaced waits for, if it is neither kept nor ready to go.
func (p *planner) replacementDelay(c *candidate) reason.Reason {
	hasNode := func(r ledger.Replacement) bool { return slices.Contains(r.Nodes, c.Name) }
	switch {
	case c.busy() && p.options.MaxDrains == 0:
		return reason.NoSlot
	case c.ReplaceFor != ledger.Evacuated, slices.ContainsFunc(p.decision.Replacements[c.Group.Shard], hasNode):
		return reason.RoomToCome
	}
	return reason.LaterWave
}

func (p *planner) waitsToBeAdmitted(c *candidate, eligible bool) []Wait {
	// A node that waits for something else has not been put to the budgets yet.
	refusal := cmp.Or(p.decision.Delayed[c.Name], p.budgets.Check(goingFor(reasonFor(c), c)...))
	switch quiet := p.view.Drains().QuietUntil; {
	case p.view.Halted != "":
		return []Wait{{Reason: reason.Halted}}
	case p.view.Shared.Drains == nil || quiet.After(p.view.Now):
		return []Wait{{reason.Settling, quiet}}
	case refusal != nil:
		keep := p.keepFor(refusal)
		return []Wait{{keep.Reason, keep.Until}}
	case eligible || c.notAdmitted != reason.None:
		return []Wait{{Reason: cmp.Or(c.notAdmitted, reason.RestOfGroup)}}
	}
	return nil
}
