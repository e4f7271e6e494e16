package scaledown

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Evacuees returns the pods that evacuations are about to move, which are
// demand for scale-up. Each stops counting when it is evicted, so that it and
// its replacement are never both bought for.
func Evacuees(v *view.View, rules drainrule.Options) []*simulator.Pod {
	var names []string
	for _, evacuation := range v.Drains().Evacuations {
		names = append(names, evacuation.Wave...)
	}
	for _, drain := range v.Drains().Entries {
		if drain.Reason == ledger.Evacuated {
			names = append(names, drain.Node)
		}
	}
	slices.Sort(names)
	judge := drainrule.Judge{Options: rules, Workloads: v.Workloads, Now: v.Now}
	var pods []*simulator.Pod
	for _, name := range slices.Compact(names) {
		if node := v.Node(name); node != nil && node.Group != nil && node.Group.Mode == shard.Evacuate {
			pods = append(pods, judge.Sort(node.Node, node.Pods).Moved...)
		}
	}
	return pods
}

// evacuate reserves room for every shard's wave, brings the held shards'
// evacuations up to date, and returns those of their nodes that have room.
func (p *planner) evacuate() (leaving []*candidate) {
	evacuating := map[string][]*view.Group{}
	for _, g := range p.Groups {
		if g.Mode == shard.Evacuate || g.Mode == shard.Paused && p.evacuationOf(g) != nil {
			evacuating[g.Shard] = append(evacuating[g.Shard], g)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(evacuating)) {
		if groups := evacuating[name]; groups[0].Held {
			leaving = append(leaving, p.advance(name, groups)...)
		} else {
			p.reserve(p.Drains().Evacuations[name].Wave)
		}
	}
	return leaving
}

// evacuationOf returns the evacuation that has a group, which is another shard's just after a re-pin.
func (p *planner) evacuationOf(g *view.Group) *ledger.Evacuation {
	for _, name := range slices.Sorted(maps.Keys(p.Drains().Evacuations)) {
		if evacuation := p.Drains().Evacuations[name]; slices.Contains(evacuation.Groups, g.ID) {
			return &evacuation
		}
	}
	return nil
}

// reserve seats another holder's wave.
func (p *planner) reserve(wave []string) {
	for _, name := range wave {
		if i, exists := p.Cluster.Index(name); exists && p.Nodes[i].Group != nil && p.Nodes[i].State != view.Doomed {
			if c, keep := p.consider(i); keep.Reason == "" && c.Group.Mode == shard.Evacuate {
				p.floors.take(c.Node)
				p.seat(c)
			}
		}
	}
}

// seat moves a wave node's pods, and reports whether all found room. If not,
// those that did keep theirs while the rest is on its way.
func (p *planner) seat(c *candidate) bool {
	p.moving = append(p.moving, c.Moved...)
	to, homeless := p.move(c.index, c.Moved, p.world.FindRoom)
	if homeless != nil {
		for i := range c.Moved {
			partial, _ := p.move(c.index, c.Moved[i:i+1], p.world.FindRoom)
			p.await(partial)
		}
		return false
	}
	c.to = to
	p.await(to)
	return true
}

// advance takes a held shard's evacuation one step on.
func (p *planner) advance(name string, groups []*view.Group) (leaving []*candidate) {
	before := p.inherit(name, groups)
	next := &ledger.Evacuation{Started: before.Started, Fenced: before.Fenced, Passed: before.Passed}
	for _, g := range groups {
		next.Groups = append(next.Groups, g.ID)
	}
	var r roll
	var waiting []string
	for _, c := range p.chooseWave(groups, before, &r) {
		next.Wave = append(next.Wave, c.Name)
		if p.seat(c) {
			leaving = append(leaving, c)
		} else {
			waiting = append(waiting, c.Name)
		}
	}

	// The fence goes up once there is proof of room elsewhere, or no need for any,
	// and before pods that another shard evacuates could land here.
	evicting := slices.ContainsFunc(p.Drains().Entries, func(d ledger.Drain) bool { return d.Reason == ledger.Evacuated && d.Busy })
	switch {
	case evicting || slices.ContainsFunc(leaving, (*candidate).busy) || len(waiting) == 0 && !r.roomless:
		next.Fenced = next.Fenced || slices.ContainsFunc(groups, func(g *view.Group) bool { return g.Mode == shard.Evacuate })
	case len(waiting) > 0:
		p.awaitRoom(next, before, waiting, groups[0].Options.MaxNodeProvisionTime.Value, &r)
	}
	next.Progress = r.progress(before, p.Now)
	p.decision.Evacuations[name] = next
	return leaving
}

// inherit returns the evacuation so far, under whichever shard it was begun.
func (p *planner) inherit(name string, groups []*view.Group) ledger.Evacuation {
	if own, begun := p.Drains().Evacuations[name]; begun {
		return own
	}
	for _, g := range groups {
		if earlier := p.evacuationOf(g); earlier != nil {
			return *earlier
		}
	}
	return ledger.Evacuation{Started: p.Now}
}

// awaitRoom lifts the fence when room has failed to come, so that pods can use
// the old nodes again, and lets other nodes have their turn.
func (p *planner) awaitRoom(next *ledger.Evacuation, before ledger.Evacuation, waiting []string, patience time.Duration, r *roll) {
	next.WaitingSince = cmp.Or(before.WaitingSince, p.Now)
	if !p.resting(next.WaitingSince.Add(patience)) {
		next.Passed = slices.Concat(slices.DeleteFunc(slices.Clone(next.Passed), func(name string) bool {
			return slices.Contains(waiting, name) || p.Node(name) == nil
		}), waiting)
		next.Fenced, next.Wave, next.WaitingSince = false, nil, p.Now
	}
	for _, name := range waiting {
		if slices.Contains(next.Passed, name) {
			r.block(name, fmt.Sprintf("room for its pods did not come within %s", patience))
		}
	}
}
