package disrupt

import (
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// tryToAdmit tries those of the components that other replicas lead in which this one has a node to admit.
//
// Few drains run at once. So once a shard has more than enough such nodes in the components that are tried, no further
// component is added for one that would only wait for a drain slot. It returns the shards that may have such nodes left.
func (p *planner) tryToAdmit(components [][]*view.Group, enough int) (postponed []string) {
	if len(components) == 0 {
		return nil
	}
	s := timerScan{planner: p, enough: enough, found: map[string]int{}, deletedAt: p.lastDelete()}
	s.findNodesToAdmit(p.groups)
	for _, groups := range components {
		if s.findNodesToAdmit(groups) {
			p.try(groups)
			continue
		}
		for _, g := range groups {
			if s.found[g.Shard] > enough {
				postponed = append(postponed, g.Shard)
			}
		}
	}
	return postponed
}

// timerScan looks for the nodes of the held groups whose timers and other waits are over. It checks nothing else of them.
type timerScan struct {
	*planner
	enough int
	// found counts them by shard.
	found     map[string]int
	deletedAt time.Time
}

// findNodesToAdmit says whether the groups have any that cannot be postponed.
func (s *timerScan) findNodesToAdmit(groups []*view.Group) (anyFound bool) {
	for _, g := range groups {
		if !g.Held || len(g.Record.Timers.Unneeded) == 0 {
			continue
		}
		timersRun := !g.HalfBuilt && s.requeueIfAhead(firstTimeout(g))
		for _, i := range s.nodesToCheck(g) {
			node := s.view.Nodes[i]
			if timersRun && !node.GivenBack || node.State == view.Removing || s.waitsForSlot(node) {
				continue
			}
			if c := s.newCandidate(i); !c.since.IsZero() && s.waitsAreOver(c, s.deletedAt) {
				s.found[g.Shard]++
				anyFound = true
			}
		}
	}
	return anyFound
}

// firstTimeout returns a time before which none of a group's timers runs out. It must have some.
func firstTimeout(g *view.Group) time.Time {
	oldest := slices.MinFunc(slices.Collect(maps.Values(g.Record.Timers.Unneeded)), time.Time.Compare)
	return oldest.Add(min(g.Options.ScaleDownUnneededTime.Value, g.Options.ScaleDownUnreadyTime.Value))
}

// waitsForSlot says whether the nodes found so far would take every slot that a node could have. An empty node needs no
// drain slot, and one that a budget delays has to be reported.
func (s *timerScan) waitsForSlot(node *view.Node) bool {
	busy := len(node.Pods) > len(node.Daemons)+len(node.Terminating)
	drain := budget.Disruption{Node: node.Name, Group: node.Group.ID, Reason: ledger.Underutilized}
	return s.found[node.Group.Shard] > s.enough && busy && s.budgets.Check(drain) == nil
}
