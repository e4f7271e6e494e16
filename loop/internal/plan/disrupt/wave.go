package disrupt

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// maxBlockers is how many blocked nodes an evacuation explains.
const maxBlockers = 10

// evacuationUpdate works out the next stored state of one held shard's evacuation.
type evacuationUpdate struct {
	planner *planner
	view    *view.View
	// before is the stored evacuation, and next the one to store.
	before        ledger.Evacuation
	next          *ledger.Evacuation
	paused        bool
	left, blocked int
	blockers      []string
	// lacksRoom means that some pod has nowhere to go.
	lacksRoom bool
	// awaitsBudget means that a disruption budget has kept some node out of the wave.
	awaitsBudget bool
}

func (e *evacuationUpdate) block(node, why string) {
	e.blocked++
	if len(e.blockers) < maxBlockers {
		e.blockers = append(e.blockers, node+": "+why)
	}
}

func (e *evacuationUpdate) keep(c *candidate, keep Keep) {
	if keep.Reason == reason.NoDestination || keep.Reason == reason.PodRestarting || keep.Reason == reason.PodPending {
		e.lacksRoom = true
	}
	e.planner.recordKept(c, keep)
	e.block(c.Name, keep.String())
}

// chooseWave returns the nodes that go next: empty ones, then those whose room
// is already ordered, and last those whose room has failed to come.
func (e *evacuationUpdate) chooseWave(groups []*view.Group) []*candidate {
	deferredRank := map[string]int{}
	for i, name := range e.before.Deferred {
		deferredRank[name] = i + 1
	}
	removable := e.movableNodes(groups)
	removable = slices.DeleteFunc(removable, func(c *candidate) bool { return deferredRank[c.Name] > 0 && e.yieldBudget(c) })
	slices.SortStableFunc(removable, func(a, b *candidate) int {
		return cmp.Or(
			falseFirst(a.busy(), b.busy()),
			falseFirst(deferredRank[a.Name] > 0, deferredRank[b.Name] > 0),
			falseFirst(a.Replacement == nil, b.Replacement == nil),
			cmp.Compare(deferredRank[a.Name], deferredRank[b.Name]),
		)
	})
	e.planner.minimums.zones.alternate(removable)
	taken := map[*view.Group]int{}
	whole, incomplete := batches(slices.DeleteFunc(removable, func(c *candidate) bool {
		taken[c.Group]++
		needed := c.Group.Staying-taken[c.Group] < c.Group.Min
		if needed {
			e.keep(c, Keep{Reason: reason.AtMinimum})
		}
		return needed
	}))
	for _, c := range incomplete {
		e.keep(c, Keep{Reason: reason.WholeGroup})
	}
	return e.fillWave(whole)
}

// movableNodes counts the groups' nodes, and returns those whose pods could all leave.
func (e *evacuationUpdate) movableNodes(groups []*view.Group) (removable []*candidate) {
	destinations := newDestinationCheck(e.view, e.planner.world)
	for _, g := range groups {
		for _, i := range g.Nodes {
			if _, deleted := g.Record.Deleted[e.view.Nodes[i].ProviderID]; deleted {
				continue
			}
			e.left++
			untainted := e.keepUntainted(i)
			if e.view.Nodes[i].State == view.Removing || e.view.Nodes[i].ReplaceFor != ledger.Evacuated {
				e.keepRetention(e.view.Nodes[i].Name)
				continue
			}
			c, keep := e.planner.evaluate(i)
			restarting := e.retain(c, destinations)
			switch {
			case keep.Reason != reason.None:
			case untainted:
				keep = Keep{Reason: reason.PodPending}
			case restarting:
				keep = Keep{Reason: reason.PodRestarting}
			default:
				keep = destinations.check(c)
			}
			switch {
			case keep.Reason != reason.None:
				e.keep(c, keep)
			case c.busy() && e.planner.options.MaxDrains == 0:
				e.block(c.Name, "--max-drain-parallelism is 0")
			case len(c.Ending) > 0:
				e.block(c.Name, "waiting for pod "+c.Ending[0].Namespace()+"/"+c.Ending[0].Name+" to end")
			default:
				removable = append(removable, c)
			}
		}
	}
	return removable
}

// fillWave takes as many nodes as could be removed at once, so that their room is bought ahead of the drains.
// A busy node that the cluster's minimum keeps is taken too, because that purchase is what frees it.
func (e *evacuationUpdate) fillWave(removable []batch) (wave []*candidate) {
	for _, b := range removable {
		if len(wave) >= e.planner.options.MaxRemovals {
			break
		}
		if keep := e.planner.checkBudget(b.disruptions()); keep.Reason != reason.None {
			e.awaitBudget(b, keep)
			continue
		}
		for _, c := range b {
			if why := e.planner.minimums.zones.check(c.Node); why != reason.None {
				e.keep(c, Keep{Reason: why})
				continue
			}
			why := e.planner.minimums.check(c.Node)
			if why == reason.None {
				e.planner.minimums.remove(c.Node)
			} else {
				e.keep(c, Keep{Reason: why})
			}
			if why == reason.None || c.busy() {
				wave = append(wave, c)
				e.planner.budgets.Take(goingFor(ledger.Evacuated, c)...)
			}
		}
	}
	return wave
}

// yieldBudget lets others have the budget of a node whose room has failed to come. It reports whether the node is to stay
// out of the wave too, because trying again is in vain for now, and would keep all others from going. That can cost a scale-up plan.
func (e *evacuationUpdate) yieldBudget(c *candidate) (staysOut bool) {
	p := e.planner
	p.budgets.Release(c.Name)
	if !p.budgets.Covers(goingFor(ledger.Evacuated, c)[0]) {
		return false
	}
	start := p.world.Checkpoint()
	_, unplaced := simulateRemoval(p.world, c, p.world.FirstFit)
	p.world.Rollback(start)
	if unplaced == nil {
		return e.atRisk(c)
	}
	stranded := scaleup.Unplaceable(e.view, c.Moved, p.options.Limits)
	if len(stranded) > 0 {
		e.keep(c, noDestination(p.world, stranded[0]))
	}
	return len(stranded) > 0
}

// awaitBudget counts nodes as blocked only if they do not merely wait for their turn.
func (e *evacuationUpdate) awaitBudget(b batch, keep Keep) {
	e.awaitsBudget = true
	for _, c := range b {
		if e.planner.decision.Delayed[c.Name].TooMany() {
			e.block(c.Name, keep.String())
		}
	}
}

// progress renews the forecast only when a count moves, so that waiting writes
// nothing. Nodes that left the evacuation along with their group are not done.
func (e *evacuationUpdate) progress() ledger.Progress {
	last := e.before.Progress
	next := ledger.Progress{Done: last.Done, Left: e.left, Blocked: e.blocked, Blockers: e.blockers}
	if slices.Equal(e.before.Groups, e.next.Groups) {
		next.Done += max(0, last.Left-e.left)
	}
	movable := next.Left - next.Blocked
	switch {
	case next.Done == 0 || movable <= 0 || e.paused:
	case next.Left == last.Left && next.Blocked == last.Blocked && !last.Forecast.IsZero():
		next.Forecast = last.Forecast
	default:
		perNode := e.view.Now.Sub(e.before.Started) / time.Duration(next.Done)
		next.Forecast = e.view.Now.Add(perNode * time.Duration(movable)).Truncate(time.Second)
	}
	return next
}
