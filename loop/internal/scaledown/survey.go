package scaledown

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/drainrule"
	"github.com/shardscaler/shardscaler/simulator"
)

// survey returns the candidates that could all go together, and sets their
// timers. Those whose timers run are tried by themselves first, so that a
// newcomer never costs them their place.
func (p *planner) survey(candidates []*candidate) []*candidate {
	timed := slices.IndexFunc(candidates, func(c *candidate) bool { return c.since.IsZero() })
	if timed < 0 {
		timed = len(candidates)
	}
	p.sift(candidates[:timed])
	p.sift(candidates[timed:])

	unneeded := slices.DeleteFunc(candidates, func(c *candidate) bool { return c.kept })
	for _, c := range unneeded {
		if c.since = cmp.Or(c.since, p.Now); c.Group.Held {
			p.decision.Unneeded[c.Group.ID][c.Name] = c.since
		}
	}
	return unneeded
}

// sift closes all the candidates, then gives up the worst ones as the better need their room.
func (p *planner) sift(candidates []*candidate) {
	for _, c := range candidates {
		if p.awaited[c.index] {
			p.note(c, Keep{Reason: Destination})
		} else {
			p.world.Close(c.index)
		}
	}
	for i, c := range candidates {
		if c.kept {
			continue
		}
		if keep := p.empty(c, candidates[i+1:]); keep.Reason != "" {
			p.keep(c, keep)
		}
	}
}

// empty moves a candidate's pods away for good, or says why it cannot.
func (p *planner) empty(c *candidate, reserve []*candidate) Keep {
	if reason := p.floors.objection(c.Node); reason != "" {
		return Keep{Reason: reason}
	}
	if !p.guard.Allows(c.index, c.Moved) {
		return Keep{Reason: Headroom}
	}
	var opened []*candidate
	to, homeless := p.move(c.index, c.Moved, func(pod *simulator.Pod) (int, bool) {
		if node, ok := p.world.FindRoom(pod); ok {
			return node, true
		}
		spare := p.openFor(pod, reserve)
		if spare == nil {
			return 0, false
		}
		opened = append(opened, spare)
		return spare.index, true
	})
	if homeless != nil {
		return Keep{NoDestination, &drainrule.Blocker{Pod: homeless, Cause: drainrule.NoRoom}}
	}
	for _, spare := range opened {
		p.note(spare, Keep{Reason: Destination})
	}
	c.to = to
	p.await(to)
	p.floors.take(c.Node)
	p.guard.Commit(c.Moved)
	return Keep{}
}

// openFor opens the worst candidate that the pod fits.
func (p *planner) openFor(pod *simulator.Pod, reserve []*candidate) *candidate {
	for _, c := range slices.Backward(reserve) {
		if free := p.world.Free(c.index); c.kept || !free.Covers(&pod.Shape.Requests) {
			continue
		}
		closed := p.world.Mark()
		p.reopen(c)
		if p.world.Check(pod, c.index) == simulator.Fits {
			return c
		}
		p.world.Rollback(closed)
	}
	return nil
}

func (p *planner) keep(c *candidate, keep Keep) {
	p.note(c, keep)
	p.reopen(c)
}
