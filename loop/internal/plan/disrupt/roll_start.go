package disrupt

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxNodesForSpread bounds the nodes that are bought for one, because of its pods' topology constraints.
const maxNodesForSpread = 16

var clusterAtLimit = reason.CannotBuyFirst.Because("the cluster is at one of its limits")

// rollSearch finds what to buy for a due node.
//
// It tries ever more nodes of the same group, from none, each time with the simulation that a consolidation has to pass.
// A node whose pods do not even fit costs only a first-fit for each try. The other simulations are bounded for each plan.
type rollSearch struct {
	*planner
	// buying is the view in which groups whose nodes were unlike their template cannot grow.
	buying   *view.View
	headroom keptHeadroom
	// ready counts the Ready nodes of each group.
	ready map[*view.Group]int
	// closed has the due nodes that would otherwise take pods.
	closed      []int
	simulations int
}

// newRollSearch changes the planner's world to the one in which a due node's pods will move.
func (p *planner) newRollSearch(targets []headroom.Target) *rollSearch {
	s := &rollSearch{planner: p, buying: withGroupBackoff(p.view), ready: map[*view.Group]int{}}
	for i := range p.view.Nodes {
		switch node := p.view.Nodes[i]; node.State {
		case view.Starting:
			p.world.HideNode(i) // An upcoming node stands in for it.
		case view.Ready:
			s.ready[node.Group]++
		case view.Unready, view.Removing:
		}
	}
	s.closed = p.closeDueNodes()
	reopenNodes(p.world, p.upcomingNodes)
	p.world.PlaceAll(p.unplaced) // Pending pods get to the upcoming nodes first.
	s.headroom = p.keptHeadroom(targets, s.closed)
	return s
}

// chooseRolled returns the first of some due nodes that can go, with its purchase. It records why those before it are blocked.
func (p *planner) chooseRolled(next []*candidate, paces map[*view.Group]groupPace, targets []headroom.Target) (*candidate, []scaleup.Purchase) {
	p.addUpcomingNodes() // They outlast the search.
	defer p.world.Rollback(p.world.Checkpoint())
	s := p.newRollSearch(targets)
	for _, c := range next {
		if s.simulations >= maxAtRisk {
			break
		}
		purchases, keep := s.choosePurchases(c)
		if atLimit := keep.Reason == reason.NoRoomToGrow || keep.Reason == clusterAtLimit; atLimit && paces[c.Group].rolling == 0 {
			if purchases, c.usesDueNodes = s.withDueNodes(c); c.usesDueNodes {
				return c, purchases
			}
		}
		if keep.Reason == reason.None {
			return c, purchases
		}
		// A replacement in flight gives its group's room to grow back when it ends.
		if keep.Reason != reason.NoRoomToGrow || paces[c.Group].rolling == 0 {
			p.recordBlocked(c, keep)
		}
	}
	return nil, nil
}

// startRoll stores the replacement of a due node, and reserves its room.
func (p *planner) startRoll(c *candidate, purchases []scaleup.Purchase) {
	var closed []int
	if !c.usesDueNodes {
		closed = p.closeDueNodes()
	}
	p.reserveRoomToCome([]*candidate{c}, purchases)
	reopenNodes(p.world, closed)
	p.world.CloseNode(c.index)
	p.minimums.remove(c.Node)
	p.budgets.Take(goingFor(c.ReplaceFor, c)...)

	started := ledger.Replacement{
		Reason: c.ReplaceFor, Nodes: []string{c.Name}, Started: p.view.Now, WaitingSince: p.view.Now, UsesDueNodes: c.usesDueNodes,
	}
	var waits []Wait
	if len(purchases) > 0 {
		started.Buy = storablePurchases(purchases)
		waits = []Wait{{Reason: reason.RoomToCome}}
	}
	p.noteStartingPoint(started.Buy)
	p.addReplacements(c.Group.Shard, started)
	p.decision.Started = &started
	p.decision.Due[c.Name] = c.verdict(nil, waits)
}

// choosePurchases returns nodes of the candidate's own group, unless the group seeks cheaper ones and there are some.
func (s *rollSearch) choosePurchases(c *candidate) ([]scaleup.Purchase, Keep) {
	own, keep := s.inOwnGroup(c)
	needsRoom := keep.Reason != reason.None || len(own) > 0
	if !needsRoom || !c.Group.SeeksCheaper() || s.neededForMinimum(c) || !s.minimums.zones.fullestAfterAdding(c.Node, 0) {
		return own, keep
	}
	limit := max(c.Group.Price.Amount(), priceOf(own)) * (1 - c.Group.Options.MinSaving.Value)
	if cheaper := s.quote(c); len(cheaper) > 0 && priceOf(cheaper) <= limit && s.stuckPod(c, cheaper) == nil {
		return cheaper, Keep{}
	}
	return own, keep
}

// withDueNodes is the last resort at a limit. The pods will have to move again, but the node's removal makes room for the next purchase.
func (s *rollSearch) withDueNodes(c *candidate) (purchases []scaleup.Purchase, canGo bool) {
	defer s.world.Rollback(s.world.Checkpoint())
	reopenNodes(s.world, s.closed)
	purchases, keep := s.inOwnGroup(c)
	return purchases, keep.Reason == reason.None
}

// neededForMinimum says whether the node can go only once its group has another. Nodes that are not Ready do not count.
func (s *rollSearch) neededForMinimum(c *candidate) bool {
	return s.ready[c.Group]-s.minimums.removed[c.Group] <= c.Group.Min || s.minimums.check(c.Node) != reason.None
}

// inOwnGroup returns the smallest purchase from the candidate's group with which it can go.
func (s *rollSearch) inOwnGroup(c *candidate) (purchases []scaleup.Purchase, keep Keep) {
	least := 0
	if s.neededForMinimum(c) {
		least = 1
	}
	g := s.buying.Group(c.Group.ID)
	keep = Keep{Reason: reason.UnevenZones}
	for count := least; count <= mostNewNodes(c); count++ {
		if !s.minimums.zones.fullestAfterAdding(c.Node, count) {
			continue
		}
		if count > 0 {
			purchases = scaleup.Resolve(s.buying, []ledger.Purchase{{Group: g.ID, Count: count}}, s.options.Limits)
			if purchases == nil {
				return nil, cannotGrow(g, count)
			}
		}
		stuck := s.stuckPod(c, purchases)
		if stuck == nil {
			return purchases, Keep{}
		}
		keep = noDestination(s.world, stuck)
	}
	return nil, keep
}

// mostNewNodes allows for a template that has shrunk, for one node more, and for a node in each of the zones that are kept even.
// Pods that run together against their spread, which holds only when they are scheduled, may need a node each.
func mostNewNodes(c *candidate) int {
	count := 1
	if t := c.Group.Template; t != nil {
		count += int((c.Allocatable.WeightedSize()-1)/max(1, t.Node.Allocatable.WeightedSize())) + 1
	}
	if slices.ContainsFunc(c.Moved, func(pod *simulator.Pod) bool { return len(pod.Shape.TopologyKeys()) > 0 }) {
		count = max(count, maxNodesForSpread)
	}
	return min(count, len(c.Moved)+1) + len(c.Group.Record.Zones)
}

// cannotGrow says why so many nodes cannot be ordered from a group.
func cannotGrow(g *view.Group, count int) Keep {
	switch {
	case g.ScaleUpBlocked != "":
		return Keep{Reason: reason.CannotBuyFirst.Because(g.ScaleUpBlocked)}
	case g.Template == nil:
		return Keep{Reason: reason.CannotBuyFirst.Because("the group has no template yet")}
	case g.RoomToGrow(0) < count:
		return Keep{Reason: reason.NoRoomToGrow}
	}
	return Keep{Reason: clusterAtLimit}
}

// stuckPod returns a pod that might get no node in spite of the purchases, or nil. It leaves the world as it was.
func (s *rollSearch) stuckPod(c *candidate, purchases []scaleup.Purchase) *simulator.Pod {
	before := s.world.Checkpoint()
	defer s.world.Rollback(before)
	addNodes(s.world, purchases)
	if _, unplaced := simulateRemoval(s.world, c, s.world.FirstFit); unplaced != nil {
		return unplaced
	}
	s.world.Rollback(before)
	s.simulations++
	return s.simulateReplacement([]*candidate{c}, purchases, s.headroom)
}

// quote returns the cheapest nodes, of any groups, for those of the candidate's pods that have no room.
func (s *rollSearch) quote(c *candidate) []scaleup.Purchase {
	defer s.world.Rollback(s.world.Checkpoint())
	s.world.DeleteNode(c.index)
	for _, pod := range c.Moved {
		s.world.Unplace(pod, c.index)
	}
	groups := slices.DeleteFunc(slices.Clone(s.buying.Groups), func(g *view.Group) bool {
		return g.Template == nil || g.Unresponsive || g.AllOrNothing || g.Price.Relative() != c.Group.Price.Relative() ||
			s.view.Drains().Rolls[g.ID].Stopped()
	})
	s.simulations++
	purchases, _ := scaleup.NewQuoter(s.buying, s.world, groups, s.options.ScaleUp).Quote(s.world.PlaceAll(c.Moved))
	return purchases
}

func priceOf(purchases []scaleup.Purchase) (price float64) {
	for _, purchase := range purchases {
		price += purchase.Group.Price.Amount() * float64(purchase.Count)
	}
	return price
}
