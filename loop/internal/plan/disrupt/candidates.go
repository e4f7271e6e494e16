package disrupt

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// clockSkew is how far the API server's clock may be ahead of ours.
const clockSkew = time.Minute

// candidate is a node that could go if its pods found room.
type candidate struct {
	*view.Node
	drainrule.DrainSet
	index                  int
	utilization, threshold float64
	// price is set once the node has passed the checks.
	price view.Price
	// since is when the node was first found unneeded or was first proposed, or zero.
	since time.Time
	// rank is the size that its group would have before it went, when groups are balanced.
	rank int
	// destinations has a node for each pod in Moved, once they have found room.
	destinations []int
	// usesDueNodes means that the node is due, and can go only if its pods move to others that are.
	usesDueNodes bool
	// frozen means that a disruption budget allows no such node to go at present.
	frozen bool
	// notAdmitted says why the node was not admitted although its waits were over.
	notAdmitted reason.Reason
}

// busy says whether the node has pods to evict.
func (c *candidate) busy() bool { return len(c.Moved)+len(c.Dropped) > 0 }

// consolidatable says whether the node goes only by a proposal.
func (p *planner) consolidatable(c *candidate) bool { return c.busy() && p.view.Consolidatable(c.Node) }

// utilization counts a terminating pod until it is overdue.
func utilization(cluster *simulator.Snapshot, node *view.Node, now time.Time) (share, threshold float64) {
	return node.Utilization(cluster, func(pod *simulator.Pod) bool { return drainrule.Overdue(pod, now) })
}

// nodesToCheck returns the positions of those of a group's nodes that may be candidates, or that need a reason in Kept.
func (p *planner) nodesToCheck(g *view.Group) []int {
	if g.Held && !p.options.OnlyUnderused {
		return g.Nodes
	}
	return p.underusedIn(g)
}

func (p *planner) underusedIn(g *view.Group) []int {
	if p.underused == nil {
		p.underused = map[*view.Group][]int{}
		for _, i := range p.view.Underused {
			group := p.view.Nodes[i].Group
			p.underused[group] = append(p.underused[group], i)
		}
	}
	return p.underused[g]
}

// findCandidates returns the nodes to try, best first. Every replica that tries a component's picks the same ones.
func (p *planner) findCandidates() (all []*candidate) {
	for _, g := range p.groups {
		all = append(all, p.candidatesIn(g)...)
	}
	slices.SortFunc(all, betterCandidate)
	p.minimums.zones.alternate(all)
	return all
}

func (p *planner) candidatesIn(g *view.Group) (found []*candidate) {
	for _, i := range p.nodesToCheck(g) {
		node := p.view.Nodes[i]
		if node.State == view.Removing || node.ReplaceFor != "" || node.Proposal != nil {
			continue
		}
		switch c, keep := p.evaluate(i); {
		case keep.Reason != reason.None:
			p.recordKept(c, keep)
		case p.consolidatable(c):
			p.recordKept(c, cmp.Or(p.frozenForProposals(c), Keep{Reason: reason.NoSaving})) // Only a proposal can remove it.
		default:
			c.frozen = p.frozen(c, reasonFor(c)).Reason != reason.None
			found = append(found, c)
		}
	}
	if p.options.ScaleUp.Balance.Enabled {
		slices.SortFunc(found, betterCandidate)
		for k, c := range found {
			c.rank = g.Staying - k
		}
	}
	return found
}

// betterCandidate puts nodes with running timers first, so that a new candidate never takes their place, unless a budget
// would not let them go. Ties go to the last node by name, because first-fit fills nodes from the first.
func betterCandidate(a, b *candidate) int {
	return cmp.Or(
		falseFirst(a.frozen, b.frozen),
		falseFirst(a.since.IsZero(), b.since.IsZero()),
		falseFirst(a.busy(), b.busy()),
		falseFirst(len(a.Due) == 0, len(b.Due) == 0), // A due node has to go anyway.
		dearerFirst(a.price, b.price),
		cmp.Compare(b.rank, a.rank),
		a.since.Compare(b.since),
		cmp.Compare(a.utilization, b.utilization),
		cmp.Compare(b.index, a.index),
	)
}

// dearerFirst puts real prices before relative ones, which they cannot be compared with.
func dearerFirst(a, b view.Price) int {
	if a.Relative() != b.Relative() {
		return falseFirst(a.Relative(), b.Relative())
	}
	return cmp.Compare(b.Amount(), a.Amount())
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// evaluate returns a node as a candidate, and the first reason to keep it, if there is one.
func (p *planner) evaluate(i int) (*candidate, Keep) {
	c := p.newCandidate(i)
	return c, p.firstKeep(c)
}

// firstKeep fills in a new candidate.
func (p *planner) firstKeep(c *candidate) (first Keep) {
	p.checkCandidate(c, func(keep Keep) bool {
		first = keep
		return false
	})
	if first.Reason == reason.None {
		c.price = p.view.NodePrice(c.Node)
	}
	return first
}

func (p *planner) newCandidate(i int) *candidate {
	return &candidate{Node: p.view.Nodes[i], index: i, since: timerOf(p.view.Nodes[i])}
}

// timerOf returns when a node was first found unneeded or was first proposed, or zero.
func timerOf(node *view.Node) time.Time {
	since := node.Group.Record.Timers.Unneeded[node.Name]
	if node.Proposal != nil {
		since = node.Proposal.Since(node.Name)
	}
	if !since.After(node.Created.Add(-clockSkew)) {
		return time.Time{} // It was for an earlier node of the same name.
	}
	return since
}

// checkCandidate applies the checks that need no simulation, cheapest first, and fills in the candidate's utilization
// and pods. It passes each failure to more, and stops when that returns false. A replacement ignores utilization, and
// its source checks the minimums when it chooses the nodes.
func (p *planner) checkCandidate(c *candidate, more func(Keep) bool) {
	node, g := c.Node, c.Group
	ends := func(why reason.Reason, applies bool) bool { return applies && !more(Keep{Reason: why}) }
	disabled := drainrule.WhyDisabled(node.Node)
	if ends(reason.ScaleDownOff, !p.options.Enabled || !g.Mode.Shrinks()) ||
		ends(reason.OnHold, g.Record.ScaleDownBlocked != "") ||
		ends(disabled, disabled != reason.None) ||
		ends(reason.Reserved, node.Reserved) ||
		ends(reason.NodeUnreadable, node.Unreadable) ||
		ends(reason.DuplicateProviderID, node.DuplicateProviderID) ||
		ends(reason.NotStarted, node.State == view.Starting && (!node.GivenBack || !g.UpcomingUnwanted)) ||
		ends(reason.UnreadyKept, node.State == view.Unready && !p.options.UnreadyEnabled) {
		return
	}
	if c.ReplaceFor == "" {
		c.utilization, c.threshold = utilization(p.view.Cluster, node, p.view.Now)
		if ends(reason.Utilized, c.utilization > c.threshold && !g.HalfBuilt && !g.Options.Replaces()) {
			return
		}
		if minimum := p.minimums.check(node); ends(minimum, minimum != reason.None) {
			return
		}
	}
	c.DrainSet = p.rules.Classify(node.Pods)
	if c.Blocker != nil && !more(Keep{Reason: reason.PodBlocks, Blocker: c.Blocker}) {
		return
	}
	if g.HalfBuilt {
		c.DrainSet = c.Dropping(func(pod *simulator.Pod) bool { return !p.needsDestination(g, pod) })
	}
	if keep := p.backedOff(c); keep.Reason != reason.None && !more(keep) {
		return
	}
	for _, pod := range c.Evicted() {
		why := p.whyNotEvictable(c, pod)
		if why != reason.None && !more(Keep{Reason: reason.PodBlocks, Blocker: &drainrule.Blocker{Pod: pod, Reason: why}}) {
			return
		}
	}
}

// recordKept puts into the decision why a node stays, if the plan decides for its group.
func (p *planner) recordKept(c *candidate, keep Keep) {
	if c.Group.Held || p.timed[c.Group] {
		p.decision.Kept[c.Name] = keep
	}
}
