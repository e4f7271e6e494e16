package scaledown

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxBlockers is how many blocked nodes an evacuation explains.
const maxBlockers = 10

// chooseWave returns the nodes that go next, and enters all the groups' nodes in the roll.
func (p *planner) chooseWave(groups []*view.Group, before ledger.Evacuation, r *roll) []*candidate {
	var able []*candidate
	homes := homes{planner: p, known: map[*simulator.Shape]bool{}}
	for _, g := range groups {
		for _, i := range g.Nodes {
			if _, deleted := g.Record.Deleted[p.Nodes[i].ProviderID]; deleted {
				continue
			}
			if r.left++; p.Nodes[i].State == view.Doomed || g.Mode != shard.Evacuate {
				continue
			}
			c, keep := p.consider(i)
			if keep.Reason == "" {
				keep = homes.objection(c)
			}
			switch {
			case keep.Reason != "":
				r.roomless = r.roomless || keep.Reason == NoDestination
				p.note(c, keep)
				r.block(c.Name, keep.String())
			case len(c.Awaited) > 0:
				r.block(c.Name, "waiting for pod "+c.Awaited[0].Namespace()+"/"+c.Awaited[0].Name+" to end")
			default:
				able = append(able, c)
			}
		}
	}
	slices.SortStableFunc(able, func(a, b *candidate) int {
		return cmp.Or(
			falseFirst(a.busy(), b.busy()),
			falseFirst(!slices.Contains(before.Wave, a.Name), !slices.Contains(before.Wave, b.Name)),
			cmp.Compare(slices.Index(before.Passed, a.Name), slices.Index(before.Passed, b.Name)),
		)
	})
	return p.fillWave(able, r)
}

// fillWave takes as many nodes as could be removed at once, so that their room is bought ahead of the drains.
func (p *planner) fillWave(able []*candidate, r *roll) (wave []*candidate) {
	for _, b := range batches(able) {
		for _, c := range b {
			if reason := p.floors.objection(c.Node); reason != "" {
				p.note(c, Keep{Reason: reason})
				r.block(c.Name, string(reason))
			} else {
				p.floors.take(c.Node)
			}
		}
		if len(wave) < p.options.MaxRemovals && !slices.ContainsFunc(b, func(c *candidate) bool { return c.kept }) {
			wave = append(wave, b...)
		}
	}
	return wave
}

// homes knows which pods could run somewhere else, now or on a new node.
type homes struct {
	*planner
	known map[*simulator.Shape]bool
}

func (h homes) objection(c *candidate) Keep {
	for _, pod := range c.Moved {
		if _, asked := h.known[pod.Shape]; !asked {
			h.known[pod.Shape] = h.exist(pod)
		}
		if !h.known[pod.Shape] {
			return Keep{NoDestination, &drainrule.Blocker{Pod: pod, Cause: drainrule.NoRoom}}
		}
	}
	return Keep{}
}

func (h homes) exist(pod *simulator.Pod) bool {
	return slices.ContainsFunc(h.Groups, func(g *view.Group) bool {
		canGrow := g.Mode.Grows() && g.Wanted < g.Max || g.Upcoming > 0
		return canGrow && g.Template != nil && simulator.Admits(pod, g.Template.Node) && g.Template.Node.Allocatable.Covers(&pod.Shape.Requests)
	}) || len(h.world.Suitable(pod)) > 0
}

// roll is a count of an evacuation's nodes.
type roll struct {
	left, blocked int
	blockers      []string
	// roomless means that some pod has nowhere to go.
	roomless bool
}

func (r *roll) block(node, why string) {
	if r.blocked++; len(r.blockers) < maxBlockers {
		r.blockers = append(r.blockers, node+": "+why)
	}
}

// progress renews the forecast only when a count moves, so that waiting writes nothing.
func (r *roll) progress(before ledger.Evacuation, now time.Time) ledger.Progress {
	last := before.Progress
	next := ledger.Progress{Done: last.Done + max(0, last.Left-r.left), Left: r.left, Blocked: r.blocked, Blockers: r.blockers}
	switch movable := next.Left - next.Blocked; {
	case next.Done == 0 || movable <= 0:
	case next.Done == last.Done && next.Blocked == last.Blocked:
		next.Forecast = last.Forecast
	default:
		next.Forecast = now.Add(now.Sub(before.Started) / time.Duration(next.Done) * time.Duration(movable)).Truncate(time.Second)
	}
	return next
}
