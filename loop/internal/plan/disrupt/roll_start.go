package disrupt

import (
	"slices"
	"sync"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// rollSearch finds what to buy for a due node. The due nodes must be closed in the planner's world.
//
// It tries ever more nodes of the same group, from none, each time with the simulation that a consolidation has to pass.
// A node whose pods do not even fit costs only a first-fit for each try. The other simulations are bounded for each plan.
type rollSearch struct {
	*planner
	// buying is the view in which groups whose nodes were unlike their template cannot grow.
	buying      func() *view.View
	headroom    func() keptHeadroom
	simulations int
}

func newRollSearch(p *planner, targets []headroom.Target, closed []int) *rollSearch {
	return &rollSearch{
		planner:  p,
		buying:   sync.OnceValue(func() *view.View { return withGroupBackoff(p.view) }),
		headroom: sync.OnceValue(func() keptHeadroom { return p.keptHeadroom(targets, closed) }),
	}
}

func (s *rollSearch) exhausted() bool { return s.simulations >= maxAtRisk }

// checkStart applies the checks that a replacement must pass to start, and that need no simulation.
func (s *rollSearch) checkStart(c *candidate) Keep {
	switch roll := s.decision.Rolls[c.Group.ID]; {
	case roll.Stopped():
		return Keep{Reason: reason.RollStopped.Because(roll.Stop.Message), Until: roll.Stop.Until()}
	case c.busy() && s.options.MaxDrains == 0 || s.options.MaxRemovals == 0:
		return Keep{Reason: reason.NoSlot}
	case c.Group.Wanted < c.Group.Min:
		return Keep{Reason: reason.AtMinimum}
	case s.isDestination[c.index] || s.reserved[c.index] || s.neededByPending[c.index]:
		return Keep{Reason: reason.RoomNeeded}
	case !newPDBTracker(s.rules).allow(c.Evicted()):
		return Keep{Reason: reason.PDBTooTight}
	}
	return Keep{}
}

// start stores a replacement for the node and reserves its room, or says why the node is blocked.
func (s *rollSearch) start(c *candidate) Keep {
	upcoming := s.openUpcomingNodes()
	before := s.world.Checkpoint()
	for i := range s.view.Nodes {
		if s.view.Nodes[i].State == view.Starting {
			s.world.HideNode(i) // An upcoming node stands in for it.
		}
	}
	s.world.PlaceAll(s.unplaced) // Pending pods get to the upcoming nodes first.
	purchases, keep := s.choosePurchases(c)
	s.world.Rollback(before)
	for _, node := range upcoming {
		s.world.CloseNode(node)
	}
	if keep.Reason != reason.None {
		return keep
	}
	s.reserveRoomToCome([]*candidate{c}, purchases)
	s.minimums.remove(c.Node)
	s.budgets.Take(goingFor(c.ReplaceFor, c)...)
	started := ledger.Replacement{Reason: c.ReplaceFor, Nodes: []string{c.Name}, Started: s.view.Now, WaitingSince: s.view.Now}
	for _, purchase := range purchases {
		started.Buy = append(started.Buy, ledger.Purchase{Group: purchase.Group.ID, Count: purchase.Count})
	}
	s.noteStartingPoint(started.Buy)
	s.addReplacements(c.Group.Shard, started)
	s.decision.Started = &started
	return Keep{}
}

// choosePurchases returns nodes of the candidate's own group, unless the group seeks cheaper ones and there are some.
func (s *rollSearch) choosePurchases(c *candidate) ([]scaleup.Purchase, Keep) {
	least := 0
	if s.neededForMinimum(c) {
		least = 1
	}
	own, keep := s.inOwnGroup(c, least)
	needsRoom := keep.Reason != reason.None || len(own) > 0
	if !needsRoom || !c.Group.SeeksCheaper() || least > 0 || !s.minimums.zones.fullestAfterAdding(c.Node, 0) {
		return own, keep
	}
	limit := max(c.Group.Price.Amount(), priceOf(own)) * (1 - c.Group.Options.MinSaving.Value)
	if cheaper := s.quote(c); len(cheaper) > 0 && priceOf(cheaper) <= limit && s.stuckPod(c, cheaper) == nil {
		return cheaper, Keep{}
	}
	return own, keep
}

// neededForMinimum says whether the node can go only once its group has another. Nodes that are not Ready do not count.
func (s *rollSearch) neededForMinimum(c *candidate) bool {
	ready := 0
	for _, i := range c.Group.Nodes {
		if s.view.Nodes[i].State == view.Ready {
			ready++
		}
	}
	return ready-s.minimums.removed[c.Group] <= c.Group.Min || s.minimums.check(c.Node) != reason.None
}

// inOwnGroup returns the smallest purchase from the candidate's group with which it can go.
func (s *rollSearch) inOwnGroup(c *candidate, least int) (purchases []scaleup.Purchase, keep Keep) {
	g := s.buying().Group(c.Group.ID)
	keep = Keep{Reason: reason.UnevenZones}
	for count := least; count <= mostNewNodes(c); count++ {
		if !s.minimums.zones.fullestAfterAdding(c.Node, count) {
			continue
		}
		if count > 0 {
			purchases = scaleup.Resolve(s.buying(), []ledger.Purchase{{Group: g.ID, Count: count}}, s.options.Limits)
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
func mostNewNodes(c *candidate) int {
	count := 1
	if t := c.Group.Template; t != nil {
		count += int((c.Allocatable.WeightedSize()-1)/max(1, t.Node.Allocatable.WeightedSize())) + 1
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
	return Keep{Reason: reason.CannotBuyFirst.Because("the cluster is at one of its limits")}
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
	return s.simulateConsolidation([]*candidate{c}, purchases, s.headroom())
}

// quote returns the cheapest nodes, of any groups, for those of the candidate's pods that have no room.
func (s *rollSearch) quote(c *candidate) []scaleup.Purchase {
	defer s.world.Rollback(s.world.Checkpoint())
	s.world.DeleteNode(c.index)
	for _, pod := range c.Moved {
		s.world.Unplace(pod, c.index)
	}
	groups := slices.DeleteFunc(slices.Clone(s.buying().Groups), func(g *view.Group) bool {
		return g.Template == nil || g.Unresponsive || g.AllOrNothing || g.Price.Relative() != c.Group.Price.Relative() ||
			s.view.Drains().Rolls[g.ID].Stopped()
	})
	s.simulations++
	purchases, _ := scaleup.NewQuoter(s.buying(), s.world, groups, s.options.ScaleUp).Quote(s.world.PlaceAll(c.Moved))
	return purchases
}

func priceOf(purchases []scaleup.Purchase) (price float64) {
	for _, purchase := range purchases {
		price += purchase.Group.Price.Amount() * float64(purchase.Count)
	}
	return price
}
