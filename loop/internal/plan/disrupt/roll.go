package disrupt

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// nodesPerRolled makes a tenth of a group, rounded up, the most that is replaced at once where no budget applies.
	nodesPerRolled = 10
	// recentNode is the age up to which a node is taken to show what its group would make now.
	recentNode = time.Hour
)

// roll is the source of replacements for the due nodes of the held groups: those that are expired, outdated or requested.
//
// Each replacement has one node, and names its purchase. A plan starts one at most, since one order would void another.
// It is for the first node that can go, so a blocked node holds up no other, and nothing is bought for it.
func (p *planner) roll(targets []headroom.Target) {
	var next []*candidate
	paces := map[*view.Group]groupPace{}
	lastDelete := p.lastDelete()
	for _, i := range p.dueInOrder() {
		c, keep := p.evaluateDue(i, p.reasonToRoll(p.view.Nodes[i]))
		if keep.Reason == reason.None {
			keep = p.checkRollStart(c)
		}
		if keep.Reason != reason.None {
			p.recordBlocked(c, keep)
			continue
		}
		if _, known := paces[c.Group]; !known {
			paces[c.Group] = p.paceOf(c.Group)
		}
		waits := append(p.waits(c, lastDelete), p.waitsForPace(c, paces[c.Group])...)
		if len(waits) == 0 {
			next = append(next, c)
			waits = []Wait{{Reason: reason.LaterTurn}}
		}
		p.decision.Due[c.Name] = c.verdict(nil, waits)
	}
	if len(next) == 0 || !p.mayAdmit() || !p.mayStartReplacement() {
		return
	}
	if c, purchases := p.chooseRolled(next, paces, targets); c != nil {
		p.startRoll(c, purchases)
	}
}

// dueInOrder returns the due nodes of the held groups that nothing is removing yet: the requested ones, and then the oldest.
func (p *planner) dueInOrder() (due []int) {
	for _, i := range p.view.Marked {
		if node := p.view.Nodes[i]; len(node.Due) > 0 && node.Group.Held && node.ReplaceFor == "" && node.State != view.Removing {
			due = append(due, i)
		}
	}
	slices.SortStableFunc(due, func(i, j int) int {
		a, b := p.view.Nodes[i], p.view.Nodes[j]
		return cmp.Or(falseFirst(a.Due[0] != ledger.Requested, b.Due[0] != ledger.Requested), a.Created.Compare(b.Created))
	})
	return due
}

// evaluateDue is evaluate for a node that is to be replaced for the given reason, whether or not that is stored yet.
func (p *planner) evaluateDue(i int, why ledger.Reason) (*candidate, Keep) {
	c := p.newCandidate(i)
	c.Node = new(*c.Node)
	c.ReplaceFor = why
	keep := p.firstKeep(c)
	slices.SortStableFunc(c.Moved, simulator.LargerFirst) // The drain evicts in this order.
	switch g := c.Group; {
	case g.Rollout() != "":
		keep = Keep{Reason: reason.ProviderRollout}
	case g.AllOrNothing:
		keep = Keep{Reason: reason.GroupNotRolled}
	}
	return c, keep
}

// checkRollStart applies the checks that a replacement must pass to start, and that need no simulation.
func (p *planner) checkRollStart(c *candidate) Keep {
	switch roll := p.decision.Rolls[c.Group.ID]; {
	case roll.Stopped():
		return Keep{Reason: reason.RollStopped.Because(roll.Stop.Message), Until: roll.Stop.Until()}
	case c.busy() && p.options.MaxDrains == 0 || p.options.MaxRemovals == 0:
		return Keep{Reason: reason.NoSlot}
	case c.Group.Wanted < c.Group.Min:
		return Keep{Reason: reason.AtMinimum}
	case p.isDestination[c.index] || p.keptForDrain[c.index] || p.neededByPending[c.index]:
		return Keep{Reason: reason.RoomNeeded}
	case !newPDBTracker(p.rules, p.surges).allow(c.Evicted()):
		return Keep{Reason: reason.PDBTooTight}
	}
	return Keep{}
}

// reasonToRoll returns the first of a due node's reasons that the budgets allow, or else its first.
func (p *planner) reasonToRoll(node *view.Node) ledger.Reason {
	for _, why := range node.Due {
		if p.budgets.Check(budget.Disruption{Node: node.Name, Group: node.Group.ID, Reason: why}) == nil {
			return why
		}
	}
	return node.Due[0]
}

// groupPace is what says how many more of a group's nodes may be replaced now.
type groupPace struct {
	// rolling counts those that are being replaced.
	rolling int
	// latest is the newest node that is Ready or Unready, if that is recent and not due. It shows what the group makes now.
	latest *view.Node
}

func (p *planner) paceOf(g *view.Group) (pace groupPace) {
	for _, i := range g.Nodes {
		node := p.view.Nodes[i]
		if node.ReplaceFor.Rolls() {
			pace.rolling++
		}
		started := node.State == view.Ready || node.State == view.Unready
		if started && !node.Interrupted() && (pace.latest == nil || node.Created.After(pace.latest.Created)) {
			pace.latest = node
		}
	}
	if pace.latest != nil && (len(pace.latest.Due) > 0 || p.view.Now.Sub(pace.latest.Created) >= recentNode) {
		pace.latest = nil
	}
	return pace
}

// waitsForPace applies the budgets, and a slow start: one node goes at a time until the group has lately made a good one.
// So a bad image costs one node, whatever the budgets allow.
func (p *planner) waitsForPace(c *candidate, pace groupPace) []Wait {
	going := goingFor(c.ReplaceFor, c)
	if keep := p.checkBudget(going); keep.Reason != reason.None {
		p.recordFrozen(c)
		return []Wait{{keep.Reason, keep.Until}}
	}
	switch {
	case pace.latest != nil && pace.latest.State == view.Unready:
		return []Wait{{reason.NewNodeUnready, pace.latest.Created.Add(recentNode)}}
	case pace.rolling == 0:
	case pace.latest == nil:
		return []Wait{{Reason: reason.FirstNewNode}}
	case pace.rolling*nodesPerRolled >= c.Group.Staying && !p.budgets.Covers(going[0]):
		return []Wait{{Reason: reason.DefaultPace}}
	}
	return nil
}

// recordBlocked puts into the decision why a due node cannot go. A stop speaks for all the nodes of its group.
func (p *planner) recordBlocked(c *candidate, keep Keep) {
	p.decision.Due[c.Name] = c.verdict([]Keep{keep}, nil)
	roll := p.decision.Rolls[c.Group.ID]
	if !roll.Stopped() {
		roll.Blocked++
		roll.Blocker = cmp.Or(roll.Blocker, c.Name+": "+keep.String())
		p.decision.Rolls[c.Group.ID] = roll
	}
}

// recordFrozen notes a budget that lets no such node go. One that is only in use would change too often to be stored.
func (p *planner) recordFrozen(c *candidate) {
	roll := p.decision.Rolls[c.Group.ID]
	if keep := p.frozen(c, c.ReplaceFor); keep.Reason != reason.None && roll.Delay == "" {
		roll.Delay, roll.DelayedUntil = keep.String(), keep.Until.UTC()
		p.decision.Rolls[c.Group.ID] = roll
	}
}
