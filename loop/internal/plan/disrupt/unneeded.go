package disrupt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// findUnneeded returns the candidates that could all go together, and sets their timers. It leaves the world as it was.
func (p *planner) findUnneeded(candidates []*candidate, targets []headroom.Target) []*candidate {
	if len(candidates) == 0 {
		return nil
	}
	s := unneededSearch{
		world: p.world, isDestination: p.isDestination, risk: p.risk, minimums: p.minimums.clone(),
		headroom: headroom.NewRemovalCheck(p.world, p.view, targets, p.movingPods),
		kept:     map[*candidate]Keep{},
	}
	unneeded := s.run(candidates)
	if _, incomplete := batches(unneeded); len(incomplete) > 0 {
		// Their groups stay, so search again without them: the room that they took is for others.
		stays := map[*view.Group]bool{}
		for _, c := range incomplete {
			stays[c.Group] = true
		}
		return p.findUnneeded(slices.DeleteFunc(candidates, func(c *candidate) bool {
			if stays[c.Group] {
				p.recordKept(c, cmp.Or(s.kept[c], Keep{Reason: reason.WholeGroup}))
			}
			return stays[c.Group]
		}), targets)
	}
	for _, c := range candidates {
		if keep, kept := s.kept[c]; kept {
			p.recordKept(c, keep)
			continue
		}
		c.since = cmp.Or(c.since, p.view.Now)
		if timers := p.decision.Unneeded[c.Group.ID]; timers != nil {
			timers[c.Name] = c.since
		}
	}
	return unneeded
}

// unneededSearch finds candidates that can all be removed together.
//
// It is greedy, with first-fit decreasing for each node's pods. All candidates start closed, so no pod moves to a node
// that goes later. They are emptied best first, and a pod that fits no open node reopens the worst candidate that it
// fits, which then stays. The moves add up in one world, so the set is feasible as a whole, though it may not be the
// largest. Each pod costs a first-fit, and a scan of the candidates if that fails.
type unneededSearch struct {
	world         *simulator.World
	isDestination []bool
	risk          *riskCheck
	minimums      minimums
	headroom      *headroom.RemovalCheck
	kept          map[*candidate]Keep
	// untried is the candidates still to be tried, which are closed.
	untried []*candidate
	// foundSafe counts the nodes whose pods the scheduler cannot strand, and foundAtRisk those whose pods it might.
	foundSafe, foundAtRisk int
	// retries counts the uses of moveToAnyNodes, each of which visits every candidate.
	retries int
}

// run returns the candidates that can go, and leaves the world as it was.
func (s *unneededSearch) run(candidates []*candidate) (unneeded []*candidate) {
	defer s.world.Rollback(s.world.Checkpoint())
	for _, c := range candidates {
		if s.isDestination[c.index] {
			s.kept[c] = Keep{Reason: reason.RoomNeeded}
		} else {
			s.world.CloseNode(c.index)
			s.untried = append(s.untried, c)
		}
	}
	for len(s.untried) > 0 {
		c := s.untried[0]
		s.untried = s.untried[1:]
		if keep := s.tryRemove(c); keep.Reason == reason.None {
			unneeded = append(unneeded, c)
		} else {
			s.kept[c] = keep
			reopen(s.world, c)
		}
	}
	return unneeded
}

// tryRemove moves a candidate's pods to other nodes, or changes nothing and says why it cannot.
func (s *unneededSearch) tryRemove(c *candidate) Keep {
	if why := cmp.Or(s.minimums.check(c.Node), s.minimums.zones.check(c.Node)); why != reason.None {
		return Keep{Reason: why}
	}
	if rules := s.headroom.NeededBy(c.index, c.Evicted()); rules != nil {
		return Keep{Reason: reason.Headroom, Detail: strings.Join(rules, ", ")}
	}
	start := s.world.Checkpoint()
	to, opened, unplaced := s.moveToFewNodes(c)
	if unplaced != nil && !c.since.IsZero() && s.retries < maxChecks {
		s.retries++
		to, opened, unplaced = s.moveToAnyNodes(c)
	}
	if unplaced != nil {
		return noDestination(s.world, unplaced)
	}
	// Only the best nodes are checked here. The others are checked as they move up, at the latest before admission.
	if len(c.Moved) > 0 && s.foundSafe < maxChecks {
		check := s.risk.mayStrand
		if s.foundAtRisk >= maxAtRisk {
			check = s.risk.notAssured
		}
		if blocker := check(c); blocker != nil {
			s.foundAtRisk++
			s.world.Rollback(start)
			return Keep{Reason: reason.NoDestination, Blocker: blocker}
		}
		s.foundSafe++
	}
	for _, destination := range opened {
		s.kept[destination] = Keep{Reason: reason.RoomNeeded}
		i := slices.Index(s.untried, destination)
		s.untried = slices.Delete(s.untried, i, i+1)
	}
	c.destinations = to
	s.minimums.remove(c.Node)
	s.headroom.Commit(c.index, c.Evicted())
	return Keep{}
}

// moveToFewNodes reopens an untried candidate only for a pod that fits nothing else.
func (s *unneededSearch) moveToFewNodes(c *candidate) (to []int, opened []*candidate, unplaced *simulator.Pod) {
	to, unplaced = simulateRemoval(s.world, c, func(pod *simulator.Pod) (int, bool) {
		if node, ok := s.world.FirstFit(pod); ok {
			return node, true
		}
		destination := s.reopenFor(pod, opened)
		if destination == nil {
			return 0, false
		}
		opened = append(opened, destination)
		return destination.index, true
	})
	return to, opened, unplaced
}

// moveToAnyNodes packs with all untried candidates open. A node may have got its timer that way, when the others
// were tried before it and stayed. Now that it is tried first, it must not lose the timer to one of them and back.
func (s *unneededSearch) moveToAnyNodes(c *candidate) (to []int, opened []*candidate, unplaced *simulator.Pod) {
	start := s.world.Checkpoint()
	for _, other := range s.untried {
		reopen(s.world, other)
	}
	to, unplaced = simulateRemoval(s.world, c, s.world.FirstFit)
	if unplaced != nil {
		s.world.Rollback(start)
		return nil, nil, unplaced
	}
	for _, other := range s.untried {
		if slices.Contains(to, other.index) {
			opened = append(opened, other)
		} else {
			s.world.CloseNode(other.index)
		}
	}
	return to, opened, nil
}

// reopenFor reopens the worst untried candidate that the pod fits.
func (s *unneededSearch) reopenFor(pod *simulator.Pod, opened []*candidate) *candidate {
	requests := pod.Shape.Requests
	requests.Extended = nil // Devices may provide those.
	mayFit, anyLeft := s.world.MayFitIfReopened(pod)
	if !anyLeft {
		return nil
	}
	for _, c := range slices.Backward(s.untried) {
		if !mayFit(c.index) {
			continue
		}
		if free := s.world.Free(c.index); !free.Covers(&requests) || slices.Contains(opened, c) {
			continue
		}
		closed := s.world.Checkpoint()
		reopen(s.world, c)
		if s.world.Check(pod, c.index) == simulator.Fits {
			return c
		}
		s.world.Rollback(closed)
	}
	return nil
}
